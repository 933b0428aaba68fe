"""One streamed pass over a run, keeping only summaries that can be added up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis.queries import raw_statistics
from gpubn.backends.base import Tally
from gpubn.backends.tally import NumpyTally
from gpubn.model.batch import Batch, concatenate, graph_bytes, network_range
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.runs.sources import Source
from gpubn.runs.workers import Job, Workers
from gpubn.studies.histogram import Histogram
from gpubn.studies.measures import Measures
from gpubn.support.arrays import cut, to_host
from gpubn.support.progress import Progress, no_progress

PORTABLE_TALLY = 2**22
"""A tally of up to this many graphs is small enough to send between machines."""

_FEWEST_SLOW_GRAPHS = 128
_TALLY_BYTES = {"cuda": 32, "numpy": 96}
_STORED_BYTES_AT_ONCE = 2**24


@dataclass
class Survey:
    statistics: dict[str, Histogram] = field(default_factory=partial(defaultdict, Histogram))
    real_values: dict[str, Histogram] = field(default_factory=partial(defaultdict, Histogram))
    sightings: Histogram = field(default_factory=Histogram)
    """This counts the graphs that were seen once, twice, and so on."""
    tally: tuple[NDArray[np.uint64], NDArray[np.int64]] | None = None
    """If the graphs are few, this has each one's fingerprint and count."""

    def measure(self, batch: Batch, questions: "Questions") -> None:
        measures = questions.measures
        with batch.selected():
            if measures is None or measures.counted:
                for name, values in raw_statistics(batch.parent_sets, questions.with_width).items():
                    self.statistics[name] += Histogram.of(batch.xp, values)
            for name, values in measures.real_values(batch).items() if measures else ():
                self.real_values[name] += Histogram.of_reals(values)


@dataclass(frozen=True)
class Questions:
    """These say which networks to measure and which to tally, from the start of the run."""

    measured: range
    with_width: bool = False
    tallied: range = range(0)
    most_graphs: int = 0
    """No more distinct graphs than this will be tallied."""
    measures: Measures | None = None
    """If this is None, all the backends' whole numbers are taken."""


def useful_count(nodes: int, backend: str) -> int:
    """Choose a size of sample that is informative, and takes seconds where it can."""
    count = min(2**17, 2**22 // nodes**2)
    return max(4096, 256 * count) if backend == "cuda" else max(256, count)


def with_useful_count(
    run: Run[SamplePlan], options: dict[str, Any], backend: str
) -> Run[SamplePlan]:
    """Give a run a useful count, unless the user's `options` say how many."""
    if options.keys() & {"count", "chains"}:
        return run
    count = useful_count(run.plan.origin.nodes, backend)
    run = run.part(network_range(run.networks.start, count))
    if run.plan.graphs.space.max_width is None:
        return run
    # A tight width can make each graph thousands of times dearer.
    return run.part(run.networks[: max(_FEWEST_SLOW_GRAPHS, run.networks_within(10, backend))])


@dataclass(frozen=True)
class Reading(Job):
    """This job goes through a source. Its `networks` are places in that."""

    source: Source
    with_tables: bool = False

    def networks_at_once(self) -> int:
        tables = 4 * self.source.entries_each * self.with_tables
        return max(1, int(_STORED_BYTES_AT_ONCE / (graph_bytes(self.source.origin.nodes) + tables)))

    def batches(self, progress: Progress = no_progress, small: bool = False) -> Iterator[Batch]:
        """Bring the networks to the job's device, in batches that are worth sending there."""
        for places in cut(self.networks, self.networks_at_once()):
            batch = concatenate(list(self.source.read(places, self.with_tables)))
            for piece in batch.in_pieces() if small else [batch]:
                yield piece.to(self.backend.name)
                progress(len(piece))


def take_survey(
    job: Run[SamplePlan] | Reading, questions: Questions, workers: Workers, progress: Progress
) -> Survey:
    """Survey a run as it is drawn, or a source as it is read. Progress is in networks."""
    parts = workers.split(job) if questions.most_graphs <= PORTABLE_TALLY else [job]
    return _merged(workers.map(partial(_survey_part, questions), parts, progress))


def _survey_part(
    questions: Questions, job: Run[SamplePlan] | Reading, progress: Progress
) -> Survey:
    survey, backend, tallied, at = Survey(), job.backend, questions.tallied, job.networks.start
    most_graphs = min(questions.most_graphs, len(job.networks))
    fitting = (backend.free_bytes() - backend.batch_bytes) // _TALLY_BYTES[backend.name]
    if most_graphs > fitting:
        most_graphs, tallied = fitting, tallied[:fitting]
    tally = backend.analysis.new_tally(most_graphs) if at in tallied else None

    for batch in job.batches(progress, small=backend.name == "numpy"):
        if at in questions.measured:
            survey.measure(batch[: questions.measured.stop - at], questions)
        if tally and at in tallied:
            tally.add(batch.parent_sets[: tallied.stop - at])
        at += len(batch)
    if tally:
        _read_tally(survey, tally, backend.xp, portable=most_graphs <= PORTABLE_TALLY)
    return survey


def _read_tally(survey: Survey, tally: Tally, xp: ModuleType, portable: bool) -> None:
    fingerprints, counts = tally.entries()
    if portable:
        fingerprints, counts = to_host(fingerprints), to_host(counts)
        survey.tally = fingerprints[counts > 0], counts[counts > 0]
    else:
        slots = Histogram.of(xp, counts)
        survey.sightings = Histogram(slots.values[slots.values > 0], slots.counts[slots.values > 0])


def _merged(surveys: Iterable[Survey]) -> Survey:
    total, tally, tallied = Survey(), NumpyTally(), False
    for survey in surveys:
        for name, histogram in survey.statistics.items():
            total.statistics[name] += histogram
        for name, values in survey.real_values.items():
            total.real_values[name] += values
        total.sightings += survey.sightings
        if survey.tally:
            tally.add_counts(*survey.tally)
            tallied = True
    if tallied:
        total.tally = tally.entries()
        total.sightings = Histogram.of(np, total.tally[1])
    return total
