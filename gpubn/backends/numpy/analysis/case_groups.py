"""Cutting a batch's cases into groups, for NumPy to solve as one array each.

Neighbouring networks with the same graph and states share a bucket tree, so a group's cases may
come from several of them. Nodes that all of a group's cases give one state are fixed.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING, Evidence, Question
from gpubn.backends.numpy.analysis import bucket_tree, orders, statistics
from gpubn.backends.numpy.analysis.bucket_tree import BucketTree
from gpubn.backends.numpy.analysis.buckets import NumpyBuckets
from gpubn.support.arrays import Bools, Ints, slices
from gpubn.tables.layout import NetworkArrays

_ENTRIES_AT_ONCE = 2**22
_FEWEST_CASES = 32
"""Groups of about that many entries stay in the cache, but NumPy is slow on a short last axis."""

_HEAVY_ENTRIES = 2048
"""With more for each node, cases are solved one by one, each with its own evidence cut out."""

_MANY_GRAPHS = 8
"""More are first judged all at once, by their widths."""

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
                if network not in self._orders:
                    self._orders[network] = orders.choose(self._graph(network))
                if self._orders[network].entries > most_entries:
                    return network
        return None

    def _surely_fit(self, networks: Ints, most_entries: int) -> Bools:
        """By their widths, which for many graphs are found far sooner than their orders."""
        widths = statistics.measure_widths(self._networks.parent_sets[networks])
        states = np.sort(self._networks.states[networks], axis=1)[:, ::-1]
        largest_bits = np.log2(states, dtype=float).cumsum(axis=1)[np.arange(len(widths)), widths]
        return largest_bits < np.log2(max(most_entries, 1) / (2 * states.shape[1]))

    def groups(
        self, evidence: Evidence, question: Question, most_entries: int
    ) -> Iterator[NumpyBuckets]:
        for first, end in pairwise(self._runs.tolist()):
            planner = _Planner(self._graph(first), self._orders.pop(first, None), question)
            cases, at_once = range(first * evidence.rows, end * evidence.rows), 1
            if len(cases) > 1 and not planner.heavy:
                entries = planner.order.entries + int(self._networks.table_ends[first, -1])
                wanted = max(_ENTRIES_AT_ONCE // entries, _FEWEST_CASES)
                at_once = min(wanted, most_entries // entries)
            for part in slices(len(cases), 1, at_once):
                tree = planner.tree_for(cells := evidence.of(cases[part]))
                yield NumpyBuckets(self._networks, tree, evidence, cases[part], cells)


class _Planner:
    """Makes the bucket trees for the groups of one graph."""

    def __init__(self, graph: orders.Graph, order: orders.Order | None, question: Question) -> None:
        self._graph, self._order, self._question = graph, order, question
        self._tree: BucketTree | None = None

    @property
    def order(self) -> orders.Order:
        """The graph's own, with no node fixed."""
        self._order = self._order or orders.choose(self._graph)
        return self._order

    @property
    def heavy(self) -> bool:
        return self.order.entries > _HEAVY_ENTRIES * len(self._graph.states)

    def tree_for(self, cells: NDArray[np.uint8]) -> BucketTree:
        flags = np.equal(self._graph.states, 1)
        # What is fixed moves an answer's last bits. A log-probability shows those, so for it that
        # must not hang on the other cases of a group.
        if self._question != Question.PROBABILITY or self.heavy:
            lowest = cells.min(axis=1)
            flags |= (lowest == cells.max(axis=1)) & (lowest != MISSING)
        fixed = flags.tolist()
        if self._tree is None or self._tree.fixed != fixed:
            self._tree = bucket_tree.build(self._graph, fixed, self._order_for(fixed).nodes)
        return self._tree

    def _order_for(self, fixed: list[bool]) -> orders.Order:
        if self._question in (Question.BEST, Question.DRAWS) or not any(fixed):
            return self.order
        # With nodes cut out, another order is often several times cheaper.
        fresh = orders.choose(self._graph.without(fixed))
        cheap = fresh.entries <= _HEAVY_ENTRIES * len(fixed)
        return fresh if cheap or fresh.entries < self.order.entries else self.order
