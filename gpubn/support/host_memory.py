"""How much of the host's memory this process may still take.

That is the least of what the machine has free, what `ulimit` allows, and what is left in each
control group around the process. Containers and job schedulers set their limits through those.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_NO_LIMIT = 2**62


class _GroupFiles(NamedTuple):
    mount: str
    limit: str
    usage: str
    cached_files: str
    """This is the line of `memory.stat` for cached files that the kernel would give up."""


_VERSION_1 = _GroupFiles(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
)
_VERSION_2 = _GroupFiles("", "memory.max", "memory.current", "inactive_file")


def free_host_bytes() -> int:
    """Return how many more bytes this process can use."""
    bounds = [psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_groups()]
    return max(0, min(bounds))


def _left_by_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        for resource, used in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            limit, _ = process.rlimit(resource)
            if limit != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), used)


def _left_by_groups() -> Iterator[int]:
    for folder, files, limit in _limited_groups():
        with suppress(OSError):  # the process may have been moved, and its group removed
            counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            used = int((folder / files.usage).read_text())
            yield limit - used + int(counts.get(files.cached_files, 0))


@cache
def _limited_groups() -> list[tuple[Path, _GroupFiles, int]]:
    """List the groups around this process that have a limit. A job's is often an ancestor."""
    found = []
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files, group = _VERSION_1 if controllers else _VERSION_2, Path(name.lstrip("/"))
        for folder in (_GROUPS / files.mount / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # it is hidden from a container, or says "max"
                if (limit := int((folder / files.limit).read_text())) < _NO_LIMIT:
                    found.append((folder, files, limit))
    return found
