"""Who may write into a folder.

The process that leads a run holds the lock. Its workers may outlive it, so they build every file
in a scratch folder of that run's own. Once it is gone, none of their files can be moved into place.
"""

import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gpubn.support.files import blaming, is_temporary, temporary_in

LOCK = ".gpubn.lock"


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other runs out, and shut out what is left of earlier ones. Death releases the lock."""
    lock = FileLock(folder / LOCK)
    with blaming(folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise FileExistsError(
                f"another run is writing to {folder}: let it end, or choose another folder"
            ) from None
    try:
        for stale in list(filter(is_temporary, folder.iterdir())):
            _remove(stale)
        yield
    finally:
        lock.release()


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """An absolute path, since workers have working directories of their own."""
    scratch = temporary_in(folder.absolute())
    with blaming(folder):
        scratch.mkdir()
    try:
        yield scratch
    finally:
        with suppress(OSError):  # a full disk can refuse even this; the first error says more
            _remove(scratch)


def check_claim(scratch: Path) -> None:
    """For a worker, before it draws anything."""
    if not scratch.is_dir():
        raise FileNotFoundError(
            f"a worker on {platform.node()} cannot see this run's files in {scratch.parent}: "
            "the folder must be on storage that every worker shares, under the same path"
        )


def _remove(temporary: Path) -> None:
    if temporary.is_dir():
        # The rename shuts writers out at a stroke, where deleting would race with them.
        shutil.rmtree(temporary.rename(temporary_in(temporary.parent)), ignore_errors=True)
    else:
        temporary.unlink(missing_ok=True)
