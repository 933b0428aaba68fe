"""Neighbouring networks with the same graph and states, which NumPy solves side by side."""

from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import orders
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.backends.numpy.analysis.family_lists import family_lists
from gpubn.backends.numpy.analysis.witnesses import WitnessSearch
from gpubn.support.arrays import Floats
from gpubn.tables.layout import NetworkArrays

Doubles: TypeAlias = NDArray[np.float64]

_MOST_ENTRIES_KEPT = 2**19


class SharedGraph:
    """The networks at some places of a batch all have this graph."""

    def __init__(self, networks: NetworkArrays, places: range) -> None:
        self.places = places
        self.states: list[int] = networks.states[places[0]].tolist()
        self.lists = family_lists(networks.parent_sets[places[0]].tobytes(), len(self.states))
        self.families = self.lists.families
        self.table_starts: list[int] = [0, *networks.table_ends[places[0]].tolist()]
        probabilities, offsets = networks.tables.probabilities, networks.tables.offsets
        entries = probabilities[offsets[places.start] : offsets[places.stop]]
        self.probabilities = entries.reshape(len(places), -1)
        self._kept_encodings: Encodings | None = None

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

    def encodings(self, networks: range) -> "Encodings":
        """Return the tables of some of the networks, counting from the first."""
        if self._kept_encodings is not None:
            return self._kept_encodings
        own = self.probabilities[networks.start : networks.stop]
        return Encodings(own, _Layout(self.states, self.families, self.table_starts))

    def keep_encodings(self) -> None:
        """Have all questions share one network's encodings, unless those would be large."""
        if self.probabilities.size <= _MOST_ENTRIES_KEPT:
            self._kept_encodings = self.encodings(range(1))

    @cached_property
    def witnesses(self) -> WitnessSearch:
        """Return the search in the first of the networks."""
        return WitnessSearch(self.lists, self.states, self.probabilities[0], self.table_starts)


class _Layout(NamedTuple):
    states: list[int]
    families: list[list[int]]
    table_starts: list[int]


class EncodedTables(dict[int, Doubles]):
    """These are the tables on one graph, by node, with a last axis for the networks."""

    def __init__(self, probabilities: Floats, layout: _Layout, arithmetic: Arithmetic) -> None:
        entries = probabilities.T.astype(np.float64, "C")
        if arithmetic == Arithmetic.LOGS:
            entries = np.log(entries)
        elif arithmetic == Arithmetic.BEST:
            entries = np.rint(np.log2(entries) * SCORE_UNIT)
        entries.flags.writeable = False  # later questions may read them
        self._entries, self._layout = entries, layout

    def __missing__(self, node: int) -> Doubles:
        states, families, starts = self._layout
        entries = self._entries[starts[node] : starts[node + 1]]
        self[node] = table = entries.reshape(*map(states.__getitem__, families[node]), -1)
        return table


class Encodings(dict[Arithmetic, EncodedTables]):
    """This holds the tables for each arithmetic, and makes them when they are first needed."""

    def __init__(self, probabilities: Floats, layout: _Layout) -> None:
        self._probabilities, self._layout = probabilities, layout

    def __missing__(self, arithmetic: Arithmetic) -> EncodedTables:
        self[arithmetic] = EncodedTables(self._probabilities, self._layout, arithmetic)
        return self[arithmetic]
