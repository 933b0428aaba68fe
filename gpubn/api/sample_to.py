"""`sample_to`: a run that goes straight to the disk."""

import time
from collections.abc import Callable
from typing import Any, Unpack

from gpubn.formats.destination import format_for, inputs_of, names_a_file
from gpubn.formats.folders import check_one_network
from gpubn.formats.writer import write_file
from gpubn.model.keywords import spelled_out
from gpubn.runs import table_checks
from gpubn.runs.cluster import open_workers
from gpubn.runs.options import SampleOptions, run_from, warn_of_few_steps
from gpubn.runs.reports import outcome, starting_report
from gpubn.runs.resume import can_draw, restore, resumed_run
from gpubn.runs.to_files import claim_folder, draw_one, fill_folder
from gpubn.runs.to_store import claim_store, fill_store
from gpubn.store.reader import Store, find_manifest, load, looks_like_store
from gpubn.support.files import PathName, check_new_file, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import Number, flag


@spelled_out
def sample_to(
    path: PathName,
    *,
    format: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | str | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Unpack[SampleOptions],
) -> Store | Report:
    """Draw the networks of `gpubn.sample` into a store, in bounded memory, and open it.

    >>> store = sample_to("runs/b", nodes=8, max_degree=3, count=1000, seed=1, resume=True)
    >>> len(store), len(sample_to("runs/b", resume=True))
    (1000, 1000)

    The other keywords are those of `gpubn.sample`.

    Args:
        path: The store's folder. A path that ends as a format's files do takes one network.
        format: Write a file for each network instead, and return a report.
        resume: Finish the store that is there, whose settings fill in any keyword left out.
        overwrite: Replace the file that `path` names, or what gpubn wrote earlier in that folder.
        workers: Start this many local Dask workers, or "auto".
        scheduler: Use the Dask cluster at this address.
        progress: Show a bar on stderr.
    """
    started: list[Report] = []
    where = path, format, resume, overwrite
    try:
        report = draw_to(*where, dict(options), scheduler, workers, progress, started.append)
    except BaseException as error:
        for begun in started:
            error.add_note(f"The run's seed is {begun['seed']}.")
        raise
    warn_of_few_steps(report)
    return report if format_for(user_path(path), format) else load(path)


def draw_to(
    path: PathName,
    format_name: str | None,
    resume: bool,
    overwrite: bool,
    options: dict[str, Any],
    scheduler: str | None,
    workers: Number | None,
    progress: bool,
    announce: Callable[[Report], object],
) -> Report:
    """Draw a run to the disk. `announce` is told its seed before any network is written."""
    path, resume, overwrite = user_path(path), flag("resume", resume), flag("overwrite", overwrite)
    file_format = format_for(path, format_name)
    if resume and overwrite:
        raise ValueError("`resume` keeps a store and `overwrite` replaces it: pass only one")
    if resume and file_format:
        raise ValueError(
            "`resume` finishes only a store: write one, then turn it into files with "
            "gpubn export; or draw the missing files with `seed`, `first` and `count`"
        )

    stored = find_manifest(path).manifest if resume and looks_like_store(path) else None
    describes_a_run = bool(options.keys() - {"backend"})
    if stored and not can_draw(stored):
        if describes_a_run:
            resumed_run(path, stored, options)  # only to refuse a contradiction
        restore(path)
        announce(Report(stored.origin.settings(), stored.origin.lines()))
        facts = stored.origin.settings() | {"first": stored.first, "count": stored.count}
        return outcome(facts, 0, 0, path)
    if resume and not (stored or describes_a_run):
        raise FileNotFoundError(
            f"there is no store at {path} to resume: check the name, or give the options "
            "of a run to start one"
        )

    run = resumed_run(path, stored, options) if stored else run_from(**options)
    count, inputs = len(run.networks), inputs_of(options.get("structure"))
    if file_format:
        file_format.check_tables(run.plan.origin.prior.cpts)
        file_format.check_names(run.plan.names)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        start, began, drawn = starting_report(run, pool), time.perf_counter(), count
        if not stored:
            run = table_checks.checked(run, pool)
        with progress_bar(flag("progress", progress), count) as advance:
            if file_format is None:
                with claim_store(run, path, pool, overwrite, resume) as claim:
                    announce(start)
                    drawn = fill_store(run, claim, pool, advance)
            elif names_a_file(path):
                check_one_network(path, count, file_format)
                check_new_file(path, overwrite, inputs)
                announce(start)
                [network] = pool.map(draw_one, [run], advance)
                write_file(network, path, file_format, overwrite, inputs)
            else:
                with claim_folder(run, path, file_format, overwrite, inputs) as handover:
                    announce(start)
                    fill_folder(run, file_format, handover, pool, advance)
        return outcome(dict(start), drawn, time.perf_counter() - began, path)
