"""Drawing data from networks, and scoring it. They mirror kernels/data.cu."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.arrays import numbers, running_totals, slices
from gpubn.backends.base import Tabled
from gpubn.backends.numpy import philox
from gpubn.backends.numpy.arc_lists import ArcLists
from gpubn.backends.numpy.graphs import Ints
from gpubn.backends.numpy.philox import Purpose
from gpubn.plan import GRID

Cells = NDArray[np.uint8]

FREE = 255
_LINE = 2**17
"""Networks times rows in one operation."""
_MOST_CELLS = 2**24


class _Group:
    """A few networks, whose values are held as (places, rows)."""

    def __init__(self, networks: Tabled, part: slice) -> None:
        self.arcs = ArcLists(networks.parent_rows[part])
        nodes = self.arcs.nodes
        self.ids, self.states = numbers(networks.ids[part]), networks.states[part].ravel()
        starts = networks.table_starts[part.start * nodes : part.stop * nodes + 1]
        self.probabilities = networks.probabilities[starts[0] : starts[-1]]
        self.starts = starts - starts[0]
        self.table_rows = np.diff(starts) // self.states

    def rows_in_tables(self, values: Cells, places: Ints) -> NDArray[Any]:
        """Which row of its table each place is at, given its parents' values."""
        parents = self.arcs.parents
        counts, starts = parents.counts.take(places), parents.starts.take(places)
        dtype = np.min_scalar_type(self.table_rows.take(places).max())
        index = np.zeros((len(places), values.shape[1]), dtype)
        most = counts.max()
        for turn in range(most):  # short lists start late, from a line of zeros
            rank = turn + counts - most
            parent = np.where(rank >= 0, parents.places.take(starts + rank, mode="clip"), -1)
            index *= self.states.take(parent).astype(dtype)[:, None]
            index += values.take(parent, axis=0)
        return index

    def empty_values(self, rows: int) -> Cells:
        return np.zeros((self.arcs.size + 1, rows), np.uint8)


def _tiles(networks: Tabled, rows: int) -> Iterator[tuple[slice, _Group, list[slice]]]:
    count, nodes = networks.states.shape
    line = min(_LINE, _MOST_CELLS // nodes // 16 * 16)
    entries = len(networks.probabilities) / count * line / _MOST_CELLS * 16
    for part in slices(count, max(rows, entries, 16), line):
        yield part, _Group(networks, part), slices(rows, 1, line)


def simulate(networks: Tabled, seed: int, rows: range, fixed: Cells) -> Cells:
    count, nodes = networks.states.shape
    data = np.empty((count, len(rows), nodes), np.uint8)
    for part, group, stretches in _tiles(networks, len(rows)):
        sampler = _Sampler(group, seed, fixed)
        for stretch in stretches:
            data[part, stretch] = (
                sampler.draw(rows[stretch]).reshape(len(group.ids), nodes, -1).swapaxes(1, 2)
            )
    return data


class _Sampler:
    def __init__(self, group: _Group, seed: int, fixed: Cells) -> None:
        self._group, self._seed, self._fixed = group, seed, fixed
        self._row_starts = running_totals(np, group.table_rows)
        # [s, row]: the largest draw that gives state s or less.
        widths = np.repeat(group.states, group.table_rows).astype(np.int64)
        entries = widths.cumsum() - widths
        self._bounds = np.empty((widths.max() - 1, len(widths)), np.uint32)
        total = np.zeros(len(widths), np.float32)
        for state, bound in enumerate(self._bounds):
            total += group.probabilities.take(entries + state, mode="clip") * (state < widths)
            bound[:] = total * GRID - 1
        self._coarse_bounds = (self._bounds >> 16).astype(np.uint8)

    def draw(self, rows: range) -> Cells:
        """A cell's 24-bit draw is a coarse byte, then 16 fine bits that are seldom needed."""
        group = self._group
        values, origins = (
            group.empty_values(len(rows)),
            np.arange(len(group.ids)) * group.arcs.nodes,
        )
        sixteens = np.arange(rows.start // 16, -(-rows.stop // 16))
        for nodes in group.arcs.orders().T:
            places = origins + nodes
            table_rows = (
                group.rows_in_tables(values, places) + self._row_starts.take(places)[:, None]
            )
            words = philox.blocks(
                self._seed, group.ids[:, None], Purpose.COARSE_CELLS, sixteens, nodes[:, None]
            )
            coarse = (
                np.stack(list(words), axis=-1)
                .view(np.uint8)
                .reshape(len(nodes), -1)[:, : len(rows)]
            )
            drawn, unsure = np.zeros(coarse.shape, np.uint8), np.zeros(coarse.shape, bool)
            for bounds in self._coarse_bounds[: group.states.take(places).max() - 1]:
                bound = bounds.take(table_rows, mode="clip")
                drawn += (coarse > bound).view(np.uint8)
                unsure |= coarse == bound

            which, row = np.divmod(np.flatnonzero(unsure), len(rows))
            if len(which):
                fine = philox.blocks(
                    self._seed,
                    group.ids[which],
                    Purpose.FINE_CELLS,
                    (rows.start + row) // 4,
                    nodes[which],
                )
                draws = (
                    coarse[which, row].astype(np.uint32) << 16
                    | fine[row % 4, np.arange(len(row))] >> 16
                )
                drawn[which, row] = (draws > self._bounds[:, table_rows[which, row]]).sum(axis=0)
            forced = np.flatnonzero(self._fixed.take(nodes) != FREE)
            drawn[forced] = self._fixed[nodes[forced], None]
            values[places] = drawn
        return values[:-1]


def log_prob(networks: Tabled, data: Cells) -> NDArray[np.float64]:
    (count, nodes), rows = networks.states.shape, data.shape[1]
    data, scores = np.broadcast_to(data, (count, rows, nodes)), np.zeros((count, rows))
    for part, group, stretches in _tiles(networks, rows):
        logs = np.log(group.probabilities, dtype=np.float64)
        for stretch in stretches:
            values = group.empty_values(stretch.stop - stretch.start)
            values[:-1] = data[part, stretch].swapaxes(1, 2).reshape(group.arcs.size, -1)
            for places in np.arange(group.arcs.size).reshape(-1, nodes).T:
                entries = group.rows_in_tables(values, places) * group.states[places, None].astype(
                    np.int64
                )
                scores[part, stretch] += logs.take(
                    entries + values[places] + group.starts[places, None]
                )
    return scores
