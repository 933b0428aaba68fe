"""Where the parts of a run are done: in this process, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from gpubn.backends.base import Progress
from gpubn.sampling import Run
from gpubn.values import Number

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
    yield ThisProcess()
