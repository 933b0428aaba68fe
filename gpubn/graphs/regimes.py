"""Which moves suit a space, and how fast its chain then forgets where it started.

Time is counted in *rounds*: a round is one cycle of moves for each node. Bias falls by a factor e
every `relaxation` rounds. That figure is estimated by going down the table `REGIMES`, at the end of
this file. Each regime that applies to the space may change the moves, and adds its own rounds.
Spaces with a limit on width have regimes of their own.

The constants are fitted, not derived. `python -m scripts.calibration refit NAME` measures one
afresh. A change to any of them changes what seeds give: see `gpubn.random.constants`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from gpubn.graphs.moves import REDRAWS, Cycle, Move
from gpubn.graphs.space import Space, most_arcs
from gpubn.graphs.width_limits import usual_width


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


@dataclass(frozen=True)
class Regime(ABC):
    """A regime is one reason for a chain to be slow. A subclass's fields are its constants."""

    rounds: float
    """The regime adds this many rounds to the relaxation, or a multiple of this."""
    under_a_width: ClassVar[bool] = False
    """A regime is either for the spaces with a limit on width, or for all the others."""
    ends_the_table: ClassVar[bool] = False

    @abstractmethod
    def applies(self, space: Space, so_far: Mixing) -> bool: ...

    @abstractmethod
    def adjusted(self, space: Space, so_far: Mixing) -> Mixing: ...


def _density(space: Space) -> float:
    """Return the arcs per node of a typical graph."""
    return space.typical_arcs / space.nodes


@dataclass(frozen=True)
class Trees(Regime):
    """Every arc is a bridge, which a redraw can seldom move. Slides do half of the work."""

    ends_the_table = True

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return space.trees_only

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        return so_far.plus(self.rounds, (*REDRAWS, Move.SLIDE, Move.SLIDE))


@dataclass(frozen=True)
class Bridges(Regime):
    """Many arcs are bridges, so slides join in. Spare arcs help, down to `least` rounds."""

    below_density: float
    relief: float
    least: float

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return space.connected and space.max_arcs < self.below_density * space.nodes

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        rounds = max(self.least, self.rounds - self.relief * (_density(space) - 1))
        return so_far.plus(rounds, (*REDRAWS, Move.SLIDE))


@dataclass(frozen=True)
class Redraws(Regime):
    """Any other space needs only redraws. A round of them meets each arc from both ends."""

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return not so_far.cycle

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        return so_far.plus(self.rounds, REDRAWS)


@dataclass(frozen=True)
class BandedStart(Regime):
    """With both sides limited the start is a full band. The wider it is, the slower it loosens."""

    from_density: float
    most_excess: float

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return max(space.max_parents, space.max_children) < space.nodes - 1

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        excess = min(self.most_excess, max(0, _density(space) - self.from_density))
        return so_far.plus(self.rounds * excess)


@dataclass(frozen=True)
class PinnedArcs(Regime):
    """The arcs press against a limit, so a redraw keeps its size and degrees even out slowly."""

    binds_below: float
    """A limit binds below this share of nodes². Free graphs have about a quarter."""
    from_density: float
    halfway_density: float

    def applies(self, space: Space, so_far: Mixing) -> bool:
        roomy = min(space.capacity, self.binds_below * space.nodes**2)
        return bool(space.enforced_min_arcs) or space.max_arcs < roomy

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        density = _density(space)
        excess = max(0, density - self.from_density)
        return so_far.plus(self.rounds * excess / (density + self.halfway_density))


@dataclass(frozen=True)
class StuckBridges(Regime):
    """Pinned arcs may be too many to earn slides, yet few enough to leave some bridges."""

    below_density: float

    def applies(self, space: Space, so_far: Mixing) -> bool:
        has_slides = so_far.cycle != REDRAWS or space.enforced_min_arcs
        sparse = space.connected and _density(space) < self.below_density
        return "PinnedArcs" in so_far.regimes and sparse and not has_slides

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        return so_far.plus(self.rounds)


@dataclass(frozen=True)
class ArcFloor(Regime):
    """A lower limit forbids dropping an arc, so slides move it instead."""

    up_to_share: float
    """The lower limit is at most this share of the arcs that there is room for."""

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return 0 < space.enforced_min_arcs <= self.up_to_share * space.capacity

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        return so_far.plus(self.rounds, (*REDRAWS, Move.SLIDE))


