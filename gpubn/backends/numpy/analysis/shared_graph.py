"""Neighbouring networks with the same graph and states, which NumPy solves side by side.

Walking the graph mirrors kernels/analysis/relevance.cu and kernels/analysis/orders.cu.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import orders
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.support.arrays import Bools
from gpubn.tables.layout import NetworkArrays

Doubles: TypeAlias = NDArray[np.float64]


class SharedGraph:
    """The graph of the networks at some places of a batch."""

    def __init__(self, networks: NetworkArrays, places: range) -> None:
        self.places = places
        self.states: list[int] = networks.states[places[0]].tolist()
        self.families = orders.families_of(networks.parent_sets[places[0]])
        self.table_starts: list[int] = [0, *networks.table_ends[places[0]].tolist()]
        probabilities, offsets = networks.tables.probabilities, networks.tables.offsets
        entries = probabilities[offsets[places.start] : offsets[places.stop]]
        self.probabilities = entries.reshape(len(places), -1)

    def cases(self, rows: int) -> slice:
        return slice(self.places.start * rows, self.places.stop * rows)

    @cached_property
    def _moral(self) -> orders.MoralGraph:
        return orders.MoralGraph.of(self.states, self.families)

    @cached_property
    def cheap_order(self) -> orders.Order | None:
        return orders.cheap_order(self._moral)

    @cached_property
    def _best_order(self) -> orders.Order:
        return orders.choose(self._moral)

    def order_for(self, scopes: Scopes) -> orders.Order:
        part = orders.MoralGraph.of(self.states, scopes.values())
        return orders.choose_for_part(part, lambda: self._best_order)

    @cached_property
    def _tables_with(self) -> list[list[int]]:
        """List the tables that each node is in, which are its own and its children's."""
        tables: list[list[int]] = [[] for _ in self.families]
        for node, family in enumerate(self.families):
            for member in family:
                tables[member].append(node)
        return tables

    @cached_property
    def children_first(self) -> list[int]:
        """List the nodes so that each comes before its parents."""
        waiting = list(map(len, self._tables_with))
        order = [node for node, tables in enumerate(waiting) if tables == 1]
        for node in order:
            for parent in self.families[node][:-1]:
                waiting[parent] -= 1
                if waiting[parent] == 1:
                    order.append(parent)
        return order

    def ancestors(self, nodes: Bools, intervened: list[bool]) -> Bools:
        """Add their ancestors to the nodes that are flagged in (cases, nodes)."""
        # Each node has a Python integer with a bit for each case, so one pass serves them all.
        packed, size = np.packbits(nodes.T.copy(), axis=1).tobytes(), -(-len(nodes) // 8)
        cases = [int.from_bytes(packed[at : at + size]) for at in range(0, len(packed), size)]
        for node in self.children_first:
            if (own := cases[node]) and not intervened[node]:
                for member in self.families[node]:
                    cases[member] |= own
        found = np.frombuffer(b"".join([own.to_bytes(size) for own in cases]), np.uint8)
        return np.unpackbits(found.reshape(-1, size), axis=1, count=len(nodes)).T.view(bool)

    def components(self, free: set[int], kept: bytes, essential: Iterable[int] | None) -> Scopes:
        """Return the kept tables that have free nodes, in the essential tables' components."""
        families, tables_with, scopes = self.families, self._tables_with, {}
        reached = free
        if essential is not None:
            reached = {member for table in essential for member in families[table]} & free
        waiting, unreached = list(reached), free - reached
        for node in waiting:
            for table in tables_with[node]:
                if kept[table] and table not in scopes:
                    scopes[table] = scope = [member for member in families[table] if member in free]
                    if unreached and (fresh := unreached.intersection(scope)):
                        unreached -= fresh
                        waiting += fresh
        return scopes


class EncodedTables(dict[int, Doubles]):
    """The tables of some networks of one graph, by node, with a last axis for the networks."""

    def __init__(self, graph: SharedGraph, networks: range, arithmetic: Arithmetic) -> None:
        self._graph = graph
        entries = graph.probabilities[networks.start : networks.stop].T.astype(np.float64, "C")
        if arithmetic == Arithmetic.LOGS:
            entries = np.log(entries)
        elif arithmetic == Arithmetic.BEST:
            entries = np.rint(np.log2(entries) * SCORE_UNIT)
        self._entries = entries

    def __missing__(self, node: int) -> Doubles:
        graph = self._graph
        entries = self._entries[graph.table_starts[node] : graph.table_starts[node + 1]]
        self[node] = entries.reshape(*map(graph.states.__getitem__, graph.families[node]), -1)
        return self[node]
