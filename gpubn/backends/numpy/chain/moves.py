"""The moves of the chain, made by every chain at once. They mirror kernels/chain/moves.cuh.

One idea keeps the graphs uniform, that of Metropolis and others (1953). A move proposes a change
exactly as readily as it would propose the change back, and stays put if the result is outside the
space. As much probability then flows from any graph to any other as flows in return, so a uniform
law stays uniform. Each move's docstring says why it is symmetric in that sense.

For one chain, a step is:

    draw a change, from that step's random words
    make it
    if the graph now has a cycle, is split, or breaks a limit: undo it

Here each line acts on an array with an entry for every chain, and `if` becomes a list of chains.
"""

from typing import NamedTuple

import numpy as np

from gpubn.backends.numpy.chain import legality, subsets
from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.searches import joined, reach
from gpubn.backends.numpy.chain.shared_searches import Stretch
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.backends.numpy.common.sets import Sets, occupied
from gpubn.graphs.limits import BOTH, CHILDREN, PARENTS, neighbour_bounds
from gpubn.graphs.subset_sizes import takes_any_subset
from gpubn.random.philox import below
from gpubn.support.arrays import Bools, Ints


class Arcs(NamedTuple):
    """This holds one arc for every chain, or for those that are flagged in `held`."""

    tails: Ints
    heads: Ints
    held: Bools | bool = True

    @classmethod
    def between(
        cls, nodes: Ints, outward: Bools, others: Ints, held: Bools | bool = True
    ) -> "Arcs":
        """Point an arc from each node to the other where `outward`, and else the other way."""
        tails = np.where(outward, nodes, others)
        return cls(tails, nodes + others - tails, held)

    def among(self, flagged: Bools) -> Ints:
        """List the flagged chains that have an arc here."""
        return (flagged & self.held).nonzero()[0]

    def of(self, graphs: Graphs, chains: Ints) -> tuple[Ints, Ints, Ints]:
        """Return the origins, tails and heads for some of the chains."""
        return chains * graphs.stride, self.tails[chains], self.heads[chains]


def redraw(graphs: Graphs, words: StepWords, *, side: int, stretch: Stretch | None = None) -> None:
    """Draw a random node's parents, or its children, afresh.

    It is symmetric because the choices depend only on the rest of the graph, which stays as it is,
    and each is drawn alike. If it is one of a `stretch`, that spares it most of its searching.
    """
    origins = graphs.origins
    nodes = below(words.next(), graphs.space.nodes)
    sites = origins + nodes
    before = graphs.neighbours(side, sites)
    other_arcs = graphs.arcs - graphs.degrees[side].take(sites)

    # Any node with room may be a parent, unless it is a descendant; and likewise for children.
    if stretch:
        would_close_cycle = stretch.reach(sites)
    else:
        would_close_cycle = reach(graphs, 1 - side, origins, graphs.single(nodes))
    candidates = (graphs.room(1 - side) | before) & ~would_close_cycle
    after = _draw_neighbours(graphs, side, sites, other_arcs, candidates, words)
    graphs.relink(side, origins, nodes, before, after)

    if graphs.space.connected:
        # Only the neighbours that were dropped can be cut off. The search for them gets a head
        # start: the node is joined to its new neighbours, and to all that the first search found.
        near = would_close_cycle | after
        legal = joined(graphs, origins, stretch.with_core(near) if stretch else near, before)
    else:
        legal = np.ones(graphs.count, bool)
    if graphs.space.has_global_limit:
        changed = (legal & occupied(before ^ after)).nonzero()[0]
        legal[changed] = legality.within_global_limits(graphs, changed)
    if len(undone := (~legal).nonzero()[0]):
        graphs.relink(side, origins[undone], nodes[undone], after[undone], before[undone])
    graphs.arcs = other_arcs + graphs.degrees[side].take(sites)
    if stretch:
        stretch.note_redrawn(sites)


def redraw_stretch(graphs: Graphs, steps: list[StepWords], *, side: int) -> None:
    """Make several redraws of one side, which share their searches."""
    # A redraw's first word chooses its node, whatever the graph, so all are known in advance.
    members = below(np.array([words.peek() for words in steps]), graphs.space.nodes)
    stretch = Stretch(graphs, side, members.T)
    for words in steps:
        redraw(graphs, words, side=side, stretch=stretch)


