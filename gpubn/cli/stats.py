"""gpubn stats"""

import math
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import report, study

if TYPE_CHECKING:
    from gpubn.runs.sampling import Run
    from gpubn.studies.summary import Summary

_BARS = " .:-=+*#%@"
_COLUMNS = 20


@click.command()
@click.argument("store", type=Path, required=False)
@study.study_options
def stats(
    store: Path | None,
    scheduler: str | None,
    workers: str | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Describe the graphs of a STORE, or of a run that is never stored."""
    from gpubn.runs.sampling import Run
    from gpubn.runs.workers import open_workers
    from gpubn.studies import survey
    from gpubn.studies.summary import summarise
    from gpubn.support.files import user_path

    given = study.graph_options(options)
    run = _stored_run(store, given) if store else Run.of(cpts=False, **given)
    plot = study.checked_plot(plot, overwrite)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        device = pool.device_facts(run)
        run = run if store else study.with_useful_count(run, options, device["backend"])
        began = time.perf_counter()
        with report.progress_bar(len(run.networks)) as progress:
            if store:
                found = survey.survey_store(user_path(store).absolute(), run, pool, progress)
            else:
                found = survey.survey_run(
                    run, survey.Questions(run.networks, with_width=True), pool, progress
                )
    seconds = time.perf_counter() - began

    summaries = summarise(found.statistics, run.plan.space.nodes)
    if as_json:
        statistics = {name: asdict(summary) for name, summary in summaries.items()}
        report.print_json(
            report.run_facts(run, device) | {"seconds": seconds, "statistics": statistics}
        )
    else:
        report.print_lines(study.run_lines(run, device, seconds))
        click.echo(f"\n{'':20}{'mean':>14}{'std. error':>12}{'std. dev.':>12}   histogram")
        for name, summary in summaries.items():
            click.echo(f"{name:20}{_row(summary)}")
    if plot:
        from gpubn.studies.plots import plot_statistics
        from gpubn.support.figures import save_figure

        save_figure(plot_statistics(summaries, f"{len(run.networks):,} {run.plan.space}"), plot)


def _stored_run(folder: Path, given: dict[str, Any]) -> "Run":
    from gpubn.runs.sampling import Run
    from gpubn.store.manifest import Manifest
    from gpubn.store.reading import load

    if clashing := sorted(set(given) - {"backend"}):
        raise ValueError(f"`{clashing[0]}` describes a new run, so it cannot go with a store")
    store = load(folder)
    given = given | store.settings | {"cpts": False, "first": store.ids[0], "count": len(store)}
    run = Run.of(**given)
    return replace(run, plan=replace(run.plan, stream=Manifest.read(store.path).stream))


def _row(summary: "Summary") -> str:
    import numpy as np

    from gpubn.studies.histogram import bin_edges, bin_shares

    error = summary.standard_error
    decimals = max(0, 1 - math.floor(math.log10(error))) if error else 2
    spreads = (
        "-" if spread is None else f"{spread:,.{decimals}f}"
        for spread in (error, summary.standard_deviation)
    )
    values = np.array(summary.values)
    shares = bin_shares(values, np.array(summary.counts), bin_edges(values, _COLUMNS))
    bars = "".join(_BARS[math.ceil(share / shares.max() * (len(_BARS) - 1))] for share in shares)
    span = f"{round(summary.values[0], 2):,} [{bars}] {round(summary.values[-1], 2):,}"
    return (
        f"{summary.mean:14,.{decimals}f}{''.join(f'{spread:>12}' for spread in spreads)}   {span}"
    )
