"""Finding the table rows that data selects, for many nodes in one operation.

A *vertex* is network * nodes + node, and *values* are data held as (vertices, rows).
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.analysis.arc_lists import ArcLists
from gpubn.support.arrays import Ints, slices
from gpubn.tables.layout import NetworkArrays, table_starts

Cells = NDArray[np.uint8]

_LINE = 200_000
"""One operation takes this many cells, which hide the cost of a call and fit in the cache.
It is no power of two, as lines that far apart would evict each other."""
_MOST_CELLS = 2**24
_MOST_ENTRIES = 2**22


class Group:
    """A group is a few networks of a batch, with their tables."""

    def __init__(self, networks: NetworkArrays, part: slice) -> None:
        self.part, self.arcs = part, ArcLists(networks.parent_sets[part])
        self.states, self.on_grid = networks.states[part].ravel(), networks.tables.on_grid
        starts = table_starts(
            networks.table_ends[part], networks.tables.offsets[part.start : part.stop + 1]
        )
        self.probabilities = networks.tables.probabilities[starts[0] : starts[-1]]
        self.starts = starts - starts[0]

    def values_of(self, cells: Cells) -> Cells:
        """Turn the group's own cells, (networks or 1, rows, nodes), into (vertices, rows)."""
        each = np.broadcast_to(cells, (self.arcs.count, *cells.shape[1:]))
        return np.ascontiguousarray(each.swapaxes(1, 2)).reshape(self.arcs.size, -1)


def groups(networks: NetworkArrays, rows: int) -> Iterator[tuple[Group, list[slice]]]:
    """Yield groups of networks, each with the stretches of rows to take at a time."""
    count, nodes = networks.states.shape
    line = min(_LINE, _MOST_CELLS // nodes)
    entries_each = len(networks.tables.probabilities) / count
    for part in slices(count, max(rows, 8, entries_each * line / _MOST_ENTRIES), line):
        yield Group(networks, part), slices(rows, 1, line)


class Families:
    """These are a group's vertices in their working order, cut into *steps* of one operation.

    Each parent has a *stride*: how many entries further on the table row is for each of its states.
    Short lists of parents are padded with any vertices, whose strides are 0.
    """

    def __init__(self, group: Group, stages: list[Ints], rows: int, unit: int = 1) -> None:
        """A step stays within one of the `stages`, and has a multiple of `unit` vertices."""
        self.vertices = np.concatenate(stages)
        self.states = group.states.take(self.vertices)
        self._starts = group.starts.take(self.vertices)[:, None]

        lists = group.arcs.parents
        counts, ends = lists.counts.take(self.vertices), lists.starts.take(self.vertices + 1)
        narrow = np.min_scalar_type(np.diff(group.starts).max())
        self._parents = np.empty((counts.max(), len(counts)), np.int64)
        self._strides = np.empty((*self._parents.shape, 1), narrow)
        stride = self.states.astype(narrow)
        for rank, parents in enumerate(self._parents):  # from the last, which varies fastest
            parents[:] = lists.vertices.take(ends - 1 - rank, mode="clip")
            self._strides[rank, :, 0] = stride = stride * (rank < counts)
            stride *= group.states.take(parents)

        stage_ends, size = np.cumsum(list(map(len, stages))), unit * max(1, _LINE // (rows * unit))
        self.steps = [
            slice(at, min(at + size, end))
            for stage, end in zip(stages, stage_ends.tolist(), strict=True)
            for at in range(end - len(stage), end, size)
        ]
        begins = [step.start for step in self.steps]
        self._most_parents = dict(zip(begins, np.maximum.reduceat(counts, begins), strict=True))

    def first_entries(self, values: Cells, step: slice) -> Ints:
        """Return (vertices of the step, rows): where the table row that is selected starts."""
        most = self._most_parents[step.start]
        moves = values.take(self._parents[:most, step], axis=0) * self._strides[:most, step]
        return np.add.reduce(moves, axis=0, dtype=moves.dtype) + self._starts[step]
