"""The moves that a chain can make, by name. docs/uniformity.md says why each keeps it uniform."""

import math
from enum import IntEnum
from itertools import groupby
from typing import TypeAlias


class Move(IntEnum):
    REDRAW_PARENTS = 0
    REDRAW_CHILDREN = 1
    SLIDE = 2
    SWAP = 3
    NEARBY_SWAP = 4
    TOGGLE = 5
    REGRAFT = 6
    FLIP = 7
    NEARBY_FLIP = 8
    EXCHANGE = 9


Cycle: TypeAlias = tuple[Move, ...]
"""Step t of a chain makes move `cycle[t % len(cycle)]`."""

REDRAWS: Cycle = (Move.REDRAW_PARENTS, Move.REDRAW_CHILDREN)

WORTH_SHARING = 8
"""On NumPy, this many redraws in a row repay the searches that they share."""


def stretch_of(cycle: Cycle) -> int:
    """Return the most times in a row that every move of the cycle is made.

    >>> stretch_of((Move.SLIDE,) * 4 + (Move.SWAP,) * 2)
    2
    """
    return math.gcd(*(len(list(repeats)) for _, repeats in groupby(cycle)))
