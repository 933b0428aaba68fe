"""Drawing data from networks, and scoring it. They mirror kernels/analysis/data.cu.

A row of data is drawn by ancestral sampling: each node after its parents, from the table row that
their states select. That row's running sums, scaled to end at 2^40, are its *thresholds*, and the
state is the number of them at or below a uniform 40-bit draw. A state of probability 0 has the same
threshold as the one before it, so no draw falls between them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.backends.numpy.analysis.arc_lists import ArcLists
from gpubn.backends.numpy.common import philox
from gpubn.backends.numpy.common.philox import Purpose
from gpubn.backends.numpy.tables.batches import table_starts
from gpubn.support.arrays import Floats, Ints, aligned_empty, slices, spans
from gpubn.tables.layout import NetworkArrays
from gpubn.tables.prior import GRID

Cells = NDArray[np.uint8]

_LINE = 2**17
"""Networks times rows in one operation."""
_MOST_CELLS = 2**24
_ENTRIES_AT_ONCE = 2**20
_FINE_BITS = 32


class _Group:
    """A few networks, whose values are held as (places, rows)."""

    def __init__(self, networks: NetworkArrays, part: slice) -> None:
        self.arcs = ArcLists(networks.parent_sets[part])
        self.states, self.on_grid = networks.states[part].ravel(), networks.tables.on_grid
        starts = table_starts(
            networks.table_ends[part], networks.tables.offsets[part.start : part.stop + 1]
        )
        self.probabilities = networks.tables.probabilities[starts[0] : starts[-1]]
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


def _tiles(networks: NetworkArrays, rows: int) -> Iterator[tuple[slice, _Group, list[slice]]]:
    count, nodes = networks.states.shape
    line = min(_LINE, _MOST_CELLS // nodes // 16 * 16)
    entries = len(networks.tables.probabilities) / count * line / _MOST_CELLS * 16
    for part in slices(count, max(rows, entries, 16), line):
        yield part, _Group(networks, part), slices(rows, 1, line)


def simulate(networks: NetworkArrays, key: int, serials: Ints, rows: range, fixed: Cells) -> Cells:
    count, nodes = networks.states.shape
    data = aligned_empty(np, (count, len(rows), nodes), np.uint8)
    for part, group, stretches in _tiles(networks, len(rows)):
        sampler = _Sampler(group, key, serials[part], fixed)
        for stretch in stretches:
            by_node = sampler.draw(rows[stretch]).reshape(group.arcs.count, nodes, -1)
            data[part, stretch] = by_node.swapaxes(1, 2)
    return data


def _thresholds(probabilities: Floats, first_entries: Ints, widths: Ints | Cells) -> Ints:
    """(states, table rows). Past a row's own states they stay at 2^40, which no draw reaches."""
    states = np.arange(int(widths.max()))[:, None]
    entries = probabilities.take(first_entries + states, mode="clip") * (states < widths)
    sums = entries.cumsum(axis=0, dtype=np.float64)
    return np.rint(sums * (2.0**40 / sums[-1])).astype(np.int64)


