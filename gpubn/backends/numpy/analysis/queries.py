"""Questions about the structure of graphs.

They mirror kernels/analysis/queries.cuh and kernels/analysis/matrices.cu.
"""

import numpy as np

from gpubn.backends.numpy.analysis.arc_lists import ArcLists
from gpubn.backends.numpy.common.sets import occupied
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints, aligned_empty, slices
from gpubn.support.bits import NodeSets

_PAIRS_AT_ONCE = 2**22
_WORDS_AT_ONCE = 2**19


def _parts(parent_sets: NodeSets) -> list[slice]:
    return slices(len(parent_sets), parent_sets.shape[1] ** 2, _PAIRS_AT_ONCE)


def acyclic(parent_sets: NodeSets) -> Bools:
    return heights(parent_sets).min(axis=1) >= 0


def heights(parent_sets: NodeSets) -> Ints:
    return np.concatenate([ArcLists(parent_sets[part]).heights for part in _parts(parent_sets)])


def count_arcs(parent_sets: NodeSets) -> Ints:
    return np.bitwise_count(parent_sets).sum(axis=(1, 2), dtype=np.int64)


def matrices(parent_sets: NodeSets, both_ways: NodeSets | None) -> Bools:
    count, nodes, _ = parent_sets.shape
    found = aligned_empty(np, (count, nodes, nodes), np.bool_)
    for part in _parts(parent_sets):
        found[part] = bits.unpack_sets(np, parent_sets[part], nodes).swapaxes(1, 2)
        if both_ways is not None:
            found[part] |= bits.unpack_sets(np, both_ways[part], nodes)
    return found


def d_separated(parent_sets: NodeSets, queries: NodeSets) -> Bools:
    count, _, words = parent_sets.shape
    # Graphs run along the last axis, so that every operation is on long lines.
    sides = np.broadcast_to(queries, (count, 3, words)).transpose(1, 2, 0)
    parts = slices(count, parent_sets[0].size, _WORDS_AT_ONCE)
    with np.errstate():  # which restores the buffer size
        np.setbufsize(1024)  # or NumPy copies every broadcast operand through its buffer
        return np.concatenate(
            [_d_separated(parent_sets[part], *sides[:, :, part].copy()) for part in parts]
        )


def _d_separated(parent_sets: NodeSets, start: NodeSets, goal: NodeSets, given: NodeSets) -> Bools:
    """Test some queries, whose three sets are each (words, graphs).

    Two sets are d-separated if, in the moral graph of the query's ancestors, every path between
    them meets what is given (Lauritzen and others 1990, "Independence properties of directed Markov
    fields"). That graph is never built: its edges are those within each family.
    """
    families = parent_sets.transpose(1, 2, 0).copy()
    families |= bits.singles(len(families))[:, :, None]
    _keep_ancestors(families, start | goal | given)
    families &= ~given

    # Spread from one side, through every family that it touches.
    separated, graphs = np.ones(len(parent_sets), bool), np.arange(len(parent_sets))
    reached = start
    while len(graphs):
        touching = np.bitwise_or.reduce(families & reached, axis=1, keepdims=True) != 0
        wider = np.bitwise_or.reduce(families * touching)
        separated[graphs] = apart = ~(wider & goal.take(graphs, axis=1)).any(axis=0)
        going = (apart & (wider != reached).any(axis=0)).nonzero()[0]
        graphs, families, reached = graphs[going], families.take(going, axis=2), wider[:, going]
    return separated


def _keep_ancestors(families: NodeSets, ancestors: NodeSets) -> None:
    """Grow `ancestors` to hold all its members' ancestors, and empty the other nodes' families."""
    by_word = [families[at : at + 32] for at in range(0, len(families), 32)]
    shifts = np.arange(32, dtype=np.uint32)[:, None, None]

    def included(word: int) -> NodeSets:
        """Return all ones for each node of this word that is an ancestor, and else all zeros."""
        return -(ancestors[word] >> shifts[: len(by_word[word])] & 1)

    visited = np.zeros_like(ancestors)
    while not np.array_equal(visited, ancestors):
        for word, some in enumerate(by_word):
            visited[word] = ancestors[word]
            ancestors |= np.bitwise_or.reduce(some & included(word))
    for word, some in enumerate(by_word):
        some &= included(word)


def blankets(parent_sets: NodeSets, node: int) -> NodeSets:
    """Return the set of a node's parents, its children, and their other parents."""
    singles = bits.singles(parent_sets.shape[1])
    graphs, children = np.nonzero(parent_sets[:, :, node // 32] >> node % 32 & 1)
    found = parent_sets[:, node].copy()
    np.bitwise_or.at(found, graphs, parent_sets[graphs, children] | singles[children])
    return found & ~singles[node]


def reversible(parent_sets: NodeSets) -> NodeSets:
    """Return the parents whose arcs are reversed in some graph with the same independences."""
    found = np.empty_like(parent_sets)
    for part in _parts(parent_sets):
        found[part] = _reversible(ArcLists(parent_sets[part])).reshape(-1, *found.shape[1:])
    return found


def _reversible(arcs: ArcLists) -> NodeSets:
    """Label the arcs a level at a time. An arc that is not reversible is *compelled*.

    The rules are Chickering's (1995, "A transformational characterization of equivalent Bayesian
    network structures").

    All of a node's arcs are settled by comparing it with its latest parent.
    """
    parents, loose = arcs.sets, np.zeros_like(arcs.sets)
    # It grows along a topological order, and its remainder is the vertex.
    lateness = np.arange(arcs.size) - arcs.heights.ravel() * arcs.size
    for level in arcs.levels:
        vertices, latest = arcs.parents.reduce(np.maximum, lateness, level)
        latest %= arcs.size
        own, compelled = parents[vertices], parents[latest] & ~loose[latest]
        # Either of these compels all its arcs. Otherwise just those from `compelled` are.
        skips_a_compelled = compelled & ~own
        makes_a_v_structure = own & ~(parents[latest] | arcs.selves[latest])
        all_compelled = occupied(skips_a_compelled | makes_a_v_structure)
        loose[vertices] = (own & ~compelled) * ~all_compelled[:, None]
    return loose
