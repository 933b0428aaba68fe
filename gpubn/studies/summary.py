"""One statistic over a sample, as users see it."""

import math
from dataclasses import dataclass

import numpy as np

from gpubn.graphs.statistics import reported
from gpubn.studies.histogram import bin_edges, bin_shares
from gpubn.studies.measures import Measures
from gpubn.studies.survey import Survey

HEADINGS = f"{'mean':>14}{'std. error':>12}{'std. dev.':>12}   histogram"

_BARS = " .:-=+*#%@"
_COLUMNS = 20
_LARGEST_IN_FULL = 1e9
_MOST_DECIMALS = 9


@dataclass(frozen=True, repr=False)
class Summary:
    """This is one statistic over a sample: its mean, spread, extremes and histogram."""

    mean: float
    standard_error: float | None
    standard_deviation: float | None
    """The error and the deviation are None for a single graph."""
    min: float
    max: float
    """The extremes are exact, even where the histogram's values are rounded."""
    values: list[float]
    counts: list[int]

    @property
    def histogram(self) -> dict[float, int]:
        """This maps each value, in ascending order, to the number of graphs that had it."""
        return dict(zip(self.values, self.counts, strict=True))

    def shown(self, number: float | None) -> str:
        """Write a number with as many decimals as the standard error warrants."""
        if number is None:
            return "-"
        error = self.standard_error
        warranted = max(0, 1 - math.floor(math.log10(error))) if error else math.inf
        would_vanish = warranted > _MOST_DECIMALS and 0 < abs(number) < 0.1
        if would_vanish or abs(number) >= _LARGEST_IN_FULL:
            return f"{number:.4g}"
        return f"{number:,.{min(warranted, _MOST_DECIMALS) if error else 2}f}"

    def line(self) -> str:
        """Write the statistic's line of a table."""
        spreads = "".join(
            self.shown(spread).rjust(12)
            for spread in (self.standard_error, self.standard_deviation)
        )
        values = np.array(self.values)
        shares = bin_shares(values, np.array(self.counts), bin_edges(values, _COLUMNS))
        bars = "".join(
            _BARS[math.ceil(share / shares.max() * (len(_BARS) - 1))] for share in shares
        )
        lowest, highest = (
            f"{end:,.8g}" if end == int(end) else f"{end:,.4g}" for end in (self.min, self.max)
        )
        return f"{self.shown(self.mean):>14}{spreads}   {lowest} [{bars}] {highest}"

    def __repr__(self) -> str:
        return f"{HEADINGS}\n{self.line()}"


def summarise(survey: Survey, measures: Measures, nodes: int) -> dict[str, Summary]:
    summaries, sources = {}, reported(nodes)
    for name in measures.order:
        if name in measures.counted:
            source, factor = sources[name]
            found = survey.statistics[source]
        else:
            found, factor = survey.real_values[name], 1
        deviation = factor * found.deviation if found.total > 1 else None
        error = deviation and deviation / math.sqrt(found.total)
        values = (factor * found.values).tolist()
        ends = factor * found.moments.lowest, factor * found.moments.highest
        summaries[name] = Summary(
            factor * found.mean, error, deviation, *ends, values, found.counts.tolist()
        )
    return summaries
