"""Questions about the structure of graphs. They mirror kernels/analysis/queries.cuh."""

import numpy as np

from gpubn.backends.numpy.analysis.arc_lists import ArcLists, Rows
from gpubn.backends.numpy.common.sets import occupied
from gpubn.support import bits
from gpubn.support.arrays import Bools, slices

_PAIRS_AT_ONCE = 2**22
_WORDS_AT_ONCE = 2**19


def _parts(parent_sets: Rows) -> list[slice]:
    return slices(len(parent_sets), parent_sets.shape[1] ** 2, _PAIRS_AT_ONCE)


def acyclic(parent_sets: Rows) -> Bools:
    return np.concatenate(
        [ArcLists(parent_sets[part]).heights.min(axis=1) >= 0 for part in _parts(parent_sets)]
    )


def d_separated(parent_sets: Rows, queries: Rows) -> Bools:
    count, _, words = parent_sets.shape
    # Graphs run along the last axis, so that every operation is on long lines.
    sides = np.broadcast_to(queries, (count, 3, words)).transpose(1, 2, 0)
    parts = slices(count, parent_sets[0].size, _WORDS_AT_ONCE)
    with np.errstate():  # which restores the buffer size
        np.setbufsize(1024)  # or NumPy copies every broadcast operand through its buffer
        return np.concatenate(
            [_d_separated(parent_sets[part], *sides[:, :, part].copy()) for part in parts]
        )


def _d_separated(rows: Rows, start: Rows, goal: Rows, given: Rows) -> Bools:
    """Separation in the moral graph of the query's ancestors, whose cliques are their families."""
    count, nodes, _ = rows.shape
    families = rows.transpose(1, 2, 0).copy()
    families |= bits.singles(nodes)[:, :, None]
    shifts = np.arange(32, dtype=np.uint32)[:, None, None]
    by_word = [families[at : at + 32] for at in range(0, nodes, 32)]

    def included(word: int) -> Rows:
        return -(ancestors[word] >> shifts[: len(by_word[word])] & 1)

    ancestors = start | goal | given
    visited = np.zeros_like(ancestors)
    while not np.array_equal(visited, ancestors):
        for word, some in enumerate(by_word):
            visited[word] = ancestors[word]
            ancestors |= np.bitwise_or.reduce(some & included(word))
    for word, some in enumerate(by_word):
        some &= included(word)
    families &= ~given

    separated, graphs = np.ones(count, bool), np.arange(count)
    reached = start
    while len(graphs):
        touching = np.bitwise_or.reduce(families & reached, axis=1, keepdims=True) != 0
        wider = np.bitwise_or.reduce(families * touching)
        separated[graphs] = apart = ~(wider & goal.take(graphs, axis=1)).any(axis=0)
        going = (apart & (wider != reached).any(axis=0)).nonzero()[0]
        graphs, families, reached = graphs[going], families.take(going, axis=2), wider[:, going]
    return separated


def blankets(parent_sets: Rows, node: int) -> Rows:
    singles = bits.singles(parent_sets.shape[1])
    graphs, children = np.nonzero(parent_sets[:, :, node // 32] >> node % 32 & 1)
    found = parent_sets[:, node].copy()
    np.bitwise_or.at(found, graphs, parent_sets[graphs, children] | singles[children])
    return found & ~singles[node]


def reversible(parent_sets: Rows) -> Rows:
    found = np.empty_like(parent_sets)
    for part in _parts(parent_sets):
        found[part] = _reversible(ArcLists(parent_sets[part])).reshape(-1, *found.shape[1:])
    return found


def _reversible(arcs: ArcLists) -> Rows:
    """Chickering's labelling, a level at a time."""
    rows, loose = arcs.rows, np.zeros_like(arcs.rows)
    lateness = np.arange(arcs.size) - arcs.heights.ravel() * arcs.size
    for level in arcs.levels:
        places, latest = arcs.parents.reduce(np.maximum, lateness, level)
        latest %= arcs.size
        own, compelled = rows[places], rows[latest] & ~loose[latest]
        all_compelled = occupied(compelled & ~own | own & ~(rows[latest] | arcs.selves[latest]))
        loose[places] = (own & ~compelled) * ~all_compelled[:, None]
    return loose
