"""One graph with its states and names: all of a network that redrawing its tables keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch
from gpubn.model.drawn_tables import redrawn_origin
from gpubn.model.origins import Origin, Redrawn
from gpubn.random.keys import derive_key
from gpubn.support import bits
from gpubn.support.arrays import numbers
from gpubn.support.values import Number
from gpubn.tables.tries import Shape


@dataclass(frozen=True)
class Structure:
    parents: tuple[tuple[int, ...], ...]
    states: tuple[int, ...]
    names: Names

    @cached_property
    def parent_sets(self) -> NDArray[np.uint32]:
        """This is the graph as a batch of one, of shape (1, nodes, words)."""
        nodes = len(self.states)
        children = np.repeat(np.arange(nodes), list(map(len, self.parents)))
        parents = np.fromiter(chain.from_iterable(self.parents), np.int64)
        return bits.sets_from_arcs(1, nodes, children, parents)

    @cached_property
    def entries(self) -> int:
        """Its tables hold this many probabilities."""
        states = np.array([self.states], np.uint8)
        return int(choose_backend("numpy").table_ends(self.parent_sets, states)[0, -1])

    @property
    def table_shapes(self) -> list[Shape]:
        return [
            tuple(self.states[member] for member in (*parents, node))
            for node, parents in enumerate(self.parents)
        ]

    def repeated(self, xp: ModuleType, origin: Origin, ids: range) -> Batch:
        """Make a copy for each id, with no tables yet."""
        first = xp.zeros(len(ids), np.int64)
        parent_sets, states = (
            xp.asarray(self.parent_sets),
            xp.asarray(np.array([self.states], np.uint8)),
        )
        return Batch(origin, self.names, ids, parent_sets[first], states[first])


def origin_of_copies(
    one: Batch,
    law: Mapping[str, Any],
    seed: Number | None,
    nodes: tuple[int, ...] | None = None,
) -> Redrawn:
    """Make the origin of many redraws of one network, whose own id goes into the key."""
    origin = redrawn_origin(one, law, seed, nodes)
    prior = replace(
        origin.prior, fewest_states=int(one.states.min()), most_states=int(one.states.max())
    )
    source = derive_key(origin.source, int(numbers(one.serials())[0]))
    return replace(origin, prior=prior, keyed_by_graph=False, source=source)
