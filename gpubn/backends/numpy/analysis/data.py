"""Drawing data from networks, checking it and scoring it, as in kernels/analysis/.

A row of data is drawn by ancestral sampling: each node after its parents, from the table row that
their states select. That row's running sums, scaled to end at 2^40, are its *thresholds*, and the
state is the number of them at or below a uniform 40-bit draw. A state of probability 0 has the same
threshold as the one before it, so no draw falls between them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING, CellFindings
from gpubn.backends.cell_draws import COARSE_BITS, FINE_BITS, CellDraws
from gpubn.backends.numpy.analysis.families import Cells, Families, Group, groups
from gpubn.support.arrays import Floats, Ints, aligned_empty, share_of, slices
from gpubn.tables.layout import NetworkArrays
from gpubn.tables.prior import GRID

_ENTRIES_AT_ONCE = 2**18
_MOST_LOGARITHMS = 2**24
_NEVER = 2**COARSE_BITS
"""No coarse draw reaches this bound."""


def simulate(
    networks: NetworkArrays, key: int, serials: Ints, rows: range, forced: Cells | None
) -> Cells:
    count, nodes = networks.states.shape
    data = aligned_empty(np, (count, len(rows), nodes), np.uint8)
    for group, stretches in groups(networks, len(rows)):
        sampler = _Sampler(group, len(rows), stretches[0].stop)
        for stretch in stretches:
            own = None if forced is None else share_of(forced, group.part, stretch)
            draws = CellDraws(key, serials[group.part], nodes, rows[stretch], own)
            values = sampler.draw(draws, None if own is None else group.values_of(own))
            data[group.part, stretch] = values.reshape(group.arcs.count, nodes, -1).swapaxes(1, 2)
    return data


def _thresholds(probabilities: Floats, first_entries: Ints, widths: Ints | Cells) -> Ints:
    """Return (states, table rows). Past a row's states they stay at 2^40, which no draw reaches."""
    states = np.arange(int(widths.max()))[:, None]
    entries = probabilities.take(first_entries + states, mode="clip") * (states < widths)
    sums = entries.cumsum(axis=0, dtype=np.float64)
    return np.rint(sums * (2.0 ** (COARSE_BITS + FINE_BITS) / sums[-1])).astype(np.int64)


