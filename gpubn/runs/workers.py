"""Jobs on ranges of networks, and where their parts are done: in this process, or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self, TypeVar

from gpubn.backends import choose_backend
from gpubn.backends.base import Backend
from gpubn.support.progress import Progress, no_progress


@dataclass(frozen=True)
class Job:
    """A job looks for its device on first use, so a `part` of it finds its own worker's."""

    networks: range
    backend_name: str

    def part(self, networks: range) -> Self:
        return replace(self, networks=networks)

    def __getstate__(self) -> dict[str, Any]:
        """A device stays with the process that found it."""
        return {name: value for name, value in vars(self).items() if name != "backend"}

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.backend_name)

    def device_facts(self) -> dict[str, Any]:
        backend = self.backend
        return {
            "backend": backend.name,
            "device": backend.device,
            "why_not_gpu": backend.why_not_gpu,
        }

    def networks_at_once(self) -> int:
        """Say how many networks keep this machine's device busy."""
        raise NotImplementedError


AnyJob = TypeVar("AnyJob", bound=Job)
Result = TypeVar("Result")


class Workers(Protocol):
    def device_facts(self, job: Job) -> dict[str, Any]:
        """Describe the devices of the machines that will do the work."""

    def split(self, job: AnyJob) -> Iterable[AnyJob]:
        """Cut a job into parts of a good size for these workers."""

    def map(
        self,
        task: Callable[[AnyJob, Progress], Result],
        parts: Iterable[AnyJob],
        progress: Progress,
    ) -> Iterator[Result]:
        """Yield the result for each part, in any order. `task` must be picklable."""


class ThisProcess:
    def device_facts(self, job: Job) -> dict[str, Any]:
        return job.device_facts()

    def split(self, job: AnyJob) -> Iterable[AnyJob]:
        return [job]

    def map(
        self,
        task: Callable[[AnyJob, Progress], Result],
        parts: Iterable[AnyJob],
        progress: Progress,
    ) -> Iterator[Result]:
        return (task(part, progress) for part in parts)


def on_a_worker(workers: Workers, task: Callable[[AnyJob], Result], job: AnyJob) -> Result:
    """Do a small task that needs a device, which the leading process may lack."""
    [result] = workers.map(partial(_without_progress, task), [job], no_progress)
    return result


def _without_progress(task: Callable[[AnyJob], Result], job: AnyJob, _progress: Progress) -> Result:
    return task(job)