def _draw_neighbours(
    graphs: Graphs, side: int, sites: Ints, other_arcs: Ints, candidates: Sets, words: StepWords
) -> Sets:
    """Draw a uniform subset of the candidates, among those whose size the limits allow."""
    space = graphs.space
    if takes_any_subset(space, side):
        return subsets.draw_any_subsets(graphs, candidates, words)
    fewest, most = neighbour_bounds(space, side, graphs.degrees[1 - side].take(sites), other_arcs)
    return subsets.draw_subsets(graphs, candidates, fewest, most, words)


def slide(graphs: Graphs, words: StepWords) -> None:
    """Move the far end of one of a node's arcs to any node with room, in either direction.

    It is symmetric because the node keeps its degree, and once the arc is lifted the same nodes
    have room, whichever of them it was lifted from.
    """
    nodes = below(words.next(), graphs.space.nodes)
    sites = graphs.origins + nodes
    left = pick_neighbour(graphs, nodes, words)
    taken = graphs.neighbours(BOTH, sites) | graphs.single(nodes)
    strangers = (graphs.room(PARENTS) | graphs.room(CHILDREN)) & ~taken
    reached = subsets.pick(graphs, strangers | graphs.single(left), words, left)

    old = Arcs.between(nodes, graphs.has(CHILDREN, sites, left), left)
    new = Arcs.between(nodes, words.next() & 1 != 0, reached)
    has_an_arc = left != nodes
    rewire(graphs, has_an_arc, [old], [new])


def swap(graphs: Graphs, words: StepWords, *, nearby: bool) -> None:
    """Let two nodes exchange a neighbour each. It is symmetric because no degree changes.

    They are any two, and the arcs get fresh directions; or, if `nearby`, they are at most two arcs
    apart, and each keeps its arc's direction.
    """
    one = below(words.next(), graphs.space.nodes)
    if nearby:
        between = pick_neighbour(graphs, one, words)
        two = pick_neighbour(graphs, between, words)
        two = np.where(two == one, between, two)
    else:
        between = two = below(words.next(), graphs.space.nodes)
    of_one, of_two = pick_neighbour(graphs, one, words), pick_neighbour(graphs, two, words)

    # Neither may give up the other, nor the node between them: the swap back would have to find
    # the two by the same walk, so that walk must survive.
    proposing = one != two
    for involved in (one, two, between):
        proposing &= (of_one != involved) & (of_two != involved)

    one_outward = graphs.has(CHILDREN, graphs.origins + one, of_one)
    two_outward = graphs.has(CHILDREN, graphs.origins + two, of_two)
    old = [Arcs.between(one, one_outward, of_one), Arcs.between(two, two_outward, of_two)]
    if not nearby:
        coins = words.next()
        one_outward, two_outward = coins & 1 != 0, coins & 2 != 0
    new = [Arcs.between(one, one_outward, of_two), Arcs.between(two, two_outward, of_one)]
    rewire(graphs, proposing, old, new)


def pick_neighbour(graphs: Graphs, nodes: Ints, words: StepWords) -> Ints:
    """Pick a random neighbour of each node, or the node itself if it has none."""
    return subsets.pick(graphs, graphs.neighbours(BOTH, graphs.origins + nodes), words, nodes)


def rewire(graphs: Graphs, proposing: Bools, old: list[Arcs], new: list[Arcs]) -> Bools:
    """Replace arcs in the proposing chains, and undo that where the result leaves the space.

    Return which chains keep the change.
    """
    # The old arcs go first, to make room. `legal` flags the chains that have passed so far.
    legal, added = proposing.copy(), []
    for arcs in old:
        graphs.set_arcs(*arcs.of(graphs, arcs.among(legal)), -1)
    for arcs in new:
        chains = arcs.among(legal)
        legal[chains] = fits = legality.can_add(graphs, *arcs.of(graphs, chains))
        graphs.set_arcs(*arcs.of(graphs, chains[fits]), +1)
        added.append(chains[fits])
    if graphs.space.connected:
        for arcs in old:
            chains = arcs.among(legal)
            legal[chains] = legality.still_joined(graphs, *arcs.of(graphs, chains))
    if graphs.space.has_global_limit:
        legal[legal] = legality.within_global_limits(graphs, legal.nonzero()[0])

    # The other chains lose whichever new arcs they got, and have the old ones back.
    for chains, arcs in zip(added, new, strict=True):
        graphs.set_arcs(*arcs.of(graphs, chains[~legal[chains]]), -1)
    for arcs in old:
        graphs.set_arcs(*arcs.of(graphs, arcs.among(proposing & ~legal)), +1)
    return legal
