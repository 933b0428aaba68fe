"""Exact draws under limits on degree, or on both parents and children: the table behind them.

Kahn's algorithm is run on arcs. Each placed node puts its outgoing arcs, as *loose ends*, in a
queue. The next end in the queue is either passed over into a *pool*, or is the last parent of a new
node. A new node with i parents takes that end and i - 1 from the pool, and adds o ends of its own.
A DAG, with an order for its sources and for each node's children, is exactly one such *walk*. So if
a node weighs C(pool, i - 1) / o!, and s sources weigh 1 / s! together, all DAGs weigh the same.

What can still happen depends only on three numbers: the nodes placed, the loose ends, and those of
them in the queue. The table has the weight of all ways to finish from each such *cell*. Passing
over only shortens the queue, so a row of the table is a running sum of the ways to add a node.

While sources are being placed, the queue is counted as one longer than it is, and the pool as -1.
Passing over that extra end closes the list of sources, so they need no table of their own.

Weights are kept in 32 bits, and each is a little more than the choices that it stands for. A walk
that lands in the surplus fails, and is drawn again. So the chances along any finished walk still
multiply to its true weight over one constant, and the rounding costs no uniformity.

Seeds depend on the table, so only IEEE's four operations and powers of two go into it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gpubn.graphs.space import Space
from gpubn.support.arrays import Doubles, Ints

MOST_CHILDREN = 160
"""Weights are divided by the factorial of this, which is near the most that a double holds."""

_NO_WEIGHT = -(2**20)
"""A row from which no walk finishes has this exponent."""
_SURPLUS = 2.0**-19
"""This is twice the largest share of a weight that keeping only its upper half can lose."""


def as_doubles(weights: NDArray[np.uint32]) -> Doubles:
    """Widen weights, which are the upper halves of doubles, since a float has too little range."""
    return np.left_shift(weights, 32, dtype=np.uint64).view(np.float64)


@dataclass(frozen=True)
class NodeLimits:
    """These are all that a table depends on, besides the number of nodes."""

    degree: int
    parents: int
    children: int
    connected: bool

    @classmethod
    def of(cls, space: Space) -> "NodeLimits":
        """Put the lower limit on parents. If it was on children, the arcs are reversed later."""
        parents, children = sorted((space.max_parents, space.max_children))
        return cls(space.max_degree, parents, children, space.connected)

    @cached_property
    def kinds(self) -> Ints:
        """List the parents and children of each kind of node. Full ones come first, sources last.

        >>> NodeLimits(2, 1, 2, connected=True).kinds.T.tolist()
        [[1, 1], [1, 0], [0, 2], [0, 1]]
        """
        kinds = [
            (parents, degree - parents)
            for degree in range(self.degree, self.connected - 1, -1)
            for parents in range(max(0, degree - self.children), min(degree, self.parents) + 1)
        ]
        return np.array(sorted(kinds, key=lambda kind: kind[0] == 0), np.int64).T

    def count_kinds(self) -> int:
        """Count the kinds without listing them, as there may be millions."""
        children = np.minimum(self.children, self.degree - np.arange(self.parents + 1))
        return int((children + 1).sum()) - self.connected

    @cached_property
    def moves(self) -> Ints:
        """List what a node of each kind adds to the loose ends, and what it adds to the queue."""
        parents, children = self.kinds
        return np.array([children - parents, children - (parents > 0)])

    def most_ends(self, nodes: int) -> int:
        """Bound the ends in a whole walk. It may have more than a DAG, as it may repeat an arc."""
        return nodes * min(self.degree, 2 * self.parents) // 2

    def ordered_picks(self, pools: Ints) -> Doubles:
        """Count, at [parents, pool], the ordered ways to pick a node's other parents."""
        picks = np.maximum(pools + 2 - np.arange(self.parents + 1.0)[:, None], 0)
        picks[0], picks[1] = pools == -1, pools >= 0
        picks[1:] = np.cumprod(picks[1:], axis=0)
        return picks


class Windows(NamedTuple):
    """There is a rectangle of cells for each number of nodes placed. It stops short of its ends."""

    first_row: Ints
    end_row: Ints
    first_column: Ints
    end_column: Ints

    @property
    def rows(self) -> Ints:
        return self.end_row - self.first_row

    @property
    def cells(self) -> Ints:
        return self.rows * (self.end_column - self.first_column)

    def bordered(self, limits: NodeLimits) -> "Windows":
        """Widen these windows to every cell that a walk inside them may look at."""
        (up, left), (down, right) = limits.moves.min(axis=1), limits.moves.max(axis=1)
        before = Windows(*(np.append(edge[0], edge[:-1]) for edge in self))
        return Windows(
            np.minimum(self.first_row, before.first_row + up),
            np.maximum(self.end_row, before.end_row + down),
            np.minimum(self.first_column - 1, before.first_column + left),
            np.maximum(self.end_column, before.end_column + right),
        )


