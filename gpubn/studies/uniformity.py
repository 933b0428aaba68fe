"""`uniformity`: a run's test against the uniform law, and the verdict as users see it."""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from gpubn.graphs.schedule import schedule_for
from gpubn.runs.options import graphs_run
from gpubn.runs.plans import SamplePlan
from gpubn.runs.reporting import device_line
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers, open_workers
from gpubn.store.sources import SourceLike, open_graphs
from gpubn.studies.convergence import trajectories
from gpubn.studies.describing import study_report
from gpubn.studies.given_graphs import GIVEN, GivenGraphs, run_over
from gpubn.studies.survey import with_useful_count
from gpubn.studies.testing import FALSE_ALARM_RATE, FEWEST_DRAWS, Findings, Study
from gpubn.support.figures import check_picture_path, save_figure
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report, aligned, optional_library
from gpubn.support.values import Number, flag, given
from gpubn.tables.prior import States

_CHECKPOINTS = 16
_MOST_WATCHED = 2**14


class Uniformity:
    """The outcome of `uniformity`. It prints as the command does, and is true if it passed."""

    def __init__(self, run: Report, findings: Findings) -> None:
        self.run = run
        """What was tested: its settings, seed, count and device."""
        self.verdict = findings.verdict
        """One of "uniform", "not uniform" and "too few draws to tell"."""
        self.uniform = findings.verdict == "uniform"
        self.p_value = findings.p_value
        """Over all the tests."""
        self.detectable_bias = findings.detectable_bias
        """A mean that is off by this many standard deviations is caught nine times in ten."""
        self.tests = findings.tests
        """Each has a `name`, its `draws`, a `p_value` and a `detail`."""

    def __bool__(self) -> bool:
        return self.uniform

    def to_dict(self) -> dict[str, Any]:
        """What `gpubn uniformity --json` prints."""
        return {
            **self.run,
            "uniform": self.uniform,
            "verdict": self.verdict,
            "p_value": self.p_value,
            "false_alarm_rate": FALSE_ALARM_RATE,
            "detectable_bias": self.detectable_bias,
            "tests": [asdict(test) for test in self.tests],
        }

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each test."""
        frame = optional_library("pandas", "to_pandas()").DataFrame(self.to_dict()["tests"])
        return frame.set_index("name")

    def __repr__(self) -> str:
        lines = {}
        for test in self.tests:
            scope = f" (first {test.draws:,} draws)" * (test.draws < self.run["count"])
            lines[test.name] = f"p = {test.p_value:<9.2g} {test.detail}{scope}"
        rate = f"at a false-alarm rate of {FALSE_ALARM_RATE:.1%}"
        explanations = {
            "uniform": f"no test rejects it, {rate}. "
            f"A mean off by {self.detectable_bias:.2g} sd would have shown.",
            "not uniform": f"p = {self.p_value:.2g} over all the tests, {rate}.",
        }
        explanation = explanations.get(self.verdict, f"use a count of {FEWEST_DRAWS} or more.")
        return f"{self.run!r}\n\n{aligned(lines)}\n\nVerdict: {self.verdict}: {explanation}"


def uniformity(
    source: SourceLike | None = None,
    *,
    nodes: Number | None = None,
    kind: str | None = None,
    max_degree: Number | None = None,
    max_parents: Number | None = None,
    max_children: Number | None = None,
    min_arcs: Number | None = None,
    max_arcs: Number | None = None,
    arcs: Number | None = None,
    max_width: Number | None = None,
    states: States | None = None,
    alpha: Number | None = None,
    min_probability: Number | None = None,
    min_strength: Number | None = None,
    zeros: Number | None = None,
    cpts: bool | None = None,
    count: Number | None = None,
    chains: Number | None = None,
    method: str | None = None,
    steps: Number | None = None,
    seed: Number | None = None,
    first: Number | None = None,
    backend: str = "auto",
    workers: Number | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    plot: PathName | None = None,
    overwrite: bool = False,
) -> Uniformity:
    """Test a run, or graphs from any generator, against the uniform law on a space.

    `source` is adjacency matrices in any form that `gpubn.from_adjacency` takes, a .npy file of
    them, a batch or a store. `seed` is then that of the sample they are set beside. The false-alarm
    rate is 0.1%.

    The keywords are those of `gpubn.stats`. `plot` names a .png, .svg or .pdf file for a picture.

    >>> uniformity(nodes=4, count=20_000, seed=1).uniform
    True
    >>> uniformity(nodes=4, count=20_000, seed=1, method="paper", steps=30).verdict
    'not uniform'
    """
    options = given(locals(), "source", "workers", "scheduler", "progress", "plot", "overwrite")
    run = graphs_run(**options) if source is None else run_over(open_graphs(source), options)
    progress = flag("progress", progress)
    picture = None if plot is None else user_path(plot)
    if picture:
        check_picture_path(picture, overwrite)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        device = pool.device_facts(run)
        run = with_useful_count(run, options, device["backend"]) if source is None else run
        study = Study.of(run, device["backend"])
        began = time.perf_counter()
        with progress_bar(progress, study.seconds, None) as advance:
            findings = study.carry_out(pool, advance)
        tested = _report(run, device, time.perf_counter() - began)
        if picture:
            _plot(findings, pool, picture, overwrite, progress)
    return Uniformity(tested, findings)


def _report(run: Run[SamplePlan], device: dict[str, Any], seconds: float) -> Report:
    if not isinstance(run.plan, GivenGraphs):
        return study_report(run.plan.origin, run.facts(), device, seconds)
    plan, count = run.plan.graphs, len(run.networks)
    lines = {"space": str(plan.space), "seed": str(plan.seed), "device": device_line(device)}
    facts = asdict(plan.space) | {"method": plan.method, "seed": plan.seed, "count": count}
    return Report(facts | device | {"seconds": seconds}, lines | {"graphs": f"{count:,}, given"})


def _plot(
    findings: Findings, workers: Workers, path: Path, overwrite: bool, progress: bool
) -> None:
    from gpubn.studies.plots import plot_uniformity

    run = findings.study.run
    plan = run.plan.graphs
    last = 0
    if plan.method != GIVEN:
        last = max(plan.steps, schedule_for(plan.space, plan.method, plan.rejects).steps)
    checkpoints = sorted({last * at // _CHECKPOINTS for at in range(_CHECKPOINTS + 1)})
    found = None
    if last:
        watched = run.part(run.networks[:_MOST_WATCHED])
        with progress_bar(progress, len(watched.networks), None) as advance:
            [found] = workers.map(partial(trajectories, checkpoints), [watched], advance)
    save_figure(plot_uniformity(findings, checkpoints, found), path, overwrite)
