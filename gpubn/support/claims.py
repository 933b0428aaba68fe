"""Who may write into a folder.

The process that leads a run holds the lock. Its workers may outlive it, so they build every file
in a scratch folder of that run's own. Once it is gone, none of their files can be moved into place.
"""

import errno
import logging
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gpubn.support.files import blaming, is_temporary, temporary_in

LOCK = ".gpubn.lock"


_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_SYSTEM_NAMES = (
    "lost+found",
    "Thumbs.db",
    "desktop.ini",
    "System Volume Information",
    "$RECYCLE.BIN",
)


def is_clutter(path: Path) -> bool:
    """Whether it is hidden, or the system's own: no reason to call a folder taken."""
    return path.name.startswith(".") or path.name in _SYSTEM_NAMES


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other runs out, and shut out what is left of earlier ones. Death releases the lock."""
    # A lock that is only a file would outlive a killed run, and keep its successor out.
    lock = FileLock(folder / LOCK, fallback_to_soft=False)
    with blaming(folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise FileExistsError(
                f"another run is writing to {folder}: let it end, or choose another folder"
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            logging.getLogger("gpubn").warning(
                "The file system of %s has no locks: a second run there would stop this one.",
                folder,
            )
    try:
        for stale in list(filter(is_temporary, folder.iterdir())):
            _remove(stale)
        yield
    finally:
        with suppress(OSError):  # while it is still held, so that it is nobody else's
            (folder / LOCK).unlink()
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
