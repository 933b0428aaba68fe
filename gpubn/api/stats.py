"""`stats`: what the graphs of a sample look like."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

from gpubn.backends import BACKENDS, backend_of
from gpubn.model.keywords import StudyOptions, spelled_out
from gpubn.model.origins import Origin
from gpubn.runs import table_checks
from gpubn.runs.cluster import open_workers
from gpubn.runs.options import (
    SPACE_OPTIONS,
    TABLE_OPTIONS,
    graphs_run,
    sample_run,
    warn_of_few_steps,
)
from gpubn.runs.plans import SamplePlan
from gpubn.runs.reports import study_report
from gpubn.runs.run import Run
from gpubn.runs.sources import HeldNetworks, SourceLike, open_source
from gpubn.runs.workers import Workers
from gpubn.studies import survey
from gpubn.studies.measures import Extra, Measures
from gpubn.studies.results import Statistics, StatisticsBySize
from gpubn.studies.sizes import size_list
from gpubn.studies.summary import summarise
from gpubn.support.progress import progress_bar
from gpubn.support.values import Number, flag, one_of, seed_or_fresh, without_none

_SMALL_TABLES = 2**16
_NO_RISK = 1e-12


@spelled_out
def stats(
    source: SourceLike | None = None,
    *,
    statistics: str | list[str] | None = None,
    extra: Extra | None = None,
    nodes: int | Sequence[int] | None = None,
    workers: int | str | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **keywords: Unpack[StudyOptions],
) -> Statistics | StatisticsBySize:
    """Describe the graphs of a batch, a store, a file or an array, or of a run that is never kept.

    The other keywords are those of `gpubn.sample_to`. Tables are drawn only for `extra`, and large
    ones only if cpts=True is passed. Without `count` or `chains`, a run takes a few seconds' worth.

    >>> found = stats(nodes=3, kind="polytree", count=1000, seed=1)
    >>> found["arcs"].mean, found["arcs"].histogram
    (2.0, {2: 1000})

    Args:
        source: The graphs to describe. Without it, a run is drawn.
        statistics: The names of those to take; by default, the usual thirteen.
        extra: Your own, by name. Each is a function from a batch to a number for each network.
        nodes: The size of a run's graphs; by default 10. Given a list of sizes, the result has the
            statistics of each.
    """
    options = without_none({"nodes": nodes, **keywords})
    measures, progress = Measures.of(statistics, extra), flag("progress", progress)
    if source is not None:
        return _of_source(source, measures, options, scheduler, workers, progress)
    sizes = size_list(nodes)
    options["seed"] = seed_or_fresh(options.get("seed"))
    each = [options] if sizes is None else [options | {"nodes": size} for size in sizes]
    runs = [_run_for(measures, one) for one in each]  # every size is checked before any is drawn
    for run in runs:
        warn_of_few_steps(run.facts())
    with open_workers(scheduler, workers, runs[0].backend_name) as pool:
        found = [_of_run(run, measures, options, pool, progress) for run in runs]
    if sizes is None:
        return found[0]
    limits = "".join(f", {name} {options[name]}" for name in SPACE_OPTIONS[2:] if name in options)
    title = str(runs[0].plan.graphs.space).partition(" on ")[0] + limits
    return StatisticsBySize(title, dict(zip(sizes, found, strict=True)))


def _run_for(measures: Measures, options: dict[str, Any]) -> Run[SamplePlan]:
    if not measures.extra:
        return graphs_run(**options)
    run = sample_run(**options)
    small = run.plan.forecast.entries < _SMALL_TABLES and run.plan.forecast.risk < _NO_RISK
    return run if small or "cpts" in options else sample_run(**options, cpts=False)


def _of_run(
    run: Run[SamplePlan],
    measures: Measures,
    options: dict[str, Any],
    workers: Workers,
    progress: bool,
) -> Statistics:
    run = survey.with_useful_count(run, options, workers.device_facts(run)["backend"])
    run = table_checks.checked(run, workers)
    return _surveyed(run, measures, run.plan.origin, run.facts(), workers, progress)


def _of_source(
    source: SourceLike,
    measures: Measures,
    options: dict[str, Any],
    scheduler: str | None,
    workers: Number | None,
    progress: bool,
) -> Statistics:
    backend = one_of("backend", options.pop("backend", "auto"), BACKENDS)
    for name in without_none(options, *TABLE_OPTIONS):
        raise ValueError(f"`{name}` describes a new run, so it cannot go with networks that exist")
    held = open_source(source, with_tables=bool(measures.extra))
    if isinstance(held, HeldNetworks):
        if scheduler is not None or workers is not None:
            raise ValueError(
                "`workers` and `scheduler` share out a run or a store, and nothing else"
            )
        backend = backend_of(held.batch.states).name if backend == "auto" else backend
    reading = survey.Reading(range(len(held)), backend, held, with_tables=bool(measures.extra))
    origin, extent = held.origin, {"first": int(held.ids[0]), "count": len(held), "chains": None}
    facts = origin.without_tables().settings() | {"caveat": origin.caveat} | extent
    with open_workers(scheduler, workers, backend) as pool:
        return _surveyed(reading, measures, origin, facts, pool, progress)


def _surveyed(
    job: Run[SamplePlan] | survey.Reading,
    measures: Measures,
    origin: Origin,
    facts: dict[str, Any],
    workers: Workers,
    progress: bool,
) -> Statistics:
    device, began = workers.device_facts(job), time.perf_counter()
    questions = survey.Questions(
        job.networks, "induced_width" in measures.counted, measures=measures
    )
    with progress_bar(progress, len(job.networks)) as advance:
        found = survey.take_survey(job, questions, workers, advance)
    report = study_report(origin, facts, device, time.perf_counter() - began)
    what = origin.lines().get("space", f"graphs on {origin.nodes:,} nodes")
    return Statistics(
        report, f"{facts['count']:,} {what}", summarise(found, measures, origin.nodes)
    )
