"""The moves of the chain, made by every chain at once. They mirror kernels/chain/moves.cuh."""

from typing import NamedTuple

import numpy as np

from gpubn.backends.numpy.chain import subsets
from gpubn.backends.numpy.chain.graphs import BOTH, CHILDREN, PARENTS, Graphs
from gpubn.backends.numpy.chain.searches import joined, leads_to, reach
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.backends.numpy.common.philox import below
from gpubn.graphs.subset_sizes import takes_any_subset
from gpubn.support.arrays import Bools, Ints


class Arcs(NamedTuple):
    """An arc for every chain."""

    tails: Ints
    heads: Ints

    @classmethod
    def between(cls, nodes: Ints, outward: Bools, others: Ints) -> "Arcs":
        tails = np.where(outward, nodes, others)
        return cls(tails, nodes + others - tails)


def redraw(graphs: Graphs, words: StepWords, *, side: int) -> None:
    """Draw a random node's parents, or its children, afresh."""
    space, origins = graphs.space, graphs.origins
    nodes = below(words.next(), space.nodes)
    places = origins + nodes
    before = graphs.neighbours(side, places)
    had = graphs.degrees[side].take(places)
    other_arcs = graphs.arcs - had
    most = np.minimum(space.max_arcs - other_arcs, graphs.limits[side])
    if space.degree_binds:
        most = np.minimum(most, space.max_degree - graphs.degrees[1 - side].take(places))
    fewest = np.maximum(space.enforced_min_arcs - other_arcs, 0)

    would_close_cycle = reach(graphs, 1 - side, origins, graphs.single(nodes))
    candidates = (graphs.room(1 - side) | before) & ~would_close_cycle
    if takes_any_subset(space, graphs.limits[side]):
        after = subsets.draw_any_subsets(graphs, candidates, words)
    else:
        after = subsets.draw_subsets(graphs, candidates, fewest, most, words)
    graphs.relink(side, origins, nodes, before, after)
    if space.connected:
        # All that the search found is still joined to the node, and so are its new neighbours.
        split = (~joined(graphs, origins, would_close_cycle | after, before & ~after)).nonzero()[0]
        if len(split):
            graphs.relink(side, origins[split], nodes[split], after[split], before[split])
    graphs.arcs = other_arcs + graphs.degrees[side].take(places)


def rewire(graphs: Graphs, proposing: Bools, old: list[Arcs], new: list[Arcs]) -> None:
    """Replace arcs in the proposing chains, and undo that where the result leaves the space."""

    def set_arcs(chains: Ints, arcs: Arcs, change: int) -> None:
        graphs.set_arcs(chains * graphs.width, arcs.tails[chains], arcs.heads[chains], change)

    rejected = proposing.copy()
    legal = proposing.nonzero()[0]
    for arcs in old:
        set_arcs(legal, arcs, -1)
    added = []
    for arcs in new:
        legal = _able_to_add(graphs, legal, arcs)
        set_arcs(legal, arcs, +1)
        added.append(legal)
    if graphs.space.connected:
        for tails, heads in old:
            ends = graphs.single(tails[legal]), graphs.single(heads[legal])
            legal = legal[joined(graphs, legal * graphs.width, *ends)]
    rejected[legal] = False
    for chains, arcs in zip(added, new, strict=True):
        set_arcs(chains[rejected[chains]], arcs, -1)
    for arcs in old:
        set_arcs(rejected.nonzero()[0], arcs, +1)


def _able_to_add(graphs: Graphs, chains: Ints, arcs: Arcs) -> Ints:
    origins, tails, heads = chains * graphs.width, arcs.tails[chains], arcs.heads[chains]
    fits = graphs.has_room(CHILDREN, origins + tails) & graphs.has_room(PARENTS, origins + heads)
    fits &= ~(
        graphs.has(PARENTS, origins + heads, tails) | graphs.has(CHILDREN, origins + heads, tails)
    )
    # With n - 1 arcs, a graph that passes the test of connectivity has no cycle.
    if not graphs.space.trees_only:
        fits[fits] = ~leads_to(graphs, origins[fits], heads[fits], tails[fits])
    return chains[fits]


def _pick_neighbour(graphs: Graphs, nodes: Ints, words: StepWords) -> Ints:
    return subsets.pick(graphs, graphs.neighbours(BOTH, graphs.origins + nodes), words, nodes)


def slide(graphs: Graphs, words: StepWords) -> None:
    """Move the far end of one of a node's arcs to any node with room, in either direction."""
    nodes = below(words.next(), graphs.space.nodes)
    places = graphs.origins + nodes
    left = _pick_neighbour(graphs, nodes, words)
    taken = graphs.neighbours(BOTH, places) | graphs.single(nodes)
    strangers = (graphs.room(PARENTS) | graphs.room(CHILDREN)) & ~taken
    reached = subsets.pick(graphs, strangers | graphs.single(left), words, left)
    old = Arcs.between(nodes, graphs.has(CHILDREN, places, left), left)
    rewire(graphs, left != nodes, [old], [Arcs.between(nodes, words.next() & 1 != 0, reached)])


def swap(graphs: Graphs, words: StepWords, *, nearby: bool) -> None:
    """Let two nodes exchange a neighbour each."""
    one = below(words.next(), graphs.space.nodes)
    if nearby:
        between = _pick_neighbour(graphs, one, words)
        two = _pick_neighbour(graphs, between, words)
        two = np.where(two == one, between, two)
    else:
        between = two = below(words.next(), graphs.space.nodes)
    of_one, of_two = _pick_neighbour(graphs, one, words), _pick_neighbour(graphs, two, words)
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
