"""Where the parts of a run are done: in this process, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

from gpubn.runs.jobs import AnyJob, Job, Result
from gpubn.support.progress import Progress, no_progress
from gpubn.support.values import Number


class Workers(Protocol):
    def device_facts(self, job: Job) -> dict[str, Any]:
        """As `Job.device_facts`, for the machines that will do the work."""

    def split(self, job: AnyJob) -> Iterable[AnyJob]:
        """The job in parts of a good size for these workers."""

    def map(
        self,
        work: Callable[[AnyJob, Progress], Result],
        parts: Iterable[AnyJob],
        progress: Progress,
    ) -> Iterator[Result]:
        """The result for each part, in any order. `work` must be picklable."""


class ThisProcess:
    def device_facts(self, job: Job) -> dict[str, Any]:
        return job.device_facts()

    def split(self, job: AnyJob) -> Iterable[AnyJob]:
        return [job]

    def map(
        self,
        work: Callable[[AnyJob, Progress], Result],
        parts: Iterable[AnyJob],
        progress: Progress,
    ) -> Iterator[Result]:
        return (work(part, progress) for part in parts)


@contextmanager
def open_workers(scheduler: str | None, workers: Number | None, backend: str) -> Iterator[Workers]:
    """The cluster at `scheduler`, a local one of `workers` processes, or else this process."""
    if scheduler is None and workers is None:
        yield ThisProcess()
        return
    if scheduler is not None and workers is not None:
        raise ValueError("`scheduler` joins a cluster and `workers` starts one: pass only one")
    if find_spec("distributed") is None:
        raise ValueError('a cluster needs Dask: run pip install -e ".[dask]" in the gpubn folder')
    from gpubn.runs.cluster.connecting import open_client
    from gpubn.runs.cluster.dask_workers import DaskWorkers

    with open_client(scheduler, workers, backend) as client:
        yield DaskWorkers(client)


def on_a_worker(workers: Workers, work: Callable[[AnyJob], Result], job: AnyJob) -> Result:
    """For a small task that needs a device, which the leading process may lack."""
    [result] = workers.map(partial(_without_progress, work), [job], no_progress)
    return result


def _without_progress(work: Callable[[AnyJob], Result], job: AnyJob, _progress: Progress) -> Result:
    return work(job)
