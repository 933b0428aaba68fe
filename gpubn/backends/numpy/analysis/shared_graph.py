"""Neighbouring networks with the same graph and states, which NumPy solves side by side."""

from functools import cached_property

import numpy as np

from gpubn.backends import orders
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.backends.numpy.analysis.family_lists import family_lists
from gpubn.backends.numpy.analysis.witnesses import WitnessSearch
from gpubn.support.arrays import Doubles, Floats
from gpubn.tables.layout import NetworkArrays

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
        # All the questions to a lone network share its encodings, unless those would be large.
        self._kept_encodings: Encodings | None = None
        if len(networks.states) == 1 and len(entries) <= _MOST_ENTRIES_KEPT:
            self._kept_encodings = self.encodings([0])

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

    def encodings(self, networks: list[int]) -> "Encodings":
        """Return the tables of some of the networks, counting from the first."""
        if self._kept_encodings is not None:
            return self._kept_encodings
        own = self.probabilities[networks]
        return Encodings(own, self.states, self.families, self.table_starts)

    @cached_property
    def witnesses(self) -> WitnessSearch:
        """Return the search in the first of the networks."""
        return WitnessSearch(self.lists, self.states, self.probabilities[0], self.table_starts)


class Encodings(dict[tuple[Arithmetic, int], Doubles]):
    """This has each node's table for each arithmetic, with a last axis for the networks.

    It makes them when they are first needed.
    """

    def __init__(
        self, probabilities: Floats, states: list[int], families: list[list[int]], starts: list[int]
    ) -> None:
        self._probabilities, self._layout = probabilities, (states, families, starts)
        self._entries: dict[Arithmetic, Doubles] = {}

    def __missing__(self, wanted: tuple[Arithmetic, int]) -> Doubles:
        (arithmetic, node), (states, families, starts) = wanted, self._layout
        if arithmetic not in self._entries:
            self._entries[arithmetic] = _encoded(self._probabilities, arithmetic)
        entries = self._entries[arithmetic][starts[node] : starts[node + 1]]
        self[wanted] = table = entries.reshape(*map(states.__getitem__, families[node]), -1)
        return table


def _encoded(probabilities: Floats, arithmetic: Arithmetic) -> Doubles:
    entries = probabilities.T.astype(np.float64, "C")
    if arithmetic == Arithmetic.LOGS:
        entries = np.log(entries)
    elif arithmetic == Arithmetic.BEST:
        entries = np.rint(np.log2(entries) * SCORE_UNIT)
    entries.flags.writeable = False  # later questions may read them
    return entries
