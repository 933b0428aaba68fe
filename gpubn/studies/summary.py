"""A survey's statistics, as users see them."""

import math
from dataclasses import dataclass

from gpubn.graphs.statistics import reported
from gpubn.studies.histogram import Histogram


@dataclass(frozen=True)
class Summary:
    mean: float
    standard_error: float | None
    standard_deviation: float | None
    """These two are None for a single graph."""
    values: list[float]
    counts: list[int]


def summarise(statistics: dict[str, Histogram], nodes: int) -> dict[str, Summary]:
    summaries = {}
    for name, (source, factor) in reported(nodes).items():
        raw = statistics[source]
        deviation = factor * raw.deviation if raw.total > 1 else None
        error = deviation and deviation / math.sqrt(raw.total)
        summaries[name] = Summary(
            factor * raw.mean, error, deviation, (factor * raw.values).tolist(), raw.counts.tolist()
        )
    return summaries
