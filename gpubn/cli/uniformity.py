"""gpubn uniformity"""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import report, study

if TYPE_CHECKING:
    from gpubn.runs.workers import Workers
    from gpubn.studies.uniformity import Findings

_CHECKPOINTS = 16
_MOST_WATCHED = 2**14


@click.command()
@study.study_options
def uniformity(
    scheduler: str | None,
    workers: str | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Test a run against the uniform law. Exits 0 if it passes, and 1 if not."""
    from gpubn.runs.sampling import Run
    from gpubn.runs.workers import open_workers
    from gpubn.studies.uniformity import Study

    run = Run.of(cpts=False, **study.graph_options(options))
    plot = study.checked_plot(plot, overwrite)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        device = pool.device_facts(run)
        planned = Study.of(
            study.with_useful_count(run, options, device["backend"]), device["backend"]
        )
        began = time.perf_counter()
        with report.progress_bar(planned.total_draws) as progress:
            findings = planned.carry_out(pool, progress)
        (_print_json if as_json else _print_text)(findings, device, time.perf_counter() - began)
        if plot:
            _plot(findings, pool, plot)
    click.get_current_context().exit(0 if findings.verdict == "uniform" else 1)


def _print_json(findings: "Findings", device: dict[str, Any], seconds: float) -> None:
    from gpubn.studies.uniformity import FALSE_ALARM_RATE

    outcome = {
        "uniform": findings.verdict == "uniform",
        "verdict": findings.verdict,
        "p_value": findings.p_value,
        "false_alarm_rate": FALSE_ALARM_RATE,
        "detectable_bias": findings.detectable_bias,
        "tests": [asdict(test) for test in findings.tests],
        "seconds": seconds,
    }
    report.print_json(report.run_facts(findings.study.run, device) | outcome)


def _print_text(findings: "Findings", device: dict[str, Any], seconds: float) -> None:
    from gpubn.studies.uniformity import FALSE_ALARM_RATE, FEWEST_DRAWS

    run = findings.study.run
    report.print_lines(study.run_lines(run, device, seconds))
    click.echo()
    lines = {}
    for test in findings.tests:
        scope = f" (first {test.draws:,} draws)" * (test.draws < len(run.networks))
        lines[test.name] = f"p = {test.p_value:<9.2g} {test.detail}{scope}"
    report.print_lines(lines)
    rate = f"at a false-alarm rate of {FALSE_ALARM_RATE:.1%}"
    explanations = {
        "uniform": f"no test rejects it, {rate}. "
        f"A mean off by {findings.detectable_bias:.2g} sd would have shown.",
        "not uniform": f"p = {findings.p_value:.2g} over all the tests, {rate}.",
    }
    explanation = explanations.get(findings.verdict, f"use --count {FEWEST_DRAWS} or more.")
    click.echo(f"\nVerdict: {findings.verdict}: {explanation}")


def _plot(findings: "Findings", workers: "Workers", path: Path) -> None:
    from gpubn.graphs.schedule import default_steps
    from gpubn.studies.convergence import trajectories
    from gpubn.studies.plots import plot_uniformity
    from gpubn.support.figures import save_figure

    run = findings.study.run
    last = max(run.plan.steps, default_steps(run.plan.space, run.plan.method))
    checkpoints = sorted({last * at // _CHECKPOINTS for at in range(_CHECKPOINTS + 1)})
    found = None
    if last:
        watched = run.part(run.networks[:_MOST_WATCHED])
        with report.progress_bar(len(watched.networks)) as progress:
            [found] = workers.map(partial(trajectories, checkpoints), [watched], progress)
    save_figure(plot_uniformity(findings, checkpoints, found), path)
