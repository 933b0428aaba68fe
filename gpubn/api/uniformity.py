"""`uniformity`: a run's test against the uniform law."""

import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from gpubn.graphs.schedule import schedule_for
from gpubn.model.keywords import StudyOptions, spelled_out
from gpubn.runs.cluster import open_workers
from gpubn.runs.options import graphs_run
from gpubn.runs.plans import SamplePlan
from gpubn.runs.reports import device_line, study_report
from gpubn.runs.run import Run
from gpubn.runs.sources import SourceLike, open_graphs
from gpubn.runs.workers import Workers
from gpubn.studies.convergence import trajectories
from gpubn.studies.outside_graphs import OUTSIDE, OutsideGraphs, run_over
from gpubn.studies.survey import with_useful_count
from gpubn.studies.verdict import Findings, Study, Uniformity
from gpubn.support.figures import check_picture_path, save_figure
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import flag, without_none

_CHECKPOINTS = 16
_MOST_WATCHED = 2**14


@spelled_out
def uniformity(
    source: SourceLike | None = None,
    *,
    nodes: int | None = None,
    workers: int | str | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    plot: PathName | None = None,
    overwrite: bool = False,
    **keywords: Unpack[StudyOptions],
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
    options = without_none({"nodes": nodes, **keywords})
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
        with progress_bar(progress, 1, None) as advance:
            findings = study.carry_out(pool, advance)
        tested = _report(run, device, time.perf_counter() - began)
        if picture:
            _plot(findings, pool, picture, overwrite, progress)
    thinning = run.plan.thinning_needed() if isinstance(run.plan, OutsideGraphs) else 1
    return Uniformity(tested, findings, thinning)


def _report(run: Run[SamplePlan], device: dict[str, Any], seconds: float) -> Report:
    if not isinstance(run.plan, OutsideGraphs):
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
    if plan.method != OUTSIDE:
        last = max(plan.steps, schedule_for(plan.space, plan.method, plan.rejects).steps)
    checkpoints = sorted({last * at // _CHECKPOINTS for at in range(_CHECKPOINTS + 1)})
    found = None
    if last:
        watched = run.part(run.networks[:_MOST_WATCHED])
        with progress_bar(progress, len(watched.networks), None) as advance:
            [found] = workers.map(partial(trajectories, checkpoints), [watched], advance)
    save_figure(plot_uniformity(findings, checkpoints, found), path, overwrite)
