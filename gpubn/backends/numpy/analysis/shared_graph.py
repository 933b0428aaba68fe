"""Neighbouring networks with the same graph and states, which NumPy solves side by side."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import orders
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.backends.numpy.analysis.family_lists import family_lists
from gpubn.tables.layout import NetworkArrays

Doubles: TypeAlias = NDArray[np.float64]


class SharedGraph:
    """The graph of the networks at some places of a batch."""

    def __init__(self, networks: NetworkArrays, places: range) -> None:
        self.places = places
        self.states: list[int] = networks.states[places[0]].tolist()
        self.lists = family_lists(networks.parent_sets[places[0]].tobytes(), len(self.states))
        self.families = self.lists.families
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


class Encodings(dict[Arithmetic, EncodedTables]):
    """The same tables for each arithmetic, made when they are first needed."""

    def __init__(self, graph: SharedGraph, networks: range) -> None:
        self.graph, self.networks = graph, networks

    def __missing__(self, arithmetic: Arithmetic) -> EncodedTables:
        self[arithmetic] = EncodedTables(self.graph, self.networks, arithmetic)
        return self[arithmetic]