def _coarse_bounds(group: _Group) -> Cells:
    """For each entry, the coarse byte of the largest draw that gives its state or a lower one."""
    probabilities = group.probabilities
    bounds = np.empty(len(probabilities), np.uint8)
    if group.on_grid:
        # Every table row sums to GRID, so one running sum, modulo GRID, serves them all.
        earlier = np.uint32(GRID - 1)
        for part in slices(len(bounds), 1, _ENTRIES_AT_ONCE):
            sums = np.cumsum((probabilities[part] * GRID).astype(np.uint32), dtype=np.uint32)
            sums += earlier
            bounds[part], earlier = sums >> 16, sums[-1]
        return bounds
    for width in np.unique(group.states).tolist():
        tables = np.flatnonzero(group.states == width)
        sizes = group.starts[tables + 1] - group.starts[tables]
        first_entries = spans(group.starts[tables], sizes // width, width)
        for part in slices(len(first_entries), width, _ENTRIES_AT_ONCE):
            thresholds = _thresholds(probabilities, first_entries[part], np.array([width]))
            entries = first_entries[part] + np.arange(width)[:, None]
            bounds[entries] = np.maximum(thresholds - 1, 0) >> _FINE_BITS
    return bounds


class _Sampler:
    """A draw is a coarse byte and then 32 fine bits. The byte alone settles most cells."""

    def __init__(self, group: _Group, key: int, serials: Ints, fixed: Cells) -> None:
        self._group, self._key, self._serials, self._fixed = group, key, serials, fixed
        self._coarse_bounds = _coarse_bounds(group)

    def draw(self, rows: range) -> Cells:
        """(places, rows). Each turn draws one node of every network, in topological order."""
        group = self._group
        values = group.empty_values(len(rows))
        origins = np.arange(group.arcs.count) * group.arcs.nodes
        for nodes in group.arcs.orders().T:
            places = origins + nodes
            entries = group.first_entries(values, places)
            drawn = self._draw_states(nodes, rows, entries, group.states.take(places))
            forced = np.flatnonzero(self._fixed.take(nodes) != MISSING)
            drawn[forced] = self._fixed[nodes[forced], None]
            values[places] = drawn
        return values[:-1]

    def _draw_states(self, nodes: Ints, rows: range, entries: Ints, widths: Cells) -> Cells:
        coarse = self._coarse_draws(nodes, rows)
        drawn, unsure = np.zeros(coarse.shape, np.uint8), np.zeros(coarse.shape, bool)
        for state in range(widths.max() - 1):
            bound = self._coarse_bounds[state:].take(entries, mode="clip")
            bound[widths <= state + 1] = 255
            drawn += (coarse > bound).view(np.uint8)
            unsure |= coarse == bound

        cells = np.flatnonzero(unsure)
        for part in slices(len(cells), int(widths.max()), _ENTRIES_AT_ONCE):
            which, row = np.divmod(cells[part], len(rows))
            quads = (rows.start + row) // 4
            words = philox.blocks(
                self._key, self._serials[which], Purpose.FINE_CELLS, quads, nodes[which]
            )
            fine = words[row % 4, np.arange(len(row))]
            draws = coarse[which, row].astype(np.int64) << _FINE_BITS | fine
            thresholds = _thresholds(self._group.probabilities, entries[which, row], widths[which])
            drawn[which, row] = (thresholds <= draws).sum(axis=0)
        return drawn

    def _coarse_draws(self, nodes: Ints, rows: range) -> Cells:
        """(networks, rows). One block of random words serves sixteen rows."""
        sixteens = np.arange(rows.start // 16, -(-rows.stop // 16))
        words = philox.blocks(
            self._key, self._serials[:, None], Purpose.COARSE_CELLS, sixteens, nodes[:, None]
        )
        return np.stack(list(words), axis=-1).view(np.uint8).reshape(len(nodes), -1)[:, : len(rows)]


def log_prob(networks: NetworkArrays, data: Cells) -> NDArray[np.float64]:
    (count, nodes), rows = networks.states.shape, data.shape[1]
    data, scores = np.broadcast_to(data, (count, rows, nodes)), np.zeros((count, rows))
    for part, group, stretches in _tiles(networks, rows):
        # Logarithms are taken of the entries or of the cells, whichever are fewer.
        few_entries = len(group.probabilities) <= min(group.arcs.size * rows, _MOST_CELLS)
        terms = _log(group.probabilities) if few_entries else group.probabilities
        for stretch in stretches:
            values = group.empty_values(stretch.stop - stretch.start)
            values[:-1] = data[part, stretch].swapaxes(1, 2).reshape(group.arcs.size, -1)
            for places in np.arange(group.arcs.size).reshape(-1, nodes).T:
                chosen = terms.take(group.first_entries(values, places) + values[places])
                scores[part, stretch] += chosen if few_entries else _log(chosen)
    return scores


def _log(probabilities: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(divide="ignore"):  # an impossible row scores -inf
        return np.log(probabilities, dtype=np.float64)
