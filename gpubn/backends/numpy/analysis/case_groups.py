"""Cutting a batch's cases into groups that share a graph, for NumPy to solve as one array."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gpubn.backends.base import Evidence, NetworkArrays
from gpubn.backends.numpy.analysis import bucket_tree, orders, statistics
from gpubn.backends.numpy.analysis.buckets import NumpyBuckets
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support.arrays import Bools, Ints, slices

_ENTRIES_AT_ONCE = 2**22
_FEWEST_CASES = 8
"""Fewer are solved one by one, which lets each cut its own evidence out of the tables."""

_MANY_GRAPHS = 256
_WORDS_AT_ONCE = 2**22


class NumpyBucketTrees:
    def __init__(self, networks: NetworkArrays) -> None:
        self._networks = networks
        self._orders: dict[int, orders.Order] = {}
        parent_sets, states = networks.parent_sets, networks.states
        differs = np.ones(len(states) + 1, bool)
        for part in slices(len(states) - 1, parent_sets[0].size, _WORDS_AT_ONCE):
            after = slice(part.start + 1, part.stop + 1)
            differs[after] = (parent_sets[after] != parent_sets[part]).any(axis=(1, 2))
            differs[after] |= (states[after] != states[part]).any(axis=1)
        # Where each run of networks with one graph starts, and then where the last one ends.
        self._runs = np.flatnonzero(differs)

    def _graph(self, network: int) -> orders.Graph:
        return orders.Graph.of(self._networks.parent_sets[network], self._networks.states[network])

    def first_too_wide(self, most_entries: int) -> int | None:
        firsts = self._runs[:-1]
        for part in slices(len(firsts), self._networks.parent_sets[0].size, _WORDS_AT_ONCE // 8):
            doubtful = firsts[part]
            if len(firsts) > _MANY_GRAPHS:
                doubtful = doubtful[~self._surely_fit(doubtful, most_entries)]
            for network in doubtful.tolist():
                self._orders[network] = orders.choose(self._graph(network))
                if self._orders[network].entries > most_entries:
                    return network
        return None

    def _surely_fit(self, networks: Ints, most_entries: int) -> Bools:
        """By their widths, which for many graphs are found far sooner than their orders."""
        found = statistics.measure(self._networks.parent_sets[networks], with_width=True)
        widths = found[RAW_STATISTICS.index("induced_width")]
        states = np.sort(self._networks.states[networks], axis=1)[:, ::-1]
        largest_bits = np.log2(states, dtype=float).cumsum(axis=1)[np.arange(len(widths)), widths]
        return largest_bits < np.log2(max(most_entries, 1) / (2 * states.shape[1]))

    def groups(self, evidence: Evidence, most_entries: int) -> Iterator[NumpyBuckets]:
        for first, end in pairwise(self._runs.tolist()):
            graph = self._graph(first)
            order = self._orders.pop(first, None) or orders.choose(graph)
            tree = bucket_tree.build(graph, order.nodes)
            cases = range(first * evidence.rows, end * evidence.rows)
            entries = order.entries + int(self._networks.table_ends[first, -1])
            at_once = min(most_entries, _ENTRIES_AT_ONCE) // entries
            for part in slices(len(cases), 1, at_once if at_once >= _FEWEST_CASES else 1):
                yield NumpyBuckets(self._networks, tree, evidence, cases[part])
