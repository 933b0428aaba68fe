"""Which moves a space's chain makes, and how many."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import groupby

from gpubn.graphs.space import Space, most_arcs


class Move(IntEnum):
    """Numbered as in kernels/chain/chain.cu."""

    REDRAW_PARENTS = 0
    REDRAW_CHILDREN = 1
    SLIDE = 2
    SWAP = 3
    NEARBY_SWAP = 4
    TOGGLE = 5
    REGRAFT = 6


REDRAWS: tuple[Move, ...] = (Move.REDRAW_PARENTS, Move.REDRAW_CHILDREN)


@dataclass(frozen=True)
class Schedule:
    """Step t makes move `cycle[t % len(cycle)]`."""

    cycle: tuple[Move, ...]
    steps: int


def stretch_of(cycle: tuple[Move, ...]) -> int:
    """The most times in a row that every move of the cycle is made."""
    return math.gcd(*(len(list(repeats)) for _, repeats in groupby(cycle)))


def default_steps(space: Space, method: str) -> int:
    if method == "exact":
        return 0
    return (paper_schedule(space) if method == "paper" else chain_schedule(space)).steps


def paper_schedule(space: Space) -> Schedule:
    move = Move.REGRAFT if space.kind == "polytree" else Move.TOGGLE
    return Schedule((move,), 6 * space.nodes**2)


@lru_cache(maxsize=64)
def chain_schedule(space: Space) -> Schedule:
    """Steps enough for the start to be forgotten; scripts/calibration checks them.

    A round is one cycle per node. Bias falls by a factor e every `relaxation` rounds.
    """
    cycle, relaxation = _cycle_and_relaxation(space)
    stretch = _stretch(space, cycle)
    if stretch > 1 and space.degree_binds:
        # About √n nodes have room at a time. They trade a parent for a child, or the reverse,
        # mostly when the redraws change sides, and stretches make that rarer.
        relaxation *= 1 + 0.13 * stretch / math.sqrt(space.nodes)
    rounds = 0 if _has_one_shape(space) else relaxation * _foldings(space)
    stretched = tuple(move for move in cycle for _ in range(stretch))
    return Schedule(stretched, math.ceil(rounds * space.nodes) * len(cycle))


def _stretch(space: Space, cycle: tuple[Move, ...]) -> int:
    """How many times in a row each move is made.

    Redraws of one side can share their searches (shared_searches.cuh). That pays in large
    sparse graphs, the sooner the lower their degree; not in tree-like ones, whose searches are
    short, nor where swaps do the work.
    """
    too_small = 64 if space.max_degree <= 4 else 128 if space.max_degree <= 8 else 256
    sparse = 1.45 <= space.max_arcs / space.nodes <= 8
    if space.nodes <= too_small or not sparse or Move.SWAP in cycle:
        return 1
    return 16 if space.nodes <= 256 else 32


def _foldings(space: Space) -> float:
    """How many factors of e the bias must fall by."""
    # The start may be off by about this many standard deviations; 0.003 may remain.
    start_bias = max(1, space.typical_arcs / space.nodes) * math.sqrt(space.nodes)
    # Up to 8 nodes the aim is a total-variation distance under 1e-6. It is eased off by 16.
    return max(5.8 + math.log(start_bias), min(15, 23 - space.nodes))


def _cycle_and_relaxation(space: Space) -> tuple[tuple[Move, ...], float]:
    if space.trees_only:
        return (*REDRAWS, Move.SLIDE, Move.SLIDE), 0.47

    # A round of redraws meets each arc from both ends.
    cycle, relaxation = REDRAWS, 0.5
    arcs_per_node = space.typical_arcs / space.nodes
    if space.connected and space.max_arcs < 1.45 * space.nodes:
        # Many arcs are bridges, which a redraw cannot drop.
        cycle, relaxation = (*REDRAWS, Move.SLIDE), max(0.45, 0.65 - 0.6 * (arcs_per_node - 1))
    if max(space.max_parents, space.max_children) < space.nodes - 1:
        # The start is a full band, which takes longer to loosen the wider it is.
        relaxation += 0.025 * min(6, max(0, arcs_per_node - 2))
    if space.enforced_min_arcs or space.max_arcs < min(space.capacity, 0.3 * space.nodes**2):
        # A redraw cannot change its number of arcs, so degrees even out more slowly.
        relaxation += 1.8 * max(0, arcs_per_node - 1.3) / (arcs_per_node + 14)
        bridged = space.connected and cycle == REDRAWS and arcs_per_node < 2.5
        relaxation += 0.15 * (bridged and not space.enforced_min_arcs)  # no slides to move them
    if not space.enforced_min_arcs:
        return cycle, relaxation
    if space.min_arcs <= 0.75 * space.capacity:
        return (*REDRAWS, Move.SLIDE), relaxation + 0.1
    cycle = (*REDRAWS, Move.SLIDE, Move.SWAP, Move.NEARBY_SWAP, Move.NEARBY_SWAP)
    return cycle, relaxation + 0.4 + _crowding(space)


def _crowding(space: Space) -> float:
    """The further rounds that it takes when few nodes have room, so that swaps do the work."""
    narrow, wide = sorted((space.max_parents, space.max_children))
    if narrow == 1 or wide == space.nodes - 1:
        return 0
    # With as many children as parents allowed, a full graph is a long, thin band whose only moves
    # are between nodes close together in it. Missing arcs widen it, and so do spare children.
    missing = most_arcs(space.nodes, space.nodes, narrow, narrow) - space.min_arcs
    spare = max(0, min(wide, space.max_degree - narrow) - narrow)
    widening = (missing + 4 * spare * math.sqrt(space.nodes)) * 2 / narrow
    along_the_band = 0.6 * space.nodes / (1 + widening)
    # A swap moves two arcs, if it finds two pairs of nodes that are not yet joined.
    unjoined = 1 - 2 * space.min_arcs / space.nodes**2
    slack = space.capacity - space.min_arcs
    return along_the_band + 0.8 * space.min_arcs / space.nodes / unjoined / (1 + 2 * slack)


def _has_one_shape(space: Space) -> bool:
    """Whether all the graphs are relabellings of one: no arcs, or a full band."""
    band = space.max_parents == space.max_children
    band &= space.max_degree == min(2 * space.max_parents, space.nodes - 1)
    return band and space.min_arcs == space.capacity