@dataclass(frozen=True)
class NearlyFull(Regime):
    """With a higher floor, few nodes have room for a slide. Swaps need none."""

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return bool(space.enforced_min_arcs) and "ArcFloor" not in so_far.regimes

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        swaps = (Move.SWAP, Move.NEARBY_SWAP, Move.NEARBY_SWAP)
        return so_far.plus(self.rounds, (*REDRAWS, Move.SLIDE, *swaps))


@dataclass(frozen=True)
class Crowded(Regime):
    """In a nearly full space with both sides limited, swaps do almost all of the work.

    With as many children as parents allowed, a full graph is a long, thin band, whose only moves
    are between nodes close together in it. A change then takes `rounds` a node to travel its
    length. Missing arcs widen the band, and so do spare children.
    """

    worth_of_spare: float
    """Each spare child counts as this many missing arcs, times √nodes."""
    swap_rounds: float
    worth_of_slack: float

    def applies(self, space: Space, so_far: Mixing) -> bool:
        narrow, wide = sorted((space.max_parents, space.max_children))
        return "NearlyFull" in so_far.regimes and narrow != 1 and wide != space.nodes - 1

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        nodes, arcs = space.nodes, space.min_arcs
        narrow, wide = sorted((space.max_parents, space.max_children))
        missing = most_arcs(nodes, nodes, narrow, narrow) - arcs
        spare = max(0, min(wide, space.max_degree - narrow) - narrow)
        widening = (missing + self.worth_of_spare * spare * math.sqrt(nodes)) * 2 / narrow
        along_the_band = self.rounds * nodes / (1 + widening)

        # A swap moves two arcs, if it finds two pairs of nodes that are not yet joined.
        unjoined = 1 - 2 * arcs / nodes**2
        eased = 1 + self.worth_of_slack * (space.capacity - arcs)
        return so_far.plus(along_the_band + self.swap_rounds * arcs / nodes / unjoined / eased)


@dataclass(frozen=True)
class Stretches(Regime):
    """Redraws of one side come many in a row, so that they can share a search.

    That pays in large sparse graphs, the sooner the lower their degree; not in tree-like ones,
    whose searches are short, nor where swaps do the work (kernels/chain/shared_searches.cuh).

    It has a price under a limit on degree. About √n nodes have room at a time, and they trade a
    parent for a child, or the reverse, mostly when the redraws change sides.
    """

    least_density: float
    most_density: float
    nodes_a_degree: int
    """Stretches begin above this many nodes for each neighbour allowed, counted as 4, 8 or 16."""
    longer_above: int
    """With more nodes than this, a stretch is 32 moves and not 16."""

    def applies(self, space: Space, so_far: Mixing) -> bool:
        degree = 4 if space.max_degree <= 4 else 8 if space.max_degree <= 8 else 16
        sparse = self.least_density <= space.max_arcs / space.nodes <= self.most_density
        large = space.nodes > self.nodes_a_degree * degree
        return large and sparse and Move.SWAP not in so_far.cycle

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        stretch = 32 if space.nodes > self.longer_above else 16
        slowing = self.rounds * stretch / math.sqrt(space.nodes) if space.degree_binds else 0
        return replace(so_far, stretch=stretch, relaxation=so_far.relaxation * (1 + slowing))


@dataclass(frozen=True)
class Narrow(Regime):
    """Under a limit on width most changes are refused, so small ones join the redraws."""

    under_a_width = True

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return True

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        half = (Move.REDRAW_PARENTS, Move.FLIP, Move.SLIDE, Move.NEARBY_FLIP)
        return so_far.plus(self.rounds, (*half, Move.REDRAW_CHILDREN, *half, Move.EXCHANGE))


@dataclass(frozen=True)
class Barrier(Regime):
    """A narrow graph is cliques, glued together in the shape of a tree.

    To change that shape it must pass through rare graphs, which takes exponentially long in the
    height of the barrier. So these regimes multiply the relaxation, by exp(rounds * height).
    """

    under_a_width = True

    @abstractmethod
    def height(self, space: Space) -> float: ...

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return self.height(space) > 0

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        exponent = min(self.rounds * self.height(space), _HOPELESS)
        return replace(so_far, relaxation=so_far.relaxation * math.exp(exponent))


_HOPELESS = 40
"""No chain could climb a barrier this high, and a higher one might overflow."""
_LEAST_TANGLED = 8
"""A graph with no more nodes than this is hardly larger than one of its cliques."""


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


