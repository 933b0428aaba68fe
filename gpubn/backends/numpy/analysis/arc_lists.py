"""A batch of finished graphs as lists of arcs. A *vertex* is graph * nodes + node.

The batch is treated as one large graph on all the vertices. Work that must follow the arcs then
goes a *level* at a time, and one NumPy call serves that level of every graph.

>>> fork = ArcLists(np.array([[[0b000], [0b001], [0b001]]], np.uint32))  # 1 ← 0 → 2
>>> fork.tails, fork.heads, fork.levels
(array([0, 0]), array([1, 2]), [array([0]), array([1, 2])])
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.support import bits
from gpubn.support.arrays import Ints, running_totals, slices, spans
from gpubn.support.bits import NodeSets

VALUES_AT_ONCE = 2**22
"""This bounds what is gathered for arcs, as a set for each would be cubic in the nodes."""

_LONG = 2**11
"""A list that gathers this many values repays NumPy calls of its own."""


class Lists(NamedTuple):
    """Each vertex has a list of vertices, and the lists lie end to end."""

    counts: Ints
    starts: Ints
    vertices: Ints

    @classmethod
    def of(cls, owners: Ints, vertices: Ints, size: int) -> "Lists":
        """Make the lists from `vertices`, which must be grouped by `owners`, in order."""
        counts = np.bincount(owners, minlength=size)
        return cls(counts, running_totals(np, counts), vertices)

    def of_owner(self, owner: int) -> Ints:
        return self.vertices[self.starts[owner] : self.starts[owner + 1]]

    def are_long(self, values: NDArray[Any]) -> bool:
        """Say whether a loop over the owners is the quicker way to gather these values."""
        return len(self.vertices) * values[0].size >= _LONG * len(self.counts)

    def reduce(
        self, operation: np.ufunc, values: NDArray[Any], owners: Ints
    ) -> tuple[Ints, NDArray[Any]]:
        """Return the `owners` whose lists are not empty, and their listed values combined."""
        owners = owners[self.counts.take(owners) > 0]
        combined = np.empty((len(owners), *values.shape[1:]), values.dtype)
        if self.are_long(values):
            for at, owner in enumerate(owners):
                combined[at] = operation.reduce(values.take(self.of_owner(owner), axis=0))
            return owners, combined
        longest = self.counts.take(owners).max(initial=0)
        for part in slices(len(owners), longest * values[0].size, VALUES_AT_ONCE):
            counts = self.counts.take(owners[part])
            listed = self.vertices.take(spans(self.starts.take(owners[part]), counts))
            combined[part] = operation.reduceat(
                values.take(listed, axis=0), counts.cumsum() - counts
            )
        return owners, combined


class ArcLists:
    def __init__(self, parent_sets: NodeSets) -> None:
        self.count, self.nodes, words = parent_sets.shape
        self.size = self.count * self.nodes
        self.sets = parent_sets.reshape(self.size, words)
        """Each vertex has its parent set here."""
        self.heads, self.tail_nodes = bits.arcs_of(parent_sets)
        self.tails = self.heads // self.nodes * self.nodes + self.tail_nodes
        self.parents = Lists.of(self.heads, self.tails, self.size)

    @cached_property
    def children(self) -> Lists:
        # NumPy sorts numbers of up to 16 bits by their digits, which is much quicker.
        by_tail = self.tails.astype(np.min_scalar_type(self.size)).argsort(kind="stable")
        return Lists.of(self.tails, self.heads.take(by_tail), self.size)

    @cached_property
    def selves(self) -> NodeSets:
        """Return each vertex's set of just itself."""
        return np.tile(bits.singles(self.nodes), (self.count, 1))

    @cached_property
    def levels(self) -> list[Ints]:
        """Group the vertices by their longest path, longest first, unless they lead to a cycle."""
        # Kahn's algorithm, from the sinks up: a vertex waits until all its children have a level.
        waiting = np.bincount(self.tails, minlength=self.size)
        levels, level, latest = [], np.flatnonzero(waiting == 0), np.empty(self.size, np.int64)
        while len(level):
            levels.append(level)
            above = self.tails.take(
                spans(self.parents.starts.take(level), self.parents.counts.take(level))
            )
            np.subtract.at(waiting, above, 1)
            freed = above[waiting.take(above) == 0]
            # A vertex is listed once for each child that freed it. Keep the last, without sorting.
            latest[freed] = turn = np.arange(len(freed))
            level = freed[latest.take(freed) == turn]
        return levels[::-1]

    @cached_property
    def heights(self) -> Ints:
        """Return (graphs, nodes): the longest path from each node, or -1 if it is in no level."""
        heights = np.full(self.size, -1)
        for height, level in enumerate(reversed(self.levels)):
            heights[level] = height
        return heights.reshape(self.count, self.nodes)
