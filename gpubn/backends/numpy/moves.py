"""The moves of the chain, made by every chain at once. They mirror kernels/moves.cuh."""

from typing import NamedTuple

import numpy as np

from gpubn.backends.numpy.graphs import (
    BOTH,
    CHILDREN,
    PARENTS,
    Bools,
    Graphs,
    Ints,
    Sets,
    members,
    sizes,
)
from gpubn.backends.numpy.philox import below
from gpubn.backends.numpy.searches import joined, leads_to, reach
from gpubn.backends.numpy.step_words import StepWords
from gpubn.bits import words_per_row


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
    if graphs.degree_binds:
        most = np.minimum(most, space.max_degree - graphs.degrees[1 - side].take(places))
    fewest = np.maximum(space.enforced_min_arcs - other_arcs, 0)

    would_close_cycle = reach(graphs, 1 - side, origins, graphs.single(nodes))
    candidates = (graphs.room(1 - side) | before) & ~would_close_cycle
    after = _choose_subsets(graphs, candidates, had, fewest, most, words)
    graphs.relink(side, origins, nodes, before, after)
    if space.connected:
        split = (~joined(graphs, origins, nodes, before & ~after)).nonzero()[0]
        if len(split):
            graphs.relink(side, origins[split], nodes[split], after[split], before[split])
    graphs.arcs = other_arcs + graphs.degrees[side].take(places)


def _choose_subsets(
    graphs: Graphs, candidates: Sets, had: Ints, fewest: Ints, most: Ints, words: StepWords
) -> Sets:
    size = sizes(candidates)
    most = np.minimum(most, size)
    mirrored = fewest + most > size
    low, high, wanted = fewest, most, had.astype(np.int64)
    if mirrored.any():
        low, high = np.where(mirrored, size - most, fewest), np.where(mirrored, size - fewest, most)
        wanted = np.where(mirrored, size - had, had)

    chosen = np.zeros_like(candidates)
    undecided = high > 0
    tossing = (undecided & (3 * high >= size)).nonzero()[0]
    if len(tossing):
        coins = np.ascontiguousarray(words.take(tossing, words_per_row(graphs.space.nodes)).T)
        subsets = graphs.from_bytes(coins.view(np.uint8)) & candidates.take(tossing, axis=0)
        got = sizes(subsets)
        fits = ((fewest.take(tossing) <= got) & (got <= most.take(tossing))).nonzero()[0]
        decided = tossing.take(fits)
        chosen[decided] = subsets.take(fits, axis=0)
        undecided[decided] = mirrored[decided] = False

    walking = (undecided & (low < high) & (2 * high <= size)).nonzero()[0]
    descent = 0
    while len(walking):
        [word], top, total = words.take(walking), high.take(walking), size.take(walking)
        count = top - descent
        stops = below(word, total - top + 1) >= top
        wanted[walking[stops]] = count[stops]
        walking = walking[
            ~stops & (below(word, total - count + 1) < count) & (count > low.take(walking))
        ]
        descent += 1

    picking = (undecided & (wanted > 0)).nonzero()[0]
    if len(picking):
        chosen[picking] = _floyd(graphs, picking, candidates, size, wanted, words)
    chosen[mirrored] ^= candidates[mirrored]
    return chosen


def _floyd(
    graphs: Graphs, chains: Ints, candidates: Sets, size: Ints, wanted: Ints, words: StepWords
) -> Sets:
    """Floyd's sampling without replacement, for some chains."""
    # Those wanting most come first, so that each turn works on a prefix.
    order = np.argsort(-wanted.take(chains).astype(np.int16), kind="stable")
    listed = members(candidates.take(chains, axis=0))
    size = size.take(chains)
    offsets = (size.cumsum() - size).take(order)
    chains = chains.take(order)
    wanted = wanted.take(chains)
    first_top = size.take(order) - wanted
    still_picking = len(chains) - np.bincount(wanted).cumsum()[:-1]

    flags = np.zeros(len(chains) * graphs.width, bool)
    drawn = words.take(chains, wanted)
    for turn, count in enumerate(still_picking.tolist()):
        top, offset = first_top[:count] + turn, offsets[:count]
        rank = below(drawn[turn, :count], top + 1)
        repeats = flags.take(listed.take(offset + rank))
        flags[listed.take(offset + np.where(repeats, top, rank))] = True
    return graphs.from_flags(flags)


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
            legal = legal[
                joined(graphs, legal * graphs.width, tails[legal], graphs.single(heads[legal]))
            ]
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


def _pick(graphs: Graphs, sets: Sets, words: StepWords, otherwise: Ints) -> Ints:
    """A random member of each chain's set, or `otherwise` where it has none."""
    size, word = sizes(sets), words.next()
    listed = np.append(members(sets), 0)
    picked = listed.take(size.cumsum() - size + below(word, size)) - graphs.origins
    return np.where(size > 0, picked, otherwise)


def _pick_neighbour(graphs: Graphs, nodes: Ints, words: StepWords) -> Ints:
    return _pick(graphs, graphs.neighbours(BOTH, graphs.origins + nodes), words, nodes)


def slide(graphs: Graphs, words: StepWords) -> None:
    """Move the far end of one of a node's arcs to any node with room, in either direction."""
    nodes = below(words.next(), graphs.space.nodes)
    places = graphs.origins + nodes
    left = _pick_neighbour(graphs, nodes, words)
    taken = graphs.neighbours(BOTH, places) | graphs.single(nodes)
    strangers = (graphs.room(PARENTS) | graphs.room(CHILDREN)) & ~taken
    reached = _pick(graphs, strangers | graphs.single(left), words, left)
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
