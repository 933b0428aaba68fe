"""Where the parts of a run are done: in this process, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

from gpubn.runs.sampling import Run
from gpubn.support.progress import Progress
from gpubn.support.values import Number

Result = TypeVar("Result")


class Workers(Protocol):
    def device_facts(self, run: Run) -> dict[str, Any]:
        """As `Run.device_facts`, for the machines that will do the work."""

    def split(self, run: Run) -> Iterable[Run]:
        """The run in parts of a good size for these workers."""

    def map(
        self, work: Callable[[Run, Progress], Result], parts: Iterable[Run], progress: Progress
    ) -> Iterator[Result]:
        """The result for each part, in any order. `work` must be picklable."""


class ThisProcess:
    def device_facts(self, run: Run) -> dict[str, Any]:
        return run.device_facts()

    def split(self, run: Run) -> Iterable[Run]:
        return [run]

    def map(
        self, work: Callable[[Run, Progress], Result], parts: Iterable[Run], progress: Progress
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
        raise ValueError('a cluster needs Dask: run pip install ".[dask]" in the gpubn folder')
    from gpubn.runs.cluster.connecting import open_client
    from gpubn.runs.cluster.dask_workers import DaskWorkers

    with open_client(scheduler, workers, backend) as client:
        yield DaskWorkers(client)
