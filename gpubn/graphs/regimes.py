"""Which moves suit a space, and how fast its chain then forgets where it started.

Time is counted in *rounds*: a round is one cycle of moves for each node. Bias falls by a factor e
every `relaxation` rounds. That figure is estimated by going down a table at the end of this file.

Each line there is a *regime*: one reason for a chain to be slow. It is a function of the space, of
what the lines above have found, and of its constants. It returns None if it does not apply.
Otherwise it may change the moves, and adds its constant `rounds`, or a multiple of that.

The constants are fitted, not derived. `python -m scripts.calibration refit NAME` measures one
afresh. A change to any of them changes what seeds give: see `gpubn.random.constants`.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from gpubn.graphs.moves import REDRAWS, Cycle, Move
from gpubn.graphs.space import Space, most_arcs
from gpubn.graphs.width_limits import usual_width

_HOPELESS = 40
"""No chain could climb a barrier this high, and a higher one might overflow."""
_LEAST_TANGLED = 8
"""A graph with no more nodes than this is hardly larger than one of its cliques."""


@dataclass(frozen=True)
class Mixing:
    """This gathers what the regimes so far say about a space."""

    cycle: Cycle = ()
    relaxation: float = 0
    stretch: int = 1
    """Each move of the cycle is made this many times in a row."""
    regimes: tuple[str, ...] = ()

    def plus(self, rounds: float, cycle: Cycle = ()) -> "Mixing":
        return replace(self, relaxation=self.relaxation + rounds, cycle=cycle or self.cycle)


Table: TypeAlias = list[partial[Any]]
"""A table has regimes in order, each with its constants."""


def trees(space: Space, so_far: Mixing, rounds: float) -> Mixing:
    """Every arc is a bridge, which a redraw can seldom move. Slides do half of the work."""
    return so_far.plus(rounds, (*REDRAWS, Move.SLIDE, Move.SLIDE))


def bridges(
    space: Space, so_far: Mixing, rounds: float, below_density: float, relief: float, least: float
) -> Mixing | None:
    """Many arcs are bridges, so slides join in. Spare arcs help, down to `least` rounds."""
    if not space.connected or space.max_arcs >= below_density * space.nodes:
        return None
    return so_far.plus(max(least, rounds - relief * (space.density - 1)), (*REDRAWS, Move.SLIDE))


def redraws(space: Space, so_far: Mixing, rounds: float) -> Mixing | None:
    """Any other space needs only redraws. A round of them meets each arc from both ends."""
    return None if so_far.cycle else so_far.plus(rounds, REDRAWS)


def banded_start(
    space: Space, so_far: Mixing, rounds: float, from_density: float, most_excess: float
) -> Mixing | None:
    """With both sides limited the start is a full band. The wider it is, the slower it loosens."""
    if max(space.max_parents, space.max_children) == space.nodes - 1:
        return None
    return so_far.plus(rounds * min(most_excess, max(0, space.density - from_density)))


def pinned_arcs(
    space: Space, so_far: Mixing, rounds: float, below: float, from_density: float, halfway: float
) -> Mixing | None:
    """The arcs press against a limit, so a redraw keeps its size and degrees even out slowly.

    An upper limit binds `below` a share of nodes². Free graphs have about a quarter.
    """
    roomy = min(space.capacity, below * space.nodes**2)
    if not space.enforced_min_arcs and space.max_arcs >= roomy:
        return None
    return so_far.plus(rounds * max(0, space.density - from_density) / (space.density + halfway))


def stuck_bridges(
    space: Space, so_far: Mixing, rounds: float, below_density: float
) -> Mixing | None:
    """Pinned arcs may be too many to earn slides, yet few enough to leave some bridges."""
    has_slides = so_far.cycle != REDRAWS or space.enforced_min_arcs
    sparse = space.connected and space.density < below_density
    stuck = "pinned_arcs" in so_far.regimes and sparse and not has_slides
    return so_far.plus(rounds) if stuck else None


def arc_floor(space: Space, so_far: Mixing, rounds: float, up_to_share: float) -> Mixing | None:
    """A lower limit forbids dropping an arc, so slides move it instead, while there is room."""
    if not 0 < space.enforced_min_arcs <= up_to_share * space.capacity:
        return None
    return so_far.plus(rounds, (*REDRAWS, Move.SLIDE))


def nearly_full(space: Space, so_far: Mixing, rounds: float) -> Mixing | None:
    """With a higher floor, few nodes have room for a slide. Swaps need none."""
    if not space.enforced_min_arcs or "arc_floor" in so_far.regimes:
        return None
    swaps = (Move.SWAP, Move.NEARBY_SWAP, Move.NEARBY_SWAP)
    return so_far.plus(rounds, (*REDRAWS, Move.SLIDE, *swaps))


def crowded(
    space: Space, so_far: Mixing, rounds: float, per_spare: float, swaps: float, per_slack: float
) -> Mixing | None:
    """In a nearly full space with both sides limited, swaps do almost all of the work.

    With as many children as parents allowed, a full graph is a long, thin band, whose only moves
    are between nodes close together in it. A change then takes `rounds` a node to travel its
    length. Missing arcs widen the band, and a spare child counts as `per_spare` times √nodes.
    """
    nodes, arcs = space.nodes, space.min_arcs
    narrow, wide = sorted((space.max_parents, space.max_children))
    if "nearly_full" not in so_far.regimes or narrow == 1 or wide == nodes - 1:
        return None
    missing = most_arcs(nodes, nodes, narrow, narrow) - arcs
    spare = max(0, min(wide, space.max_degree - narrow) - narrow)
    widening = (missing + per_spare * spare * math.sqrt(nodes)) * 2 / narrow
    along_the_band = rounds * nodes / (1 + widening)

    # A swap moves two arcs, if it finds two pairs of nodes that are not yet joined.
    unjoined = 1 - 2 * arcs / nodes**2
    eased = 1 + per_slack * (space.capacity - arcs)
    return so_far.plus(along_the_band + swaps * arcs / nodes / unjoined / eased)


def stretches(
    space: Space,
    so_far: Mixing,
    rounds: float,
    least_density: float,
    most_density: float,
    nodes_a_degree: int,
    longer_above: int,
) -> Mixing | None:
    """Redraws of one side come many in a row, so that they can share a search.

    That pays in large sparse graphs, the sooner the lower their degree; not in tree-like ones,
    whose searches are short, nor where swaps do the work (kernels/chain/shared_searches.cuh).

    It has a price under a limit on degree. About √n nodes have room at a time, and they trade a
    parent for a child, or the reverse, mostly when the redraws change sides.
    """
    degree = 4 if space.max_degree <= 4 else 8 if space.max_degree <= 8 else 16
    sparse = least_density <= space.max_arcs / space.nodes <= most_density
    if not sparse or space.nodes <= nodes_a_degree * degree or Move.SWAP in so_far.cycle:
        return None
    stretch = 32 if space.nodes > longer_above else 16
    slowing = rounds * stretch / math.sqrt(space.nodes) if space.degree_binds else 0
    return replace(so_far, stretch=stretch, relaxation=so_far.relaxation * (1 + slowing))


def narrow(space: Space, so_far: Mixing, rounds: float) -> Mixing:
    """Under a limit on width most changes are refused, so small ones join the redraws."""
    half = (Move.REDRAW_PARENTS, Move.FLIP, Move.SLIDE, Move.NEARBY_FLIP)
    return so_far.plus(rounds, (*half, Move.REDRAW_CHILDREN, *half, Move.EXCHANGE))


def _behind_a_barrier(so_far: Mixing, rounds: float, height: float) -> Mixing:
    """Multiply the relaxation by exp(rounds * height).

    A narrow graph is cliques, glued together in the shape of a tree. To change that shape it must
    pass through rare graphs, which takes exponentially long in the height of that barrier.
    """
    return replace(so_far, relaxation=so_far.relaxation * math.exp(min(rounds * height, _HOPELESS)))


def _size(space: Space) -> float:
    return math.log(max(1, space.nodes / _LEAST_TANGLED))


def _width(space: Space) -> int:
    return space.nodes if space.max_width is None else space.max_width


def _arcs_at_width(space: Space) -> float:
    """Estimate the arcs of a graph that only the width limits: a tree's, and half of the rest."""
    return (_width(space) + 1) * (space.nodes - _width(space) / 2) / 2


