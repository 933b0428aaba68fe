"""Histograms: all that a study keeps of its graphs.

One of whole numbers is exact. So is one of real numbers, until it has too many distinct values.
They are then rounded down to multiples of the smallest power of two that leaves few enough, while
their mean, deviation and extremes stay exact. That power depends only on the values, so it is the
same however they were batched.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend
from gpubn.support.arrays import Array, slices, to_host

_VALUES_AT_ONCE = 2**25
_MOST_BINS = 2**20
_MOST_REAL_VALUES = 4096


class Moments(NamedTuple):
    mean: float
    spread: float
    """This is the root of the mean squared distance from the mean."""
    lowest: float
    highest: float


@dataclass(frozen=True)
class Histogram:
    """A histogram has distinct values in ascending order, and counts that may be weights."""

    values: NDArray[Any] = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: NDArray[Any] = field(default_factory=lambda: np.zeros(0, np.int64))
    bin_width: float = 0
    """This is 0 while the values are exact."""
    before_rounding: Moments | None = None

    @classmethod
    def of(cls, xp: ModuleType, values: Array) -> "Histogram":
        """Count some whole numbers, on the device that holds them."""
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
    def of_reals(cls, values: NDArray[np.float64]) -> "Histogram":
        return cls(*np.unique(values, return_counts=True))._rounded()

    @classmethod
    def weighted(cls, values: NDArray[Any], weights: NDArray[Any]) -> "Histogram":
        distinct, bins = np.unique(values, return_inverse=True)
        counts = np.zeros(len(distinct), weights.dtype)
        np.add.at(counts, bins, weights)
        return cls(distinct, counts)

    def __add__(self, other: "Histogram") -> "Histogram":
        if not len(self.values):
            return other
        both = self.weighted(
            np.append(self.values, other.values), np.append(self.counts, other.counts)
        )
        if width := max(self.bin_width, other.bin_width):
            share, ours, theirs = other.total / both.total, self.moments, other.moments
            gap = theirs.mean - ours.mean
            within = math.hypot(ours.spread * (1 - share) ** 0.5, theirs.spread * share**0.5)
            moments = Moments(
                ours.mean + gap * share,
                math.hypot(within, gap * (share * (1 - share)) ** 0.5),
                min(ours.lowest, theirs.lowest),
                max(ours.highest, theirs.highest),
            )
            both = replace(both, before_rounding=moments)._in_bins_of(width)
        return both._rounded() if both.values.dtype.kind == "f" else both

    def _rounded(self) -> "Histogram":
        rounded = self
        while len(rounded.values) > _MOST_REAL_VALUES:
            # Bins narrower than the gaps between that many of the values cannot be few enough.
            least = np.sort(np.diff(rounded.values))[-_MOST_REAL_VALUES]
            rounded = rounded._in_bins_of(
                max(2 * rounded.bin_width, 2.0 ** (math.log2(least) // 1))
            )
        return rounded

    def _in_bins_of(self, width: float) -> "Histogram":
        bins = self.weighted(self.values - self.values % width, self.counts)
        return replace(bins, bin_width=width, before_rounding=self.moments)

    @cached_property
    def moments(self) -> Moments:
        if self.before_rounding:
            return self.before_rounding
        shares = self.counts / self.total
        mean = float(self.values @ shares)
        scale = float(abs(self.values - mean).max()) or 1  # squares of huge values would overflow
        spread = scale * math.sqrt(((self.values - mean) / scale) ** 2 @ shares)
        return Moments(mean, spread, self.values[0].item(), self.values[-1].item())

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return self.moments.mean

    @property
    def deviation(self) -> float:
        """This is the sample's standard deviation."""
        return self.moments.spread * math.sqrt(self.total / max(1, self.total - 1))

    def share_up_to(self, values: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.append(0, self.counts.cumsum() / self.total)[
            self.values.searchsorted(values, "right")
        ]


def bin_edges(values: NDArray[Any], most_bins: int) -> NDArray[np.float64]:
    """Make equal bins to draw. If the values lie on a grid, each spans as many of its points."""
    span, spacing = values[-1] - values[0], np.diff(values).min() if len(values) > 1 else 1
    if span > _MOST_BINS * spacing:
        return np.linspace(values[0], values[-1], most_bins + 1)
    possible = round(span / spacing) + 1
    per_bin = -(-possible // most_bins)
    return values[0] + spacing * (per_bin * np.arange(-(-possible // per_bin) + 1) - 0.5)


def bin_shares(
    values: NDArray[Any], counts: NDArray[Any], edges: NDArray[np.float64]
) -> NDArray[np.float64]:
    return np.histogram(values, edges, weights=counts / counts.sum())[0]
