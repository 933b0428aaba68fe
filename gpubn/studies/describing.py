"""`stats`: what the graphs of a sample look like."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from gpubn.backends import BACKENDS, backend_of
from gpubn.model.origins import Origin
from gpubn.runs.jobs import device_line, rate_line
from gpubn.runs.options import TABLE_OPTIONS, sample_run, warn_of_few_steps
from gpubn.runs.workers import open_workers
from gpubn.store.sources import HeldNetworks, SourceLike, open_source
from gpubn.studies import survey
from gpubn.studies.summary import HEADINGS, Summary, summarise
from gpubn.support.figures import check_picture_path, save_figure
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report, optional_library
from gpubn.support.values import Number, flag, given, one_of
from gpubn.tables.prior import States


class Statistics(Mapping[str, Summary]):
    """A `Summary` for each statistic, by name. It prints as `gpubn stats` does."""

    def __init__(self, run: Report, title: str, summaries: dict[str, Summary]) -> None:
        self.run = run
        """What was measured: its settings, seed, count and device."""
        self._title, self._summaries = title, summaries

    def __getitem__(self, name: str) -> Summary:
        return self._summaries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._summaries)

    def __len__(self) -> int:
        return len(self._summaries)

    def to_dict(self) -> dict[str, Any]:
        """What `gpubn stats --json` prints."""
        return {**self.run, "statistics": {name: asdict(each) for name, each in self.items()}}

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each statistic."""
        rows = [
            given(asdict(each), "values", "counts")
            | {"min": each.values[0], "max": each.values[-1]}
            for each in self.values()
        ]
        return optional_library("pandas", "to_pandas()").DataFrame(rows, index=list(self))

    def plot(self, path: PathName, *, overwrite: bool = False) -> None:
        """Save the histograms as a .png, .svg or .pdf file."""
        check_picture_path(user_path(path), overwrite)
        from gpubn.studies.plots import plot_statistics

        save_figure(plot_statistics(self._summaries, self._title), user_path(path))

    def __repr__(self) -> str:
        rows = (f"{name:20}{summary.line()}" for name, summary in self.items())
        return "\n".join([repr(self.run), "", f"{'':20}{HEADINGS}", *rows])


def stats(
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
) -> Statistics:
    """Describe the graphs of a batch, a store or a network's file, or of a run that is never kept.

    The keywords are those of `gpubn.sample_to`, and those about tables change nothing. Without
    `count` or `chains`, a run takes a sample that needs a few seconds.

    >>> found = stats(nodes=3, kind="polytree", count=1000, seed=1)
    >>> found["arcs"].mean, found["arcs"].histogram
    (2.0, {2: 1000})
    """
    options = given(locals(), "source", "workers", "scheduler", "progress", *TABLE_OPTIONS)
    if source is not None:
        return _of_source(source, options, scheduler, workers, flag("progress", progress))
    run = sample_run(**options, cpts=False)
    warn_of_few_steps(run.facts())
    with open_workers(scheduler, workers, run.backend_name) as pool:
        device, began = pool.device_facts(run), time.perf_counter()
        run = survey.with_useful_count(run, options, device["backend"])
        questions = survey.Questions(run.networks, with_width=True)
        with progress_bar(
            flag("progress", progress), survey.survey_seconds(run, questions), None
        ) as advance:
            found = survey.survey_run(run, questions, pool, advance)
    return _statistics(found, run.plan.origin, run.facts(), device, time.perf_counter() - began)


def _of_source(
    source: SourceLike,
    options: dict[str, Any],
    scheduler: str | None,
    workers: Number | None,
    progress: bool,
) -> Statistics:
    backend = one_of("backend", options.pop("backend", "auto"), BACKENDS)
    for name in options:
        raise ValueError(f"`{name}` describes a new run, so it cannot go with networks that exist")
    held = open_source(source)
    if isinstance(held, HeldNetworks):
        if scheduler is not None or workers is not None:
            raise ValueError(
                "`workers` and `scheduler` share out a run or a store, and nothing else"
            )
        backend = backend_of(held.batch.states).name if backend == "auto" else backend
    reading, origin = survey.Reading(range(len(held)), backend, held), held.origin
    with open_workers(scheduler, workers, backend) as pool:
        device, began = pool.device_facts(reading), time.perf_counter()
        with progress_bar(progress, len(held)) as advance:
            found = survey.survey_source(reading, pool, advance)
    extent = {"first": int(held.ids[0]), "count": len(held), "chains": None}
    facts = origin.without_tables().settings() | {"caveat": origin.caveat} | extent
    return _statistics(found, origin, facts, device, time.perf_counter() - began)


def study_report(
    origin: Origin, facts: dict[str, Any], device: dict[str, Any], seconds: float
) -> Report:
    lines = given(origin.lines(), "tables") | {"device": device_line(device)}
    lines["rate" if "graphs" in lines else "graphs"] = rate_line(facts["count"], seconds)
    return Report(facts | device | {"seconds": seconds}, lines)


def _statistics(
    found: survey.Survey,
    origin: Origin,
    facts: dict[str, Any],
    device: dict[str, Any],
    seconds: float,
) -> Statistics:
    what = origin.lines().get("space", f"graphs on {origin.nodes:,} nodes")
    summaries = summarise(found.statistics, origin.nodes)
    return Statistics(
        study_report(origin, facts, device, seconds), f"{facts['count']:,} {what}", summaries
    )
