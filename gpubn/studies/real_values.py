"""A statistic that may take any real value, summarised in bounded memory.

Its mean, deviation and extremes are exact. So is its histogram, until there are too many distinct
values. Then they are rounded down to multiples of the smallest power of two that leaves few enough.
That power depends only on the values, so it is the same however they were batched.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Ints

_MOST_BINS = 4096


@dataclass(frozen=True)
class RealValues:
    total: int = 0
    mean: float = 0
    spread: float = 0
    """This is the root of the mean squared distance from the mean."""
    lowest: float = math.inf
    highest: float = -math.inf
    values: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    bin_width: float = 0
    """This is 0 while the values are exact."""

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> "RealValues":
        scale = float(abs(values).max()) or 1  # sums and squares of huge values would overflow
        mean, spread = float((values / scale).mean()), float((values / scale).std())
        bins = _binned(*np.unique(values, return_counts=True), width=0)
        lowest, highest = float(values.min()), float(values.max())
        return cls(len(values), mean * scale, spread * scale, lowest, highest, *bins)

    def __add__(self, other: "RealValues") -> "RealValues":
        total = self.total + other.total
        ours, theirs, gap = self.total / total, other.total / total, other.mean - self.mean
        spreads = (
            self.spread * ours**0.5,
            other.spread * theirs**0.5,
            gap * (ours * theirs) ** 0.5,
        )
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        bins = _binned(values, counts, max(self.bin_width, other.bin_width))
        lowest, highest = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return RealValues(
            total, self.mean + gap * theirs, math.hypot(*spreads), lowest, highest, *bins
        )

    @property
    def deviation(self) -> float:
        """This is the sample's standard deviation."""
        return self.spread * math.sqrt(self.total / max(1, self.total - 1))


def _binned(
    values: NDArray[np.float64], counts: Ints, width: float
) -> tuple[NDArray[np.float64], Ints, float]:
    order = values.argsort(kind="stable")
    values, counts = values[order], counts[order]
    while True:
        values = values - values % width if width else values
        firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        values, counts = values[firsts], np.add.reduceat(counts, firsts)
        if len(values) <= _MOST_BINS:
            return values, counts, width
        # Bins narrower than the gaps between that many of the values cannot be few enough.
        least = np.sort(np.diff(values))[-_MOST_BINS]
        width = max(2 * width, 2.0 ** math.floor(math.log2(least)))
