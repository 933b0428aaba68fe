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
    n = space.nodes
    rounds = 5.0
    cycle = REDRAWS
    if space.enforced_min_arcs:
        cycle = (*REDRAWS, Move.SLIDE)
        rounds = 7
        if space.min_arcs > 0.75 * space.capacity:
            cycle = (*REDRAWS, Move.SLIDE, Move.SWAP, Move.NEARBY_SWAP, Move.NEARBY_SWAP)
            rounds = 12
            narrow, wide = sorted((space.max_parents, space.max_children))
            if 1 < narrow < n - 1 and min(wide, space.max_degree - narrow) == narrow:
                rounds += 8 * n / (space.capacity - space.min_arcs + 2)
    elif space.trees_only:
        cycle = (*REDRAWS, Move.SLIDE, Move.SLIDE)
        rounds = 4
    elif space.connected and space.max_arcs < 1.2 * space.nodes:
        cycle = (*REDRAWS, Move.SLIDE)
    return Schedule(cycle, math.ceil(rounds * space.nodes) * len(cycle))
