"""Dirichlet tables. They mirror kernels/tables.cu.

A row is Gamma draws over their sum. Entry e of a network draws from its own counters:
- alpha = 1: an exponential, from uniform word e;
- alpha > 1: Marsaglia and Tsang's method, a block per attempt;
- alpha < 1: that at alpha + 1, times u^(1 / alpha) for uniform word e. Each u is first divided
  by the row's largest, in integers, so the power neither underflows nor loses its precision.
Rounding the running sums, not the entries, makes each row sum to exactly 1.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn import bits
from gpubn.arrays import numbers, running_totals, slices, spans
from gpubn.backends.numpy import philox
from gpubn.backends.numpy.graphs import Ints, sizes
from gpubn.backends.numpy.philox import Purpose
from gpubn.plan import GRID, Tables

Floats: TypeAlias = NDArray[np.float32]

_TOO_MANY_ROWS = 2**30
_ENTRIES_AT_ONCE = 2**18
_GAMMAS_AT_ONCE = 2**16


def draw_states(tables: Tables, seed: int, networks: range, nodes: int) -> NDArray[np.uint8]:
    fewest, choices = tables.fewest_states, tables.most_states - tables.fewest_states + 1
    if choices == 1:
        return np.full((len(networks), nodes), fewest, np.uint8)
    words = philox.words(seed, numbers(networks), Purpose.STATES, 0, nodes)
    return np.ascontiguousarray((fewest + philox.below(words, choices)).T, np.uint8)


def count_rows(parent_rows: NDArray[np.uint32], states: NDArray[np.uint8]) -> Ints:
    count, nodes = states.shape
    rows = np.ones((count, nodes))
    for part in slices(count, parent_rows[0].size, _ENTRIES_AT_ONCE):
        for radix in np.bincount(states[part].ravel()).nonzero()[0].tolist():
            theirs = parent_rows[part] & bits.pack_sets(np, states[part, None] == radix)
            powers = np.minimum(float(radix) ** np.arange(31), _TOO_MANY_ROWS)
            factors = powers.take(sizes(theirs.reshape(-1, theirs.shape[2])), mode="clip")
            rows[part] = np.minimum(rows[part] * factors.reshape(-1, nodes), _TOO_MANY_ROWS)
    return rows.astype(np.int64)


def draw_tables(
    tables: Tables, seed: int, first: int, states: NDArray[np.uint8], rows: Ints, starts: Ints
) -> Floats:
    probabilities = np.empty(starts[-1], np.float32)
    row_starts = running_totals(np, rows)
    network_starts = starts[:: states.shape[1]]
    widths_possible = 1 + tables.most_states - tables.fewest_states
    stride = _ENTRIES_AT_ONCE * -(-widths_possible // 32) * row_starts[-1] // starts[-1] + 1
    for begin in range(0, row_starts[-1], stride):
        which, counts = _overlaps(row_starts, begin, begin + stride)
        widths = states.ravel()[which].astype(np.int64)
        entry = starts[which.start] + (begin - row_starts[which.start]) * widths[0]
        table_starts = running_totals(np, counts * widths)
        chunk = probabilities[entry : entry + table_starts[-1]]
        drawn: tuple[Any, Any] = _draw_entries(
            tables, seed, first, network_starts, entry, entry + len(chunk)
        )
        # Rows of one width are worked on together, a row to a column.
        present = np.bincount(widths).nonzero()[0].tolist()
        for width in present:
            if len(present) == 1:
                words, gammas = (values.reshape(-1, width).T.copy() for values in drawn)
                for state, line in enumerate(_rows(tables, words, gammas)):
                    chunk[state::width] = line
            else:
                theirs = (widths == width).nonzero()[0]
                at = spans(table_starts[theirs], counts[theirs], width) + np.arange(width)[:, None]
                words, gammas = (values.take(at) if len(values) else values for values in drawn)
                chunk[at] = _rows(tables, words, gammas)
    return probabilities


def _overlaps(starts: Ints, begin: int, end: int) -> tuple[slice, Ints]:
    """Which of the spans between `starts` meet begin .. end, and by how much."""
    low = int(starts.searchsorted(begin, "right")) - 1
    high = min(int(starts.searchsorted(end)), len(starts) - 1)
    return slice(low, high), np.diff(starts[low : high + 1].clip(begin, end))


def _draw_entries(
    tables: Tables, seed: int, first: int, network_starts: Ints, begin: int, end: int
) -> tuple[NDArray[np.uint32], Floats]:
    """The uniform words and the Gamma draws of a run of entries; empty where alpha needs none."""
    which, counts = _overlaps(network_starts, begin, end)
    networks = first + np.arange(which.start, which.stop)
    skipped = np.maximum(begin - network_starts[which], 0)
    words, gammas = np.empty(0, np.uint32), np.empty(0, np.float32)
    if tables.alpha <= 1:
        blocks = (skipped % 4 + counts + 3) // 4
        drawn = philox.blocks(
            seed, np.repeat(networks, blocks), Purpose.UNIFORMS, spans(skipped // 4, blocks)
        )
        # Each network's words begin and end with a block, so some are left over.
        ends = 4 * blocks.cumsum()
        spare = ends - 4 * blocks + skipped % 4 + counts
        used = np.ones(ends[-1], bool)
        used[: skipped[0] % 4] = used[spans(spare, ends - spare)] = False
        words = np.stack(list(drawn), axis=1).ravel()[used]
    if tables.alpha != 1:
        owners, entries = np.repeat(networks, counts), spans(skipped, counts)
        parts = slices(len(entries), 1, _GAMMAS_AT_ONCE)
        gammas = np.concatenate(
            [_scaled_gammas(tables, seed, owners[part], entries[part]) for part in parts]
        )
    return words, gammas


def _uniform(words: NDArray[np.uint32]) -> Floats:
    """Strictly between 0 and 1."""
    uniforms = words.astype(np.float32)
    uniforms += 0.5
    uniforms *= 2**-32
    if uniforms.max() == 1:  # seldom, and quicker to look for than to mend
        uniforms[uniforms == 1] = 1 - 2**-24
    return uniforms


def _scaled_gammas(
    tables: Tables, seed: int, networks: Ints, entries: Ints, attempt: int = 0
) -> Floats:
    d, c = map(np.float32, tables.gamma_constants)
    radius, angle, test = _uniform(
        philox.blocks(seed, networks, Purpose.GAMMAS, entries, attempt)[:3]
    )
    y = c * np.sqrt(-2 * np.log(radius)) * np.cos(np.float32(2 * np.pi) * angle)
    with np.errstate(invalid="ignore", divide="ignore"):  # y <= -1, which fails the test
        rejected = (~(np.log(test) < 3 * d * _log_remainder(y, d))).nonzero()[0]
    gammas: Floats = (1 + y) * (1 + y) * (1 + y)
    if len(rejected):
        gammas[rejected] = _scaled_gammas(
            tables, seed, networks[rejected], entries[rejected], attempt + 1
        )
    return gammas


def _log_remainder(y: Floats, d: np.float32) -> Floats:
    """log(1 + y) less the first three terms of its series. A large d means a tiny y."""
    square = y * y
    if d < 64:
        return np.log1p(y) - y + square * (0.5 - y * (1 / 3))
    series: Any = -1 / 4 + y * (1 / 5 + y * (-1 / 6 + y * (1 / 7 + y * (-1 / 8 + y * (1 / 9)))))
    return square * square * series


def _rows(tables: Tables, words: NDArray[np.uint32], gammas: Floats) -> Floats:
    return _normalise(_weights(tables.alpha, words, gammas), tables.floor)


def _weights(alpha: float, words: NDArray[np.uint32], gammas: Floats) -> Floats:
    if alpha > 1:
        return gammas
    if alpha == 1:
        uniforms = _uniform(words)
        return np.log(uniforms, out=uniforms)  # the sign cancels when a row is normalised
    largest = words.max(axis=0)
    shortfall = (largest - words).astype(np.float32) / (largest.astype(np.float32) + 1)
    with np.errstate(divide="ignore", under="ignore"):
        weights: Floats = gammas * np.exp(np.log1p(-shortfall) * np.float32(1 / alpha))
    return weights


def _normalise(sums: Floats, floor: int) -> Floats:
    width = len(sums)
    if width > 8:
        np.cumsum(sums, axis=0, out=sums)
    else:  # cumsum is slow along many short columns
        for state in range(1, width):
            sums[state] += sums[state - 1]
    spare = np.float32(GRID - width * floor)
    through = sums  # worked on in place: the running sums on the grid, then their differences
    through[:-1] *= spare / sums[-1]
    np.rint(through[:-1], out=through[:-1])
    through[-1] = spare
    np.minimum(through[:-1], through[-1], out=through[:-1])
    for state in range(width - 1, 0, -1):
        through[state] -= through[state - 1]
    through += floor
    through *= 1 / GRID
    return through
