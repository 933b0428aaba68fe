"""Pictures of studies."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from gpubn.graphs.statistics import LABEL_FREE, RAW_STATISTICS
from gpubn.studies.histogram import Histogram, bin_edges, bin_shares
from gpubn.studies.summary import Summary
from gpubn.studies.verdict import Findings, bias, least_likely
from gpubn.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SAMPLE, _EXPECTED, _BAND = "#2b6cb0", "#dd6b20", "#fbd38d"
_MOST_BARS = 40
_MOST_GRAPHS_SHOWN = 5000


def plot_statistics(summaries: dict[str, Summary], title: str) -> "Figure":
    figure, grid = _panels(len(summaries), title)
    for axes, (name, summary) in zip(grid, summaries.items(), strict=False):
        values = np.array(summary.values)
        edges = bin_edges(values, _MOST_BARS)
        axes.stairs(
            bin_shares(values, np.array(summary.counts), edges), edges, fill=True, color=_SAMPLE
        )
        axes.axvline(summary.mean, color=_EXPECTED)
        _label_histogram(axes, f"{name}\nmean {summary.mean:,.5g}", values)
    figure.supylabel("share of graphs", fontsize="medium")
    return figure


def plot_sizes(by_size: Mapping[int, Mapping[str, Summary]], title: str) -> "Figure":
    """Plot each statistic's mean against the nodes, in a band of one standard deviation."""
    sizes = sorted(by_size)
    names = list(by_size[sizes[0]])
    figure, grid = _panels(len(names), title)
    for axes, name in zip(grid, names, strict=True):
        means = np.array([by_size[size][name].mean for size in sizes])
        spreads = np.array([by_size[size][name].standard_deviation or 0 for size in sizes])
        axes.fill_between(sizes, means - spreads, means + spreads, color=_BAND)
        axes.plot(sizes, means, "o-", color=_SAMPLE)
        _label_histogram(axes, name, np.array(sizes))
    figure.supxlabel("nodes", fontsize="medium")
    figure.supylabel("mean, within a standard deviation", fontsize="medium")
    return figure


def _panels(count: int, title: str) -> tuple["Figure", list["Axes"]]:
    across = min(count, 5)
    down = -(-count // across)
    figure = _titled(max(6, 2.8 * across), 0.8 + 2.4 * down, title)
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def plot_uniformity(
    findings: Findings, checkpoints: Sequence[int], trajectories: NDArray[np.int64] | None
) -> "Figure":
    """Plot the histogram of graphs or six statistics, and a chain's bias against its steps."""
    run = findings.study.run
    plan = run.plan.graphs
    title = f"{len(run.networks):,} {plan.space}, method {plan.method}: {findings.verdict}"
    histogram = findings.tests[0].name == "histogram"
    heights = [4 if histogram else 5] + [4] * (trajectories is not None)
    figure = _titled(11, sum(heights), title)
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    if histogram:
        _draw_sightings(panels[0].subplots(), findings)
    else:
        _draw_against_reference(panels[0], findings)
    if trajectories is not None:
        _draw_bias(panels[1].subplots(), findings, checkpoints, trajectories)
    return figure


def _titled(width: float, height: float, title: str) -> "Figure":
    figure = new_figure(width, height)
    figure.set_layout_engine("constrained")
    figure.suptitle(title, fontweight="bold")
    return figure


def _draw_sightings(axes: "Axes", findings: Findings) -> None:
    graphs, survey = findings.study.graphs, findings.survey
    law = stats.binom(findings.tests[0].draws, 1 / graphs)
    if survey.tally and graphs <= _MOST_GRAPHS_SHOWN:  # the paper's Figure 10
        counts = np.append(survey.tally[1], np.zeros(max(0, graphs - len(survey.tally[1]))))
        axes.axhspan(*law.interval(0.99), color=_BAND, label="holds 99% of graphs, if uniform")
        axes.axhline(law.mean(), color=_EXPECTED, label="expected")
        axes.plot(counts, ".", color=_SAMPLE, markersize=5 if graphs < 1000 else 2, label="a graph")
        axes.set(
            xlabel="graph, in arbitrary order",
            ylabel="times drawn",
            ylim=(0, 1.3 * max(counts.max(), law.ppf(0.995))),
        )
    else:
        seen = survey.sightings + Histogram(
            np.array([0]), np.array([graphs - survey.sightings.total])
        )
        times = np.arange(law.ppf(0.1 / graphs), law.isf(0.1 / graphs) + 1)
        low, high = stats.poisson(graphs * law.pmf(times)).interval(0.99)
        axes.fill_between(times, low, high, step="mid", color=_BAND, label="99% band, if uniform")
        axes.plot(times, graphs * law.pmf(times), color=_EXPECTED, label="expected")
        axes.plot(seen.values, seen.counts, ".", color=_SAMPLE, label="observed")
        axes.set(
            xlabel="times drawn", ylabel="graphs", yscale="log", ylim=(0.5, 10 * seen.counts.max())
        )
    axes.set_title(findings.tests[0].detail, fontsize="medium")
    axes.legend(loc="upper right", ncols=3)


def _draw_against_reference(panel: Any, findings: Findings) -> None:
    grid = panel.subplots(2, 3).ravel()
    for axes, name in zip(grid, least_likely(findings.survey, findings.expected), strict=False):
        sample, expected = findings.survey.statistics[name], findings.expected[name]
        values = (sample + expected).values
        edges = bin_edges(values, _MOST_BARS)
        axes.stairs(
            bin_shares(sample.values, sample.counts, edges),
            edges,
            fill=True,
            color=_SAMPLE,
            label="the run",
        )
        shares = bin_shares(expected.values, expected.counts, edges)
        axes.stairs(
            shares, edges, color=_EXPECTED, linewidth=2, label=findings.study.reference.name
        )
        _label_histogram(axes, f"{name}: off by {bias(sample, expected):+.2f} sd", values)
    panel.supylabel("share of graphs", fontsize="medium")
    panel.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _draw_bias(
    axes: "Axes", findings: Findings, checkpoints: Sequence[int], trajectories: NDArray[np.int64]
) -> None:
    def series(name: str) -> list[Histogram]:
        return [Histogram.of(np, values) for values in trajectories[:, RAW_STATISTICS.index(name)]]

    biases = [
        [abs(bias(step, findings.expected[name])) for step in series(name)] for name in LABEL_FREE
    ]
    axes.plot(
        checkpoints, np.max(biases, axis=0), "o-", color=_SAMPLE, label="worst label-free statistic"
    )
    rising = [abs(step.mean) / (step.deviation or 1) for step in series("rising_arcs")]
    axes.plot(checkpoints, rising, "s-", color="#38a169", label="arcs to a higher label")
    noise = 3 * math.sqrt(1 / trajectories.shape[2] + 1 / findings.study.reference.draws)
    axes.axhspan(0, noise, color=_BAND, label=f"sampling noise, {trajectories.shape[2]:,} chains")
    axes.axvline(
        findings.study.run.plan.graphs.steps, color=_EXPECTED, linestyle="--", label="this run"
    )
    top = 3 * max(np.max(biases), max(rising), 1)
    axes.set(
        xlabel="steps", ylabel="bias, in standard deviations", yscale="log", ylim=(noise / 10, top)
    )
    axes.set_title("How long a chain needs", fontsize="medium")
    axes.legend(loc="upper right")


def _label_histogram(axes: "Axes", title: str, values: NDArray[Any]) -> None:
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.locator_params(axis="x", nbins=5, integer=values.dtype.kind == "i", min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