@dataclass(frozen=True)
class Squeezed(Barrier):
    """The more arcs, and the further below their usual width, the more rigid the graph."""

    least_squeeze: float

    def height(self, space: Space) -> float:
        squeeze = max(self.least_squeeze, 1 - _width(space) / usual_width(space.without_width))
        return _size(space) * math.log(_narrow_density(space)) * squeeze


@dataclass(frozen=True)
class Hubs(Barrier):
    """Where families fill whole cliques and children are many, hubs form, and dissolve slowly."""

    def height(self, space: Space) -> float:
        density = _narrow_density(space)
        children = max(density, min(space.max_children, space.max_degree - density))
        return _size(space) * (1 - density / children) * (space.max_parents / _width(space)) ** 2


@dataclass(frozen=True)
class ForcedArcs(Barrier):
    """A lower limit near or above the arcs that the width would leave keeps the cliques full."""

    from_share: float

    def height(self, space: Space) -> float:
        return space.enforced_min_arcs / _arcs_at_width(space) - self.from_share


@dataclass(frozen=True)
class NarrowAndFull(Barrier):
    """With a lower limit near all that the nodes have room for, swaps join in: they need none."""

    from_share: float
    swaps_from_share: float

    def height(self, space: Space) -> float:
        fullness = space.enforced_min_arcs / space.capacity - self.from_share
        spare = 1 - 1 / _narrow_density(space)
        return _size(space) * spare * fullness * space.max_parents / _width(space)

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return space.enforced_min_arcs > self.from_share * space.capacity

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        slowed = super().adjusted(space, so_far)
        if space.enforced_min_arcs <= self.swaps_from_share * space.capacity:
            return slowed
        return replace(slowed, cycle=(*so_far.cycle, Move.SWAP, Move.NEARBY_SWAP))


@dataclass(frozen=True)
class SlowAnyway(Regime):
    """A nearly full space is slow without the limit too, and this cycle has fewer swaps.

    The slower it is, the harder its barriers are to climb as well.
    """

    on_barriers: float
    under_a_width = True

    def applies(self, space: Space, so_far: Mixing) -> bool:
        return Move.SWAP in so_far.cycle

    def adjusted(self, space: Space, so_far: Mixing) -> Mixing:
        unlimited = mixing_of(space.without_width).relaxation
        return so_far.plus(unlimited * (self.rounds + self.on_barriers * so_far.relaxation))


REGIMES: tuple[Regime, ...] = (
    # The first of these that applies sets the moves.
    Trees(rounds=0.47),
    Bridges(rounds=0.65, below_density=1.45, relief=0.6, least=0.45),
    Redraws(rounds=0.5),
    # These slow them.
    BandedStart(rounds=0.025, from_density=2, most_excess=6),
    PinnedArcs(rounds=1.8, binds_below=0.3, from_density=1.3, halfway_density=14),
    StuckBridges(rounds=0.15, below_density=2.5),
    # A lower limit on arcs needs further moves.
    ArcFloor(rounds=0.1, up_to_share=0.75),
    NearlyFull(rounds=0.4),
    Crowded(rounds=0.6, worth_of_spare=4, swap_rounds=0.8, worth_of_slack=2),
    # This sets the order in which they are made.
    Stretches(rounds=0.13, least_density=1.45, most_density=8, nodes_a_degree=16, longer_above=256),
    # Under a limit on width, only these apply.
    Narrow(rounds=0.16),
    Squeezed(rounds=2.5, least_squeeze=0.15),
    Hubs(rounds=0.82),
    ForcedArcs(rounds=4.3, from_share=0.8),
    NarrowAndFull(rounds=5.2, from_share=0.5, swaps_from_share=0.75),
    SlowAnyway(rounds=2.0, on_barriers=0.6),
)


def mixing_of(space: Space, regimes: Sequence[Regime] = REGIMES) -> Mixing:
    """Go down the table of regimes, to find a space's moves and its relaxation.

    >>> mixing = mixing_of(Space.of(37, max_parents=4, max_arcs=46))
    >>> mixing.regimes, round(mixing.relaxation, 2)
    (('Bridges', 'PinnedArcs'), 0.5)
    """
    mixing, under_a_width = Mixing(), space.max_width is not None
    for regime in regimes:
        if regime.under_a_width == under_a_width and regime.applies(space, mixing):
            names = (*mixing.regimes, type(regime).__name__)
            mixing = replace(regime.adjusted(space, mixing), regimes=names)
            if regime.ends_the_table:
                break
    return mixing
