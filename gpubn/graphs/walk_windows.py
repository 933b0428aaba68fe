"""Which cells of the table in `gpubn.graphs.walks` are worth keeping.

A whole table grows as n³, but walks keep within about √n of one path. The chance that one strays by
a fixed share of n falls exponentially in n. So what has a chance of 2^-11 in a table of a quarter
of the size has about 2^-44 in this one, and windows are scaled up from there.

Under some limits the path itself grows more slowly than n. A table of an eighth of the size shows
by how much, and the windows are widened to match. The margins beyond that are fitted:
`python -m scripts.calibration windows` measures what is left out. Seeds depend on all of this.
"""

import math
from functools import lru_cache

import numpy as np

from gpubn.graphs.exact import sum_in_order
from gpubn.graphs.walks import NodeLimits, WalkTable, Windows
from gpubn.support.arrays import Doubles

LEFT_OUT = 1e-10
"""The walks that leave the windows may weigh at most this share of all walks."""

_WHOLE_UP_TO = 64
_RARE = 2.0**-11


@lru_cache(maxsize=2)
def walk_table(limits: NodeLimits, nodes: int) -> WalkTable:
    return WalkTable(limits, windows_for(limits, nodes))


def rough_size(limits: NodeLimits, nodes: int) -> tuple[int, int]:
    """Guess, without making any table, its cells and its work: the cells times the kinds."""
    cells = int(whole_windows(limits, nodes).cells.sum())
    if nodes > _WHOLE_UP_TO:
        side = math.isqrt(min(8, 2 + 2 * limits.parents) ** 2 * nodes) + 2 * limits.children
        cells = min(cells, nodes * side**2)
    return cells, cells * limits.count_kinds()


def whole_windows(limits: NodeLimits, nodes: int) -> Windows:
    """Return the windows that hold every walk."""
    placed = np.arange(nodes + 1)
    ends = np.minimum(placed * limits.children, (nodes - placed) * limits.parents)
    ends = np.minimum(ends, limits.most_ends(nodes))
    return Windows(np.zeros_like(ends), ends + 1, (placed < nodes).astype(np.int64), ends + 2)


def windows_for(limits: NodeLimits, nodes: int) -> Windows:
    whole = whole_windows(limits, nodes)
    if nodes <= _WHOLE_UP_TO:
        return whole
    lowest, mean, highest = _scaled_path(limits, -(-nodes // 4), nodes)
    _, rougher_mean, _ = _scaled_path(limits, -(-nodes // 8), nodes)
    # What one doubling of the size does to the mean, the two that are still to come will do too.
    change = (mean + 8) / (rougher_mean + 8)
    drift = (mean + 8) * (change * change - 1)

    # The queue falls steeply once the sources are placed, so its lower edge is the least certain.
    below = 3 + math.sqrt(nodes) * np.array([[0.7], [1.7]])
    above = 2 * limits.children
    first = (lowest + np.minimum(drift, 0) - below).astype(np.int64)
    if (limits.degree, limits.parents) == (2, 1):
        first[:] = 0  # sources grow only as √n, so a smaller table puts the last of them too late
    last = (highest + np.maximum(drift, 0) + above).astype(np.int64)
    return within(whole, Windows(first[0], last[0] + 1, first[1], last[1] + 1))


def within(whole: Windows, windows: Windows) -> Windows:
    """Cut windows down to the cells that walks can come to, keeping at least one in each."""
    top, bottom, left, right = whole
    lowest, highest = (top, top + 1, left, left + 1), (bottom - 1, bottom, right - 1, right)
    return Windows(*np.clip(windows, lowest, highest))


def _scaled_path(limits: NodeLimits, fewer: int, nodes: int) -> Doubles:
    """Scale up, in proportion, the `_path` of walks on fewer nodes."""
    path = _path(limits, fewer)
    before, beyond = np.divmod(np.arange(nodes + 1) * fewer, nodes)
    after = np.minimum(before + 1, fewer)
    return (path[..., before] * (nodes - beyond) + path[..., after] * beyond) / fewer


@lru_cache(maxsize=16)
def _path(limits: NodeLimits, nodes: int) -> Doubles:
    """Find the lowest, mean and highest row and column of usual walks, as (3, 2, nodes + 1)."""
    table, path = WalkTable(limits, windows_for(limits, nodes)), np.zeros((3, 2, nodes + 1))
    corners = table.windows.first_row, table.windows.first_column
    for placed, visits in enumerate(table.visits()):
        for axis, lines in enumerate((visits, visits.T)):
            chances = sum_in_order(lines)
            indices = corners[axis][placed] + np.arange(len(chances))
            usual = indices[chances >= _RARE * chances.max()]
            mean = sum_in_order(chances * indices) / sum_in_order(chances)
            path[:, axis, placed] = usual[0], mean, usual[-1]
    return path
