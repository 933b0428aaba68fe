"""Sorting a batch's cases into groups, for NumPy to solve as one array each.

A group's cases share a graph. If that is cheap they may be any cases, and otherwise they all have
the same free nodes.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpubn.backends import orders
from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import CaseIndex, Evidence, Question
from gpubn.backends.numpy.analysis import bucket_tree, posterior_draws
from gpubn.backends.numpy.analysis.bucket_tree import BucketTree, Scopes
from gpubn.backends.numpy.analysis.buckets import CaseGroup, NumpyBuckets
from gpubn.backends.numpy.analysis.families import Cells
from gpubn.backends.numpy.analysis.shared_graph import SharedGraph
from gpubn.support.arrays import Bools, Ints
from gpubn.tables.layout import NetworkArrays, remembered

_ENTRIES_AT_ONCE = 2**22
_FEWEST_CASES = 32
"""Groups of about that many entries stay in the cache, but NumPy is slow on a short last axis."""

_MOST_ENTRIES_AT_ONCE = 2**24

_MOST_ENTRIES_RESERVED = 2**22 - 2**12
"""glibc learns nothing from a block of 32 MiB or more."""


@remembered
def _shared_graphs(networks: NetworkArrays) -> list[SharedGraph]:
    parent_sets, states, *_ = networks
    if len(states) == 1:
        (graph := SharedGraph(networks, range(1))).keep_encodings()
        return [graph]
    differs = (parent_sets[1:] != parent_sets[:-1]).any(axis=(1, 2))
    differs |= (states[1:] != states[:-1]).any(axis=1)
    runs = pairwise([0, *(differs.nonzero()[0] + 1).tolist(), len(states)])
    return [SharedGraph(networks, range(*run)) for run in runs]


class NumpySolver:
    def __init__(self, networks: NetworkArrays) -> None:
        self._networks, self._graphs = networks, _shared_graphs(networks)

    def cheap(self) -> Bools:
        flags = [graph.cheap_order is not None for graph in self._graphs]
        return np.repeat(flags, [len(graph.places) for graph in self._graphs])

    def ancestors(self, nodes: Bools, intervened: Bools) -> Bools:
        listed, stops = nodes.reshape(-1, nodes.shape[2]), intervened.tolist()
        found = np.empty(listed.shape, bool)
        for graph in self._graphs:
            cases = graph.cases(nodes.shape[1])
            found[cases] = graph.lists.ancestors(listed[cases], stops)
        return found.reshape(nodes.shape)

    def plan(self, evidence: Evidence, question: Question, most_entries: int) -> "NumpyPlan":
        return NumpyPlan(self._graphs, self._networks.states, evidence, question, most_entries)

    def draw_forward(
        self, drawn: Cells, dropped: Bools, key: int, serials: Ints, draws: range
    ) -> None:
        listed = dropped.reshape(-1, dropped.shape[2])
        for graph in self._graphs:
            own = graph.cases(dropped.shape[1])
            posterior_draws.draw_forward(graph, drawn[own], listed[own], key, serials[own], draws)


class _Alike(NamedTuple):
    """These cases share a graph and an order."""

    graph: SharedGraph
    cases: range | list[int]
    order: orders.Order
    scopes: Scopes | None
    """It is None if they are solved whole."""


class NumpyPlan:
    def __init__(
        self,
        graphs: list[SharedGraph],
        states: Cells,
        evidence: Evidence,
        question: Question,
        most_entries: int,
    ) -> None:
        self._evidence, self._question, self._states = evidence, question, states
        self._shape = len(states), evidence.rows, states.shape[1]
        self._alike: list[_Alike] = []
        self.solved: Bools | None = None
        cut = []
        for graph in graphs:
            cases = range(len(states) * evidence.rows)[graph.cases(evidence.rows)]
            # The order moves only a marginal's last bit, so a lone case can take the quicker way.
            lone = len(cases) == 1 and question == Question.MARGINALS
            if not lone and (order := graph.cheap_order):
                self._alike.append(_Alike(graph, cases, order, None))
            else:
                cut.append((graph, cases))
        if cut:
            self._cut(cut, most_entries)
        wide = (alike.cases[0] for alike in self._alike if alike.order.entries > most_entries)
        self.too_wide = min(wide, default=None)

    def _by_case(self, flags: Bools) -> Bools:
        listed = np.empty(self._shape, bool)
        listed[...] = flags
        return listed.reshape(-1, self._shape[2])

    def _cut(self, cut: list[tuple[SharedGraph, range]], most_entries: int) -> None:
        evidence = self._evidence
        free = self._by_case((evidence.cells == MISSING) & (self._states[:, None] > 1))
        kept = self._by_case(evidence.kept)
        essential = None if evidence.essential is None else self._by_case(evidence.essential)
        solved = kept.copy()
        self.solved = solved.reshape(self._shape)
        for graph, cases in cut:
            solved[cases.start : cases.stop] = False
            for same in _equal_rows(cases, free, kept, essential):
                first = same[0]
                own_free, own_kept = set(free[first].nonzero()[0].tolist()), kept[first].tobytes()
                starts = None if essential is None else essential[first].nonzero()[0].tolist()
                cleared: list[int] = []
                if starts is not None and len(same) == 1 and self._seeks_witnesses():
                    scopes, cleared = self._unwitnessed(graph, first, own_free, own_kept, starts)
                else:
                    scopes = graph.lists.components(own_free, own_kept, starts)
                solved[first].put(list(scopes), True)
                if len(same) > 1:
                    solved[same] = solved[first]
                self._alike.append(_Alike(graph, same, order := graph.order_for(scopes), scopes))
                if order.entries > most_entries:  # the refusal should not wait for the rest
                    return
                if cleared:
                    solved[first].put(cleared, True)

    def _seeks_witnesses(self) -> bool:
        """The search ignores soft evidence, and repays its start only on a lone network."""
        marginals = self._question == Question.MARGINALS
        return marginals and len(self._states) == 1 and not self._evidence.soft_nodes

    def _unwitnessed(
        self, graph: SharedGraph, case: int, free: set[int], kept: bytes, essential: list[int]
    ) -> tuple[Scopes, list[int]]:
        """Return the asked and the doubtful components, and the essential tables not asked."""
        scopes = graph.lists.components(free, kept, free.intersection(essential))
        if others := [table for table in essential if table not in scopes]:
            cells = self._evidence.pick(self._evidence.cells, slice(case, case + 1)).tobytes()
            if doubtful := graph.witnesses.doubtful(others, free, cells):
                scopes |= graph.lists.components(free, kept, doubtful)
        return scopes, others

    def groups(self, most_entries: int) -> Iterator[NumpyBuckets]:
        rows, encoded = self._evidence.rows, None
        for alike in self._alike:
            graph, tree = alike.graph, None
            for cases in self._parts(alike, most_entries):
                networks = _networks_of(graph, cases, rows)
                if encoded != (graph, networks):
                    encoded, tables = (graph, networks), graph.encodings(networks)
                _keep_pages(alike.order.entries * len(cases))
                listed = _as_index(cases)
                cells = np.ascontiguousarray(self._evidence.pick(self._evidence.cells, listed).T)
                kept = None
                if alike.scopes is None:
                    kept = self._kept(listed)
                    tree = self._whole_tree(alike, cells, kept, tree)
                elif tree is None:
                    tree = bucket_tree.build(alike.scopes, alike.order.nodes, len(cells))
                owners = None
                if len(networks) > 1:
                    owners = np.asarray(cases) // rows - graph.places[networks[0]]
                group = CaseGroup(graph, listed, cells, kept, tables, owners)
                yield NumpyBuckets(group, tree, self._evidence, self._question)

    def _parts(self, alike: _Alike, most_entries: int) -> Iterator[range | list[int]]:
        """Cut the cases into groups, whose networks' tables count towards their size."""
        cases, graph = alike.cases, alike.graph
        if len(cases) == 1:
            yield cases
            return
        entries, tables = alike.order.entries + len(graph.states), graph.table_starts[-1]
        if alike.scopes is None or len(graph.places) > 1:
            entries += tables
        most_entries = min(most_entries, _MOST_ENTRIES_AT_ONCE)
        at_once = min(max(_ENTRIES_AT_ONCE // entries, _FEWEST_CASES), most_entries // entries)
        if alike.order.entries > orders.CHEAP_ENTRIES * len(graph.states):
            at_once = 1  # one case fills the cache
        begin, rows = 0, self._evidence.rows
        while begin < len(cases):
            # The cases may be far apart, and all the networks between them are encoded too.
            beyond = (cases[begin] // rows + max(at_once, 1)) * rows
            end = bisect_left(cases, beyond, begin + 1, min(begin + max(at_once, 1), len(cases)))
            yield cases[begin:end]
            begin = end

    def _kept(self, cases: CaseIndex) -> Bools:
        """Return the flags of the kept tables, as (nodes, cases or 1)."""
        kept = self._evidence.kept
        return (kept[0] if kept.shape[:2] == (1, 1) else self._evidence.pick(kept, cases)).T.copy()

    def _whole_tree(
        self, alike: _Alike, cells: Cells, kept: Bools, last: BucketTree | None
    ) -> BucketTree:
        """Cut out what none of the cases needs. The `last` group's tree often serves again."""
        graph, free, wanted = alike.graph, np.greater(alike.graph.states, 1), [True] * len(cells)
        # Cutting moves an answer's last bits. A log-probability shows those, so for it the tree
        # must not depend on the other cases of a group.
        if self._question != Question.PROBABILITY:
            free &= cells.max(axis=1) == MISSING
            wanted = np.asarray(kept.any(axis=1)).tolist()
        is_free = free.tolist()
        scopes = {
            node: [member for member in family if is_free[member]]
            for node, family in enumerate(graph.families)
            if wanted[node]
        }
        if last and last.scopes == scopes:
            return last
        order = [node for node in alike.order.nodes if is_free[node]]
        if self._question == Question.MARGINALS and len(order) < len(cells):
            fresh = graph.order_for(scopes)  # with nodes cut out, it is often several times cheaper
            order = fresh.nodes if fresh.entries < alike.order.entries else order
        return bucket_tree.build(scopes, order, len(cells))


def _keep_pages(entries: int) -> None:
    """Reserve a group's memory as one block, and free it untouched.

    glibc keeps twice the largest block that it has seen freed, and returns the rest to the system.
    A group's many small arrays would so be faulted in afresh each time, which can halve the rate.
    """
    np.empty(min(entries, _MOST_ENTRIES_RESERVED))


def _equal_rows(cases: range, *arrays: Bools | None) -> Iterable[range | list[int]]:
    """Sort the cases into those that are equal in each of the arrays, in order of their first."""
    if len(cases) == 1:
        return [cases]
    own = np.hstack([array[cases.start : cases.stop] for array in arrays if array is not None])
    patterns: dict[bytes, list[int]] = {}
    for case, pattern in zip(cases, np.packbits(own, axis=1), strict=True):
        patterns.setdefault(pattern.tobytes(), []).append(case)
    return patterns.values()


def _networks_of(graph: SharedGraph, cases: range | list[int], rows: int) -> range:
    """Return the networks that the cases span, counting from the graph's first."""
    return range(cases[0] // rows - graph.places[0], cases[-1] // rows - graph.places[0] + 1)


def _as_index(cases: range | list[int]) -> CaseIndex:
    neighbouring = cases[-1] - cases[0] + 1 == len(cases)
    return slice(cases[0], cases[-1] + 1) if neighbouring else np.array(cases)
