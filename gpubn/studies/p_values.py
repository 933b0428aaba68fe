"""The tests that `gpubn uniformity` is made of. Each works from histograms alone."""

import math

import numpy as np
from scipy import optimize, special

from gpubn.studies.histogram import Histogram


def collisions_in(sightings: Histogram) -> int:
    """Count the pairs of draws that gave the same graph."""
    pairs = zip(sightings.values.tolist(), sightings.counts.tolist(), strict=True)
    return sum(math.comb(times, 2) * graphs for times, graphs in pairs)


def too_many_collisions(collisions: int, draws: int, graphs: int) -> float:
    """Return the chance of at least this many pairs of equal draws, under a uniform law.

    Pearson's chi-square over every graph, seen or not, is a linear function of the collisions.

    Their first three cumulants fix a shifted Gamma law, which tends to chi-square for many draws.
    With fewer draws than graphs, Poisson's law may have the heavier tail.
    """
    if collisions == 0 or graphs == 1:
        return 1.0
    chance, pairs = 1 / graphs, math.comb(draws, 2)
    mean, variance = pairs * chance, pairs * chance * (1 - chance)
    third = variance * (1 - 2 * chance) + 6 * math.comb(draws, 3) * chance**2 * (1 - chance)
    scale = max(third / (2 * variance), 1e-3)
    shape = variance / scale**2
    p_value = special.gammaincc(shape, max(0, shape + (collisions - 0.5 - mean) / scale))
    return float(max(p_value, special.gammainc(collisions, mean)) if draws < graphs else p_value)


def lopsided(contrast: Histogram, lean: float = 0) -> float:
    """Test whether a quantity that should be symmetric about 0 sums to more than chance allows.

    Its mean is allowed to be off by `lean` standard deviations.
    """
    values = contrast.values.astype(float)
    squares = values**2 @ contrast.counts
    excess = abs(values @ contrast.counts) - lean * math.sqrt(squares * contrast.total)
    return math.erfc(excess / math.sqrt(2 * squares)) if excess > 0 else 1.0


def different_means(sample: Histogram, reference: Histogram) -> float:
    """Compare two means by a permutation test, through its large-deviation rate.

    Unlike a t-test it holds for rare events and unequal samples, such as an exact law.
    """
    pooled = sample + reference
    if len(pooled.values) < 2:
        return 1.0
    centred = (pooled.values - pooled.mean) / pooled.deviation
    observed = sample.total * (sample.mean - pooled.mean) / pooled.deviation
    log_in, log_out = (
        math.log(sample.total / pooled.total),
        math.log(reference.total / pooled.total),
    )

    def log_bound(tilt: float) -> float:
        return float(
            np.logaddexp(log_out, log_in + tilt * centred) @ pooled.counts - tilt * observed
        )

    rate = -optimize.minimize_scalar(log_bound, bounds=(-30, 30), options={"xatol": 1e-9}).fun
    return math.erfc(math.sqrt(max(rate, 0)))


def different_shapes(sample: Histogram, reference: Histogram) -> float:
    """Compare two laws by Kolmogorov and Smirnov's test, which ties make conservative."""
    values = np.union1d(sample.values, reference.values)
    gap = abs(sample.share_up_to(values) - reference.share_up_to(values)).max()
    return float(special.kolmogorov(gap / math.sqrt(1 / sample.total + 1 / reference.total)))


def smallest(p_values: list[float]) -> float:
    """Join several p-values by Bonferroni's correction."""
    return min(1.0, len(p_values) * min(p_values)) if p_values else 1.0