def _narrow_density(space: Space) -> float:
    arcs = max(space.min_arcs, min(space.typical_arcs, _arcs_at_width(space)))
    return max(1, arcs / space.nodes)


def squeezed(space: Space, so_far: Mixing, rounds: float, least_squeeze: float) -> Mixing | None:
    """The more arcs, and the further below their usual width, the more rigid the graph."""
    squeeze = max(least_squeeze, 1 - _width(space) / usual_width(space.without_width))
    height = _size(space) * math.log(_narrow_density(space)) * squeeze
    return _behind_a_barrier(so_far, rounds, height) if height > 0 else None


def hubs(space: Space, so_far: Mixing, rounds: float) -> Mixing | None:
    """Where families fill whole cliques and children are many, hubs form, and dissolve slowly."""
    density = _narrow_density(space)
    children = max(density, min(space.max_children, space.max_degree - density))
    height = _size(space) * (1 - density / children) * (space.max_parents / _width(space)) ** 2
    return _behind_a_barrier(so_far, rounds, height) if height > 0 else None


def forced_arcs(space: Space, so_far: Mixing, rounds: float, from_share: float) -> Mixing | None:
    """A lower limit near or above the arcs that the width would leave keeps the cliques full."""
    height = space.enforced_min_arcs / _arcs_at_width(space) - from_share
    return _behind_a_barrier(so_far, rounds, height) if height > 0 else None


