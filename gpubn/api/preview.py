"""`gpubn sample` with no output: every network is drawn and timed, and the first few are kept.

It stands apart from `sample_to` so that the command need not wait for Arrow to be imported.
"""

import heapq
import time
from collections.abc import Callable
from itertools import chain
from typing import Any

from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.runs import table_checks
from gpubn.runs.cluster import open_workers
from gpubn.runs.options import run_from
from gpubn.runs.plans import Plan
from gpubn.runs.reports import outcome, starting_report
from gpubn.runs.run import Run
from gpubn.support.progress import Progress, progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import Number

_GRAPHS_KEPT = 3


def preview(
    options: dict[str, Any],
    scheduler: str | None,
    workers: Number | None,
    progress: bool,
    announce: Callable[[Report], object],
) -> tuple[Report, list[Network]]:
    """Draw a run without writing it, and return its report and its first few graphs."""
    run = run_from(**options)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        start, run = starting_report(run, pool), table_checks.checked(run, pool)
        announce(start)
        began = time.perf_counter()
        with progress_bar(progress, len(run.networks)) as advance:
            firsts = chain.from_iterable(pool.map(_first_few, pool.split(run), advance))
            kept = heapq.nsmallest(_GRAPHS_KEPT, firsts, key=lambda network: network.id)
        return outcome(dict(start), len(run.networks), time.perf_counter() - began, None), kept


def _first_few(run: Run[Plan], progress: Progress) -> list[Network]:
    kept: list[Network] = []
    for batch in run.batches(progress):
        if len(kept) < _GRAPHS_KEPT:
            kept.extend(Networks(batch.without_tables()[: _GRAPHS_KEPT - len(kept)]))
    run.backend.wait()  # so that the rate is true
    return kept
