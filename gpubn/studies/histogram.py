"""Histograms of whole numbers: all that a study keeps of its graphs."""

from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.support.arrays import Array, slices, to_host

_VALUES_AT_ONCE = 2**25
_MOST_BINS = 2**20


@dataclass(frozen=True)
class Histogram:
    """A histogram has distinct values in ascending order, and counts that may be weights."""

    values: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: NDArray[Any] = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def of(cls, xp: ModuleType, values: Array) -> "Histogram":
        """Count some values, on the device that holds them."""
        total, backend = cls(), choose_backend("numpy" if xp is np else "cuda")
        for part in slices(len(values), 1, _VALUES_AT_ONCE):
            some = xp.ascontiguousarray(values[part])  # or CuPy reduces it slowly
            lowest, highest = int(some.min()), int(some.max())
            if highest - lowest < _MOST_BINS:
                counts = to_host(backend.count_values(some, lowest, highest - lowest + 1))
                total += cls(lowest + np.flatnonzero(counts), counts[counts > 0])
            else:
                total += cls(*np.unique(to_host(some), return_counts=True))
        return total

    @classmethod
    def weighted(cls, values: NDArray[np.int64], weights: NDArray[Any]) -> "Histogram":
        distinct, bins = np.unique(values, return_inverse=True)
        counts = np.zeros(len(distinct), weights.dtype)
        np.add.at(counts, bins, weights)
        return cls(distinct, counts)

    def __add__(self, other: "Histogram") -> "Histogram":
        return self.weighted(
            np.append(self.values, other.values), np.append(self.counts, other.counts)
        )

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def lowest(self) -> int:
        return int(self.values[0])

    @property
    def highest(self) -> int:
        return int(self.values[-1])

    @property
    def mean(self) -> float:
        return float(self.values @ (self.counts / self.total))

    @property
    def deviation(self) -> float:
        """This is the sample's standard deviation."""
        if len(self.values) < 2:
            return 0.0
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.counts / (self.total - 1)))

    def share_up_to(self, values: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.append(0, self.counts.cumsum() / self.total)[
            self.values.searchsorted(values, "right")
        ]


def bin_edges(values: NDArray[Any], most_bins: int) -> NDArray[np.float64]:
    """Make bins that each span the same number of possible values, which are evenly spaced."""
    spacing = np.diff(values).min() if len(values) > 1 else 1
    possible = round((values[-1] - values[0]) / spacing) + 1
    per_bin = -(-possible // most_bins)
    return values[0] + spacing * (per_bin * np.arange(-(-possible // per_bin) + 1) - 0.5)


def bin_shares(
    values: NDArray[Any], counts: NDArray[Any], edges: NDArray[np.float64]
) -> NDArray[np.float64]:
    return np.histogram(values, edges, weights=counts / counts.sum())[0]
