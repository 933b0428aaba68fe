"""One streamed pass over a run, keeping only summaries that can be added up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis.queries import raw_statistics
from gpubn.backends.base import Tally
from gpubn.backends.numpy.analysis.tally import NumpyTally
from gpubn.model.networks import Networks
from gpubn.runs.plan import Plan
from gpubn.runs.sampling import Run, network_bytes
from gpubn.runs.workers import Workers
from gpubn.studies.histogram import Histogram
from gpubn.support.arrays import slices, to_host
from gpubn.support.progress import Progress

PORTABLE_TALLY = 2**22
"""A tally of up to this many graphs is small enough to send between machines."""

_TALLY_BYTES = {"cuda": 32, "numpy": 96}
_STORED_BYTES_AT_ONCE = 2**24


@dataclass
class Survey:
    statistics: dict[str, Histogram] = field(default_factory=partial(defaultdict, Histogram))
    sightings: Histogram = field(default_factory=Histogram)
    """How many graphs were seen once, twice, …."""
    tally: tuple[NDArray[np.uint64], NDArray[np.int64]] | None = None
    """Each graph's fingerprint and count, if they are few."""

    def measure(self, networks: Networks, with_width: bool) -> None:
        for name, values in raw_statistics(networks, with_width).items():
            self.statistics[name] += Histogram.of(networks.xp, values)


@dataclass(frozen=True)
class Questions:
    """Which networks to measure and which to tally: a leading stretch of the run for each."""

    measured: range
    with_width: bool = False
    tallied: range = range(0)
    most_graphs: int = 0
    """No more distinct graphs than this will be tallied."""


def useful_count(nodes: int, backend: str) -> int:
    """A sample that is informative, and takes seconds where it can."""
    count = min(2**17, 2**22 // nodes**2)
    return max(4096, 256 * count) if backend == "cuda" else max(256, count)


def survey_run(run: Run, questions: Questions, workers: Workers, progress: Progress) -> Survey:
    parts = workers.split(run) if questions.most_graphs <= PORTABLE_TALLY else [run]
    return _merged(workers.map(partial(_survey_part, questions), parts, progress))


def survey_store(folder: Path, run: Run, workers: Workers, progress: Progress) -> Survey:
    """`run` names the stored networks, and the backend to measure them on."""
    return _merged(workers.map(partial(_survey_stored_part, folder), workers.split(run), progress))


def _survey_part(questions: Questions, run: Run, progress: Progress) -> Survey:
    survey, backend, tallied = Survey(), run.backend, questions.tallied
    most_graphs = min(questions.most_graphs, len(run.networks))
    fitting = (backend.free_bytes() - backend.batch_bytes) // _TALLY_BYTES[backend.name]
    if most_graphs > fitting:
        most_graphs, tallied = fitting, tallied[:fitting]
    tally = backend.analysis.new_tally(most_graphs) if run.networks[0] in tallied else None

    for batch in run.batches(progress):
        if batch.ids[0] in questions.measured:
            survey.measure(batch[: questions.measured.stop - batch.ids[0]], questions.with_width)
        if tally and batch.ids[0] in tallied:
            tally.add(batch.parent_rows[: tallied.stop - batch.ids[0]])
    if tally:
        _read_tally(survey, tally, run, portable=most_graphs <= PORTABLE_TALLY)
    return survey


def _read_tally(survey: Survey, tally: Tally, run: Run, portable: bool) -> None:
    fingerprints, counts = tally.entries()
    if portable:
        fingerprints, counts = to_host(fingerprints), to_host(counts)
        survey.tally = fingerprints[counts > 0], counts[counts > 0]
    else:
        slots = Histogram.of(run.backend.xp, counts)
        survey.sightings = Histogram(slots.values[slots.values > 0], slots.counts[slots.values > 0])


def _survey_stored_part(folder: Path, run: Run, progress: Progress) -> Survey:
    from gpubn.store.reading import load

    survey, store = Survey(), load(folder)
    size = network_bytes(Plan.of(**store.settings))
    skipped = run.networks.start - store.ids.start
    for part in slices(len(run.networks), size, _STORED_BYTES_AT_ONCE):
        batch = store[skipped + part.start : skipped + part.stop].without_tables()
        survey.measure(batch.to(run.backend.name), with_width=True)
        progress(len(batch))
    return survey


def _merged(surveys: Iterable[Survey]) -> Survey:
    total, tally, tallied = Survey(), NumpyTally(), False
    for survey in surveys:
        for name, histogram in survey.statistics.items():
            total.statistics[name] += histogram
        total.sightings += survey.sightings
        if survey.tally:
            tally.add_counts(*survey.tally)
            tallied = True
    if tallied:
        total.tally = tally.entries()
        total.sightings = Histogram.of(np, total.tally[1])
    return total