def narrow_and_full(
    space: Space, so_far: Mixing, rounds: float, from_share: float, swaps_from_share: float
) -> Mixing | None:
    """With a lower limit near all that the nodes have room for, swaps join in: they need none."""
    if space.enforced_min_arcs <= from_share * space.capacity:
        return None
    if space.enforced_min_arcs > swaps_from_share * space.capacity:
        so_far = replace(so_far, cycle=(*so_far.cycle, Move.SWAP, Move.NEARBY_SWAP))
    fullness = space.enforced_min_arcs / space.capacity - from_share
    spare = 1 - 1 / _narrow_density(space)
    height = _size(space) * spare * fullness * space.max_parents / _width(space)
    return _behind_a_barrier(so_far, rounds, height)


def slow_anyway(space: Space, so_far: Mixing, rounds: float, on_barriers: float) -> Mixing | None:
    """A nearly full space is slow without the limit too, and this cycle has fewer swaps.

    The slower it is, the harder its barriers are to climb as well.
    """
    if Move.SWAP not in so_far.cycle:
        return None
    unlimited = mixing_of(space.without_width).relaxation
    return so_far.plus(unlimited * (rounds + on_barriers * so_far.relaxation))


FOR_TREES: Table = [partial(trees, rounds=0.47)]
UNDER_A_WIDTH: Table = [
    partial(narrow, rounds=0.16),
    partial(squeezed, rounds=2.5, least_squeeze=0.15),
    partial(hubs, rounds=0.82),
    partial(forced_arcs, rounds=4.3, from_share=0.8),
    partial(narrow_and_full, rounds=5.2, from_share=0.5, swaps_from_share=0.75),
    partial(slow_anyway, rounds=2.0, on_barriers=0.6),
]
FOR_THE_REST: Table = [
    # The first of these that applies sets the moves.
    partial(bridges, rounds=0.65, below_density=1.45, relief=0.6, least=0.45),
    partial(redraws, rounds=0.5),
    # These slow them.
    partial(banded_start, rounds=0.025, from_density=2, most_excess=6),
    partial(pinned_arcs, rounds=1.8, below=0.3, from_density=1.3, halfway=14),
    partial(stuck_bridges, rounds=0.15, below_density=2.5),
    # A lower limit on arcs needs further moves.
    partial(arc_floor, rounds=0.1, up_to_share=0.75),
    partial(nearly_full, rounds=0.4),
    partial(crowded, rounds=0.6, per_spare=4, swaps=0.8, per_slack=2),
    # This sets the order in which they are made.
    partial(
        stretches,
        rounds=0.13,
        least_density=1.45,
        most_density=8,
        nodes_a_degree=16,
        longer_above=256,
    ),
]


def mixing_of(space: Space, **changes: dict[str, float]) -> Mixing:
    """Go down the space's table of regimes, to find its moves and its relaxation.

    The calibration tries other constants by passing them under their regime's name.

    >>> mixing = mixing_of(Space.of(37, max_parents=4, max_arcs=46))
    >>> mixing.regimes, round(mixing.relaxation, 2)
    (('bridges', 'pinned_arcs'), 0.5)
    """
    table = UNDER_A_WIDTH if space.max_width else FOR_TREES if space.trees_only else FOR_THE_REST
    mixing = Mixing()
    for regime in table:
        name = regime.func.__name__
        if adjusted := regime(space, mixing, **changes.get(name, {})):
            mixing = replace(adjusted, regimes=(*mixing.regimes, name))
    return mixing
