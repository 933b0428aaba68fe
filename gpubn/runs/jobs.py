"""Work on a range of networks, which can be cut into parts and sent to other machines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from gpubn.backends import choose_backend
from gpubn.backends.base import Backend


@dataclass(frozen=True)
class Job:
    """It looks for its device on first use, so a `part` of it finds its own worker's."""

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
        """Enough to keep this machine's device busy."""
        raise NotImplementedError


AnyJob = TypeVar("AnyJob", bound=Job)
Result = TypeVar("Result")
