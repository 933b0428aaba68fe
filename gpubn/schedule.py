"""Which moves a space's chain makes, and how many."""

import math
from dataclasses import dataclass
from enum import IntEnum

from gpubn.space import Space


class Move(IntEnum):
    """Numbered as in kernels/chain.cu."""

    REDRAW_PARENTS = 0
    REDRAW_CHILDREN = 1
    SLIDE = 2
    SWAP = 3
    NEARBY_SWAP = 4
    TOGGLE = 5
    REGRAFT = 6


REDRAWS = (Move.REDRAW_PARENTS, Move.REDRAW_CHILDREN)


@dataclass(frozen=True)
class Schedule:
    """Step t makes move `cycle[t % len(cycle)]`."""

    cycle: tuple[Move, ...]
    steps: int


def paper_schedule(space: Space) -> Schedule:
    move = Move.REGRAFT if space.kind == "polytree" else Move.TOGGLE
    return Schedule((move,), 6 * space.nodes**2)


def chain_schedule(space: Space) -> Schedule:
    cycle = REDRAWS
    if space.enforced_min_arcs:
        cycle = (*REDRAWS, Move.SLIDE, Move.SWAP, Move.NEARBY_SWAP)
    elif space.connected and space.max_arcs < 1.2 * space.nodes:
        cycle = (*REDRAWS, Move.SLIDE)
    return Schedule(cycle, math.ceil(5 * space.nodes) * len(cycle))
