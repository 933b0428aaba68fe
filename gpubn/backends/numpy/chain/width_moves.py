"""The further moves of a chain under a limit on width. They mirror kernels/chain/width_moves.cuh.

Such a graph is nearly always as wide as it may be, so large changes are seldom legal. These change
one arc, or none.
"""

import numpy as np

from gpubn.backends.numpy.chain import legality, subsets
from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.moves import Arcs, pick_neighbour, rewire
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.graphs.limits import BOTH, CHILDREN, PARENTS
from gpubn.random import philox
from gpubn.random.philox import Purpose, below
from gpubn.support.arrays import Bools, Ints


def flip(graphs: Graphs, words: StepWords) -> None:
    """Change the arc between a random node and one that is its neighbour, or has room to be.

    It is symmetric because that other node qualifies both before and after, and nothing changes for
    the rest.
    """
    one = below(words.next(), graphs.space.nodes)
    around = graphs.neighbours(BOTH, graphs.origins + one)
    willing = (graphs.room(PARENTS) | graphs.room(CHILDREN) | around) & ~graphs.single(one)
    _flip_pairs(graphs, one, subsets.pick(graphs, willing, words, one), words.next() & 1 != 0)


def nearby_flip(graphs: Graphs, words: StepWords) -> None:
    """Change the arc between two neighbours of a random node, where it adds little to the width.

    It is symmetric because that node's own arcs stay as they are.
    """
    between = below(words.next(), graphs.space.nodes)
    one = pick_neighbour(graphs, between, words)
    others = graphs.neighbours(BOTH, graphs.origins + between) & ~graphs.single(one)
    _flip_pairs(graphs, one, subsets.pick(graphs, others, words, one), words.next() & 1 != 0)


def _flip_pairs(graphs: Graphs, one: Ints, two: Ints, coins: Bools) -> None:
    """Move each pair to another of its three states: an arc one way, the other way, or none."""
    space, sites = graphs.space, graphs.origins + one
    outward = graphs.has(CHILDREN, sites, two)
    removes = outward | graphs.has(PARENTS, sites, two)
    adds = coins | ~removes
    old = Arcs.between(one, outward, two, removes)
    new = Arcs.between(one, np.where(removes, ~outward, coins), two, adds)
    arcs = graphs.arcs + adds - removes
    proposing = (one != two) & (space.min_arcs <= arcs) & (arcs <= space.max_arcs)
    graphs.arcs = np.where(rewire(graphs, proposing, [old], [new]), arcs, graphs.arcs)


def exchange(graphs: Graphs, words: StepWords) -> None:
    """Let two random nodes exchange their labels. It is symmetric because it undoes itself.

    Other chains are relabelled once, at the end. Here that could break the limit.
    """
    nodes = graphs.space.nodes
    _exchange_if_legal(graphs, below(words.next(), nodes), below(words.next(), nodes))


def shuffle(graphs: Graphs, key: int, networks: Ints) -> None:
    """Give the start random labels, by the exchanges of Fisher and Yates's shuffle."""
    for node, word in enumerate(philox.words(key, networks, Purpose.LABELS, 0, graphs.space.nodes)):
        _exchange_if_legal(graphs, np.full(graphs.count, node), below(word, node + 1))


def _exchange_if_legal(graphs: Graphs, one: Ints, two: Ints) -> None:
    chains = (one != two).nonzero()[0]
    graphs.exchange(chains, one[chains], two[chains])
    chains = chains[~legality.within_global_limits(graphs, chains)]
    graphs.exchange(chains, one[chains], two[chains])
