"""`sample_to`: a run that goes straight to the disk."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gpubn.formats.registry import Format
from gpubn.formats.writing import write_file
from gpubn.model.network import Network
from gpubn.runs import costs
from gpubn.runs.cluster import open_workers
from gpubn.runs.options import run_from, warn_of_few_steps
from gpubn.runs.plans import Plan
from gpubn.runs.reports import outcome, starting_report
from gpubn.runs.run import Run
from gpubn.runs.table_checks import sized
from gpubn.runs.workers import Workers
from gpubn.store import folders, resuming
from gpubn.store.destination import format_for, inputs_of, names_a_file
from gpubn.store.finding import find_manifest, looks_like_store
from gpubn.store.reading import Store, load
from gpubn.store.writing import SECONDS_AT_RISK, write_store
from gpubn.support.claims import check_claim
from gpubn.support.files import Inputs, PathName, check_new_file, user_path
from gpubn.support.progress import Progress, progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import Number, flag, given
from gpubn.tables.prior import States

_MOST_FILES_IN_A_TASK = 2**12


def sample_to(
    path: PathName,
    *,
    format: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    nodes: Number | None = None,
    kind: str | None = None,
    max_degree: Number | None = None,
    max_parents: Number | None = None,
    max_children: Number | None = None,
    min_arcs: Number | None = None,
    max_arcs: Number | None = None,
    arcs: Number | None = None,
    max_width: Number | None = None,
    structure: Network | PathName | None = None,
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
) -> Store | Report:
    """Draw the networks of `gpubn.sample` into a store, in bounded memory, and open it.

    >>> store = sample_to("runs/b", nodes=8, max_degree=3, count=1000, seed=1, resume=True)
    >>> len(store), len(sample_to("runs/b", resume=True))
    (1000, 1000)

    format: write a file for each network instead, and return a report. A `path` that ends as a
        format's files do takes one network.
    resume: finish the store that is there, whose settings fill in any keyword left out.
    overwrite: replace the file that `path` names, or what gpubn wrote earlier in that folder.
    workers: how many local Dask workers to start, or "auto".
    scheduler: the address of a Dask cluster to use.
    progress: show a bar on stderr.

    The other keywords are those of `gpubn.sample`.
    """
    options = given(
        locals(), "path", "format", "resume", "overwrite", "workers", "scheduler", "progress"
    )
    output = Output.of(path, format, overwrite, resume)
    started: list[Report] = []
    try:
        report = draw_to(output, options, scheduler, workers, progress, started.append)
    except BaseException as error:
        for begun in started:
            error.add_note(f"The run's seed is {begun['seed']}.")
        raise
    warn_of_few_steps(report)
    return report if output.file_format else load(output.path)


@dataclass(frozen=True)
class Output:
    """Files if there is a format; else a store. Build one with `Output.of`."""

    path: Path
    file_format: Format | None
    overwrite: bool
    resume: bool

    @classmethod
    def of(cls, path: PathName, format_name: str | None, overwrite: bool, resume: bool) -> "Output":
        place = user_path(path)
        output = cls(
            place,
            format_for(place, format_name),
            flag("overwrite", overwrite),
            flag("resume", resume),
        )
        if output.resume and output.overwrite:
            raise ValueError("`resume` keeps a store and `overwrite` replaces it: pass only one")
        if output.resume and output.file_format:
            raise ValueError(
                "`resume` finishes only a store: write one, then turn it into files with "
                "gpubn export; or draw the missing files with `seed`, `first` and `count`"
            )
        return output


def draw_to(
    output: Output,
    options: dict[str, Any],
    scheduler: str | None,
    workers: Number | None,
    progress: bool,
    announce: Callable[[Report], object],
) -> Report:
    """`announce` is told what the run is, and so its seed, before any network is written."""
    path = output.path
    stored = find_manifest(path).manifest if output.resume and looks_like_store(path) else None
    describes_a_run = bool(options.keys() - {"backend"})
    if stored and not resuming.can_draw(stored):
        if describes_a_run:
            resuming.resumed_run(path, stored, options)  # only to refuse a contradiction
        resuming.restore(path)
        announce(Report(stored.origin.settings(), stored.origin.lines()))
        facts = stored.origin.settings() | {"first": stored.first, "count": stored.count}
        return outcome(facts, 0, 0, path)
    if output.resume and not (stored or describes_a_run):
        raise FileNotFoundError(
            f"there is no store at {path} to resume: check the name, or give the options "
            "of a run to start one"
        )

    run = resuming.resumed_run(path, stored, options) if stored else run_from(**options)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        start, began = starting_report(run, pool), time.perf_counter()
        if not stored:
            run = sized(run, pool)
        with progress_bar(flag("progress", progress), len(run.networks)) as advance:
            begin = partial(announce, start)
            if output.file_format:
                inputs = inputs_of(options.get("structure"))
                _write_files(run, output, output.file_format, inputs, pool, advance, begin)
                drawn = len(run.networks)
            else:
                flags = {"overwrite": output.overwrite, "resume": output.resume}
                drawn = write_store(run, path, pool, advance, **flags, begin=begin)
        return outcome(dict(start), drawn, time.perf_counter() - began, path)


def _write_files(
    run: Run[Plan],
    output: Output,
    file_format: Format,
    inputs: Inputs,
    workers: Workers,
    progress: Progress,
    begin: Callable[[], object],
) -> None:
    path, ids, origin = output.path, run.networks, run.plan.origin
    file_format.check_tables(origin.prior.cpts)
    file_format.check_names(run.plan.names)

    if names_a_file(path):
        folders.check_one_network(path, len(ids), file_format)
        check_new_file(path, output.overwrite, inputs)
        begin()
        [only] = workers.map(
            lambda part, done: Network(next(part.batches(done)).to("numpy")), [run], progress
        )
        write_file(only, path, file_format, output.overwrite, inputs)
        return
    folders.check_room_for_files(path, len(ids), origin.nodes, run.entries_each, file_format)
    name, is_start = folders.run_name(origin, run.plan.names, file_format), ids.start == 0
    delivery = folders.Delivery(file_format, name, ids, ids[0], ids[-1], is_start, is_start)
    seconds = costs.text_seconds(origin.nodes, run.entries_each * file_format.needs_tables)
    with folders.claimed_folder(path, delivery, output.overwrite, inputs) as handover:
        begin()
        # Files appear a task at a time, so a task is no more than a kill may cost.
        drawn = run.networks_within(SECONDS_AT_RISK, workers.device_facts(run)["backend"])
        most = max(1, min(drawn, int(SECONDS_AT_RISK / seconds), _MOST_FILES_IN_A_TASK))
        tasks = (
            share.part(share.networks[at : at + most])
            for share in workers.split(run)
            for at in range(0, len(share.networks), most)
        )
        work = partial(_draw_files, file_format, handover.scratch, seconds)
        for files in workers.map(work, tasks, progress):
            handover.take(files)


def _draw_files(
    file_format: Format, scratch: Path, seconds_each: float, run: Run[Plan], progress: Progress
) -> dict[str, str]:
    check_claim(scratch)
    return folders.stage_networks(run.batches(progress, seconds_each), file_format, scratch)