def _coarse_bounds(group: Group) -> NDArray[np.uint16]:
    """Return the coarse bits of the largest draw that gives each entry's state or a lower one."""
    probabilities = group.probabilities
    bounds = np.empty(len(probabilities), np.uint16)
    if group.on_grid and probabilities.min() > 0:
        # Every table row sums to GRID, so one running sum, modulo GRID, serves them all. It could
        # not tell a zero that starts a table row from one that ends the row before.
        earlier = np.uint32(GRID - 1)
        for part in slices(len(bounds), 1, _ENTRIES_AT_ONCE):
            sums = np.cumsum((probabilities[part] * GRID).astype(np.uint32), dtype=np.uint32)
            sums += earlier
            bounds[part], earlier = (sums & GRID - 1) // (GRID >> COARSE_BITS), sums[-1]
        return bounds
    for width in np.unique(group.states).tolist():
        tables = np.flatnonzero(group.states == width)
        table_ends = group.starts[tables + 1]
        rows_so_far = ((table_ends - group.starts[tables]) // width).cumsum()
        for part in slices(rows_so_far[-1], width, _ENTRIES_AT_ONCE):
            table_rows = np.arange(part.start, part.stop)
            owners = rows_so_far.searchsorted(table_rows, side="right")
            first_entries = table_ends[owners] - (rows_so_far[owners] - table_rows) * width
            thresholds = _thresholds(probabilities, first_entries, np.array([width]))
            entries = first_entries + np.arange(width)[:, None]
            bounds[entries] = np.maximum(thresholds - 1, 0) >> FINE_BITS
    return bounds


class _Sampler:
    """This draws one level of the graphs at a time. Coarse bits settle nearly every cell."""

    def __init__(self, group: Group, rows: int, rows_at_once: int) -> None:
        self._probabilities, self._most_states = group.probabilities, int(group.states.max())
        self._families = Families(group, group.arcs.levels, rows_at_once)
        # Bounds repay their making only if the cells would read a fair share of the entries.
        read = int(group.states.sum()) * rows
        self._bounds = _coarse_bounds(group) if 8 * read > len(group.probabilities) else None

    def draw(self, draws: CellDraws, forced: Cells | None) -> Cells:
        """Return the states as (vertices, rows). `forced` is (vertices, rows or 1)."""
        families = self._families
        coarse = draws.coarse(families.vertices)
        values = np.empty(coarse.shape, np.uint8)
        for step in families.steps:
            vertices, widths = families.vertices[step], families.states[step]
            entries = families.first_entries(values, step)
            drawn, unsure = self._by_bounds(coarse[step], entries, widths)
            for part in slices(len(unsure), self._most_states, _ENTRIES_AT_ONCE):
                which, row = cells = np.divmod(unsure[part], coarse.shape[1])
                whole = draws.whole(coarse[step][cells], vertices[which], row)
                thresholds = _thresholds(self._probabilities, entries[cells], widths[which])
                drawn[cells] = (thresholds <= whole).sum(axis=0)
            if forced is not None and (is_forced := forced[vertices] != MISSING).any():
                np.copyto(drawn, forced[vertices], where=is_forced)
            values[vertices] = drawn
        return values

    def _by_bounds(
        self, coarse: NDArray[np.uint16], entries: Ints, widths: Cells
    ) -> tuple[Cells, Ints]:
        """Return the states that the coarse bits give, and the cells that those leave open."""
        if self._bounds is None:
            return np.empty(coarse.shape, np.uint8), np.arange(coarse.size)
        bound = self._bounds.take(entries)
        drawn, unsure = (coarse > bound).view(np.uint8), coarse == bound
        for state in range(1, widths.max() - 1):
            bound = self._bounds[state:].take(entries, mode="clip")
            bound[widths <= state + 1] = _NEVER
            drawn += (coarse > bound).view(np.uint8)
            unsure |= coarse == bound
        return drawn, unsure.ravel().nonzero()[0]


def log_prob(networks: NetworkArrays, data: Cells, forced: Cells | None) -> NDArray[np.float64]:
    (count, nodes), rows = networks.states.shape, data.shape[1]
    scores = np.zeros((count, rows))
    for group, stretches in groups(networks, rows):
        # Logarithms are taken of the entries or of the cells, whichever are fewer.
        few_entries = len(group.probabilities) <= min(group.arcs.size * rows, _MOST_LOGARITHMS)
        lookup = _log(group.probabilities) if few_entries else group.probabilities
        by_node = np.arange(group.arcs.size).reshape(-1, nodes).T.ravel()
        families = Families(group, [by_node], stretches[0].stop, unit=group.arcs.count)
        for stretch in stretches:
            values = group.values_of(share_of(data, group.part, stretch))
            own = None if forced is None else share_of(forced, group.part, stretch)
            held = None if own is None else group.values_of(own)
            totals = scores[group.part, stretch]
            for step in families.steps:
                vertices = by_node[step]
                chosen = lookup.take(families.first_entries(values, step) + values[vertices])
                terms = chosen if few_entries else _log(chosen)
                if held is not None:
                    is_forced = held[vertices] != MISSING
                    contradicted = is_forced & (held[vertices] != values[vertices])
                    np.copyto(terms, 0, where=is_forced)
                    np.copyto(terms, -np.inf, where=contradicted)
                for of_node in terms.reshape(-1, *totals.shape):  # in turn, however steps are cut
                    totals += of_node
    return scores


def _log(probabilities: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(divide="ignore"):  # an impossible row scores -inf
        return np.log(probabilities, dtype=np.float64)


def check_cells(cells: Cells, limits: Cells) -> CellFindings:
    wrong = cells + np.uint8(1) > limits[:, None]  # MISSING + 1 wraps round to 0
    return CellFindings(any_missing=cells.max() == MISSING, any_wrong=bool(wrong.any()))
