"""One statistic over a sample, as users see it."""

import math
from dataclasses import dataclass

import numpy as np

from gpubn.graphs.statistics import reported
from gpubn.studies.histogram import Histogram, bin_edges, bin_shares

HEADINGS = f"{'mean':>14}{'std. error':>12}{'std. dev.':>12}   histogram"

_BARS = " .:-=+*#%@"
_COLUMNS = 20


@dataclass(frozen=True, repr=False)
class Summary:
    mean: float
    standard_error: float | None
    standard_deviation: float | None
    """These two are None for a single graph."""
    values: list[float]
    counts: list[int]

    @property
    def histogram(self) -> dict[float, int]:
        """How many graphs had each value, in ascending order of the values."""
        return dict(zip(self.values, self.counts, strict=True))

    def line(self) -> str:
        """Under `HEADINGS`, with as many decimals as the standard error warrants."""
        error = self.standard_error
        decimals = max(0, 1 - math.floor(math.log10(error))) if error else 2
        spreads = "".join(
            ("-" if spread is None else f"{spread:,.{decimals}f}").rjust(12)
            for spread in (error, self.standard_deviation)
        )
        values = np.array(self.values)
        shares = bin_shares(values, np.array(self.counts), bin_edges(values, _COLUMNS))
        bars = "".join(
            _BARS[math.ceil(share / shares.max() * (len(_BARS) - 1))] for share in shares
        )
        span = f"{round(self.values[0], 2):,} [{bars}] {round(self.values[-1], 2):,}"
        return f"{self.mean:14,.{decimals}f}{spreads}   {span}"

    def __repr__(self) -> str:
        return f"{HEADINGS}\n{self.line()}"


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