class WalkTable:
    """In this table a row is a number of loose ends, and a column is a length of the queue.

    With u nodes placed, a cell's weight is `weights[origins[u] + row * widths[u] + column]`, or 0
    outside the window. Weights span more than a double can, so each row has a scale of its own. In
    that scale, placing a node of kind k weighs as much as the cell that it leads to, times
    `factors[k, factor_origins[u] + row]`, times its `ordered_picks`.
    """

    def __init__(self, limits: NodeLimits, windows: Windows) -> None:
        self.limits, self.windows, self.nodes = limits, windows, len(windows.first_row) - 1
        self._stored = stored = windows.bordered(limits)
        self._starts = np.append(0, stored.cells.cumsum())
        self.widths = stored.end_column - stored.first_column
        self.origins = self._starts[:-1] - stored.first_row * self.widths - stored.first_column
        self.factor_origins = windows.rows.cumsum() - windows.end_row
        self.weights = np.zeros(self._starts[-1], np.uint32)
        self.factors = np.zeros((limits.kinds.shape[1], windows.rows.sum()))

        self._keep(self.nodes, np.ones((1, 2)))
        exponents = np.zeros(1, np.int64)
        for placed in reversed(range(self.nodes)):
            exponents = self._fill(placed, exponents)

    @cached_property
    def picks_by_kind(self) -> Doubles:
        """Return the `ordered_picks` of each kind, for every pool from -1 on."""
        pools = np.arange(-1, self.limits.most_ends(self.nodes) + 1)
        return self.limits.ordered_picks(pools)[self.limits.kinds[0]]

    def _slab(self, placed: int) -> NDArray[np.uint32]:
        """Return all the stored cells with so many nodes placed."""
        cells = self.weights[self._starts[placed] : self._starts[placed + 1]]
        return cells.reshape(-1, self.widths[placed])

    def _keep(self, placed: int, window: Doubles) -> None:
        self._inside(self._slab(placed), placed)[...] = window.view(np.uint64) >> 32

    def _inside(self, slab: NDArray[Any], placed: int, kind: int | None = None) -> NDArray[Any]:
        """Cut the window out of its slab. With a kind, cut where that leads out of the next."""
        down, right = (0, 0) if kind is None else self.limits.moves[:, kind]
        top, bottom, left, end = (edge[placed] for edge in self.windows)
        stored = placed + (kind is not None)
        down -= self._stored.first_row[stored]
        right -= self._stored.first_column[stored]
        return slab[top + down : bottom + down, left + right : end + right]

    def _row_factors(self, placed: int) -> Doubles:
        rows = self.windows.first_row[placed], self.windows.end_row[placed]
        return self.factors[:, slice(*(self.factor_origins[placed] + rows))]

    def _placings(self, placed: int) -> Iterator[tuple[Doubles, list[int]]]:
        """Yield, for each number of parents, its `ordered_picks` over the window, and its kinds."""
        top, bottom, left, end = (edge[placed] for edge in self.windows)
        picks = self.limits.ordered_picks(np.arange(bottom - 1 - left, top - end, -1))
        by_cell = sliding_window_view(picks, end - left, axis=1)[:, ::-1]
        for parents in np.flatnonzero(picks.any(axis=1)):
            yield by_cell[parents], np.flatnonzero(self.limits.kinds[0] == parents).tolist()

    def _fill(self, placed: int, later_exponents: Ints) -> Ints:
        """Work out one window from the next, and return the exponents of its rows' scales."""
        windows, (parents, children) = self.windows, self.limits.kinds
        rows = np.arange(windows.first_row[placed], windows.end_row[placed])
        later_rows = rows + self.limits.moves[0, :, None] - windows.first_row[placed + 1]
        bordered = np.concatenate([[_NO_WEIGHT], later_exponents, [_NO_WEIGHT]])
        reached = bordered.take(later_rows + 1, mode="clip")
        exponents = reached.max(axis=0)
        # Each further source divides by its number, which comes to s! for them all.
        orders = [
            math.factorial(o) * (math.factorial(i - 1) if i else placed + 1)
            for i, o in zip(parents.tolist(), children.tolist(), strict=True)
        ]
        factors = self._row_factors(placed)
        factors[...] = np.ldexp(1 / np.array(orders, float)[:, None], reached - exponents)

        later = as_doubles(self._slab(placed + 1))
        placing, ways, term = np.zeros((3, *self._inside(later, placed, 0).shape))
        for picks, kinds in self._placings(placed):
            np.multiply(self._inside(later, placed, kinds[0]), factors[kinds[0], :, None], out=ways)
            for kind in kinds[1:]:
                ways += np.multiply(self._inside(later, placed, kind), factors[kind, :, None], term)
            ways *= picks
            placing += ways
        placing += np.multiply(np.cumsum(placing, axis=1, out=term), _SURPLUS, out=term)
        np.cumsum(placing, axis=1, out=placing)

        # Scaling by a power of two is exact.
        _, growth = np.frexp(placing[:, -1])
        scales = np.ldexp(1.0, -np.maximum(growth, -1000)) * (placing[:, -1] > 0)
        self._keep(placed, np.multiply(placing, scales[:, None], out=placing))
        factors *= scales
        return np.where(scales > 0, exponents + np.maximum(growth, -1000), _NO_WEIGHT)

    def visits(self) -> Iterator[Doubles]:
        """Yield the chance that a walk comes to each cell, for every window but the last."""
        arrivals = 1 / as_doubles(self._slab(0)).clip(0.5)  # the start has a row to itself
        for placed in range(self.nodes):
            weights = as_doubles(self._inside(self._slab(placed), placed))
            beginnings = np.cumsum(self._inside(arrivals, placed)[:, ::-1], axis=1)[:, ::-1]
            beginnings[weights == 0] = 0
            yield beginnings * weights
            arrivals = np.zeros(self._slab(placed + 1).shape)
            factors = self._row_factors(placed)
            for picks, kinds in self._placings(placed):
                picked = beginnings * picks
                for kind in kinds:
                    self._inside(arrivals, placed, kind)[...] += picked * factors[kind, :, None]
