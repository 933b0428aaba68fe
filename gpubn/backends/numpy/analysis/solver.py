"""Sorting a batch's cases into groups, for NumPy to solve as one array each.

A group's cases share a graph and a bucket tree. If the graph is cheap they may be any cases, and
otherwise they all have the same free nodes.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpubn.backends import orders
from gpubn.backends.base import MISSING
from gpubn.backends.inference_loops import CaseIndex, Evidence, Question
from gpubn.backends.numpy.analysis import bucket_tree, posterior_draws
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.backends.numpy.analysis.buckets import CaseGroup, NumpyBuckets
from gpubn.backends.numpy.analysis.families import Cells
from gpubn.backends.numpy.analysis.shared_graph import SharedGraph
from gpubn.support.arrays import Bools, Ints, slices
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

    def ancestors(self, nodes: Bools, kept: Bools) -> Bools:
        found, kept = _by_case(nodes, nodes.shape), _by_case(kept, nodes.shape)
        for graph in self._graphs:
            cases = graph.cases(nodes.shape[1])
            found[cases] = graph.lists.ancestors(found[cases], kept[cases])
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
    """These cases share a graph, the tables that are multiplied, and an order."""

    graph: SharedGraph
    cases: range | list[int]
    scopes: Scopes
    order: orders.Order
    whole: bool


class NumpyPlan:
    def __init__(
        self,
        graphs: list[SharedGraph],
        states: Cells,
        evidence: Evidence,
        question: Question,
        most_entries: int,
    ) -> None:
        self._evidence, self._question = evidence, question
        shape, essential = (len(states), evidence.rows, states.shape[1]), evidence.essential
        self._free = _by_case((evidence.cells == MISSING) & (states[:, None] > 1), shape)
        self._kept = _by_case(evidence.kept, shape)
        self._essential = None if essential is None else _by_case(essential, shape)
        self._solved = self._kept.copy()
        self.solved: Bools | None = self._solved.reshape(shape)
        # The search ignores soft evidence, and repays its start only on a lone network.
        marginals = question == Question.MARGINALS
        self._seeks_witnesses = marginals and len(states) == 1 and not evidence.soft_nodes

        self._alike: list[_Alike] = []
        self.too_wide: int | None = None
        for graph in graphs:
            cases = range(len(self._kept))[graph.cases(evidence.rows)]
            # The order moves only a marginal's last bit, so a lone case can take the quicker way.
            order = None if marginals and len(cases) == 1 else graph.cheap_order
            found = [self._whole(graph, cases, order)] if order else self._cut(graph, cases)
            for alike in found:
                if alike.order.entries > most_entries:
                    self.too_wide = alike.cases[0]
                    return
                self._alike.append(alike)

    def _whole(self, graph: SharedGraph, cases: range, order: orders.Order) -> _Alike:
        """Cut out only what none of the cases needs."""
        # Cutting moves an answer's last bits. A log-probability shows those, so for it the tree
        # must not depend on the other cases.
        if self._question == Question.PROBABILITY:
            free, kept = [states > 1 for states in graph.states], [True] * len(graph.states)
        else:
            own = slice(cases.start, cases.stop)
            free, kept = (flags[own].max(axis=0).tolist() for flags in (self._free, self._kept))
        scopes = {
            node: [member for member in family if free[member]]
            for node, family in enumerate(graph.families)
            if kept[node]
        }
        left = [node for node in order.nodes if free[node]]
        return _Alike(graph, cases, scopes, orders.Order(left, order.entries), whole=True)

    def _cut(self, graph: SharedGraph, cases: range) -> Iterator[_Alike]:
        """Cut each case at its evidence, and flag the tables that are solved for it."""
        essential, solved = self._essential, self._solved
        for same in _equal_rows(cases, self._free, self._kept, essential):
            first = same[0]
            free, kept = set(self._free[first].nonzero()[0].tolist()), self._kept[first].tobytes()
            starts = None if essential is None else essential[first].nonzero()[0].tolist()
            cleared: list[int] = []
            if starts is not None and len(same) == 1 and self._seeks_witnesses:
                scopes, cleared = self._unwitnessed(graph, first, free, kept, starts)
            else:
                scopes = graph.lists.components(free, kept, starts)
            solved[first] = False
            solved[first].put(list(scopes), True)
            if len(same) > 1:
                solved[same] = solved[first]
            yield _Alike(graph, same, scopes, graph.order_for(scopes), whole=False)
            solved[first].put(cleared, True)  # only now, as a refusal must not count them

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
        evidence, encoded = self._evidence, None
        for alike in self._alike:
            graph = alike.graph
            tree = bucket_tree.build(alike.scopes, alike.order.nodes, len(graph.states))
            for part in _parts(alike, most_entries):
                networks, owners = _networks_of(graph, cases := alike.cases[part], evidence.rows)
                if encoded != (graph, networks):
                    encoded, tables = (graph, networks), graph.encodings(networks)
                _keep_pages(alike.order.entries * len(cases))
                listed = _as_index(cases)
                cells = np.ascontiguousarray(evidence.pick(evidence.cells, listed).T)
                kept = self._kept[listed].T.copy() if alike.whole else None
                group = CaseGroup(graph, listed, cells, kept, tables, owners)
                yield NumpyBuckets(group, tree, evidence, self._question)


def _by_case(flags: Bools, shape: tuple[int, ...]) -> Bools:
    """Spread flags over (networks, rows, nodes), and return them as a new (cases, nodes)."""
    listed = np.empty(shape, bool)
    listed[...] = flags
    return listed.reshape(-1, shape[2])


def _parts(alike: _Alike, most_entries: int) -> list[slice]:
    """Cut the cases into groups, whose networks' tables count towards their size."""
    graph, count = alike.graph, len(alike.cases)
    if alike.order.entries > orders.CHEAP_ENTRIES * len(graph.states):
        return slices(count, 1, 1)  # one case fills the cache
    entries = alike.order.entries + len(graph.states)
    if alike.whole or len(graph.places) > 1:
        entries += graph.table_starts[-1]
    wanted = max(_ENTRIES_AT_ONCE, _FEWEST_CASES * entries)
    return slices(count, entries, min(wanted, most_entries, _MOST_ENTRIES_AT_ONCE))


def _keep_pages(entries: int) -> None:
    """Reserve a group's memory as one block, and free it untouched.

    glibc keeps twice the largest block that it has seen freed, and returns the rest to the system.
    A group's many small arrays would so be faulted in afresh each time, which can treble the time.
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


def _networks_of(
    graph: SharedGraph, cases: range | list[int], rows: int
) -> tuple[list[int], Ints | int]:
    """Return the cases' networks, counting from the graph's first, and which each case has."""
    if cases[0] // rows == cases[-1] // rows:
        return [cases[0] // rows - graph.places[0]], 0
    places, owners = np.unique(np.array(cases) // rows, return_inverse=True)
    return (places - graph.places[0]).tolist(), owners


def _as_index(cases: range | list[int]) -> CaseIndex:
    neighbouring = cases[-1] - cases[0] + 1 == len(cases)
    return slice(cases[0], cases[-1] + 1) if neighbouring else np.array(cases)
