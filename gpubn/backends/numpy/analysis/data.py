"""Drawing data from networks, and scoring it. They mirror kernels/analysis/data.cu."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import FREE, Tabled
from gpubn.backends.numpy.analysis.arc_lists import ArcLists
from gpubn.backends.numpy.common import philox
from gpubn.backends.numpy.common.philox import Purpose
from gpubn.backends.numpy.tables.batches import table_starts
from gpubn.runs.plan import GRID
from gpubn.support.arrays import Ints, aligned_empty, slices

Cells = NDArray[np.uint8]

_LINE = 2**17
"""Networks times rows in one operation."""
_MOST_CELLS = 2**24


class _Group:
    """A few networks, whose values are held as (places, rows)."""

    def __init__(self, networks: Tabled, part: slice) -> None:
        self.arcs = ArcLists(networks.parent_rows[part])
        self.ids, self.states = networks.ids[part], networks.states[part].ravel()
        starts = table_starts(
            networks.table_ends[part], networks.offsets[part.start : part.stop + 1]
        )
        self.probabilities = networks.probabilities[starts[0] : starts[-1]]
        self.starts = starts - starts[0]

    def first_entries(self, values: Cells, places: Ints) -> Ints:
        """Where the row starts that each place's parents select."""
        parents = self.arcs.parents
        counts, starts = parents.counts.take(places), parents.starts.take(places)
        dtype = np.min_scalar_type((self.starts.take(places + 1) - self.starts.take(places)).max())
        index = np.zeros((len(places), values.shape[1]), dtype)
        most = counts.max()
        for turn in range(most):  # short lists start late, from a line of zeros
            rank = turn + counts - most
            parent = np.where(rank >= 0, parents.places.take(starts + rank, mode="clip"), -1)
            index *= self.states.take(parent).astype(dtype)[:, None]
            index += values.take(parent, axis=0)
        index *= self.states.take(places).astype(dtype)[:, None]
        return index + self.starts.take(places)[:, None]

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
    data = aligned_empty(np, (count, len(rows), nodes), np.uint8)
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
        # For each entry, the largest draw that gives its state or a lower one. Every row sums to
        # GRID, so one running sum serves them all.
        sums = np.cumsum((group.probabilities * GRID).astype(np.uint32), dtype=np.uint32)
        self._bounds = sums - 1 & GRID - 1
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
            entries = group.first_entries(values, places)
            last_states = group.states.take(places) - 1
            words = philox.blocks(
                self._seed, group.ids[:, None], Purpose.COARSE_CELLS, sixteens, nodes[:, None]
            )
            coarse = (
                np.stack(list(words), axis=-1)
                .view(np.uint8)
                .reshape(len(nodes), -1)[:, : len(rows)]
            )
            drawn, unsure = np.zeros(coarse.shape, np.uint8), np.zeros(coarse.shape, bool)
            for state in range(last_states.max()):
                bound = self._coarse_bounds[state:].take(entries, mode="clip")
                bound[last_states <= state] = 255
                drawn += (coarse > bound).view(np.uint8)
                unsure |= coarse == bound

            which, row = np.divmod(np.flatnonzero(unsure), len(rows))
            if len(which):
                quads = (rows.start + row) // 4
                fine = philox.blocks(
                    self._seed, group.ids[which], Purpose.FINE_CELLS, quads, nodes[which]
                )
                draws = (
                    coarse[which, row].astype(np.uint32) << 16
                    | fine[row % 4, np.arange(len(row))] >> 16
                )
                states = np.minimum(np.arange(last_states.max())[:, None], last_states[which])
                drawn[which, row] = (draws > self._bounds.take(entries[which, row] + states)).sum(
                    axis=0
                )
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
                scores[part, stretch] += logs.take(
                    group.first_entries(values, places) + values[places]
                )
    return scores
