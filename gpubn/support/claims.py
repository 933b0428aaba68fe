"""One writer at a time for each output, and a folder of its own to build it in.

An output is a whole folder, or a name in one. Its writer holds a hidden lock, and works in a hidden
scratch folder of the same name. The lock goes with the process, however that ends, so scratch whose
lock is free is a dead run's, and anyone may clear it.

Workers may outlive the process that leads their run. So each run's scratch has a path that no other
will have: once it is gone, none of their files can be moved into place.
"""

import errno
import hashlib
import logging
import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from gpubn.support.files import Inputs, blaming, check_new_file, copy_access, unused_name_in

_CLAIM = re.compile(r"(\.gpubn(?:-[0-9a-f]{16})?)\.(?:lock|tmp)")
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_SYSTEM_NAMES = (
    "lost+found",
    "Thumbs.db",
    "desktop.ini",
    "System Volume Information",
    "$RECYCLE.BIN",
)

_SECONDS_FOR_A_LOCK = 0.25
"""Another run may hold a lock for a moment, only to learn whether it is free."""
_NAMES_SEARCHED_FOR_ONE_FILE = 250
"""To list a whole folder for each file would make writing n files take n² steps."""


def is_clutter(path: Path) -> bool:
    """Say whether a file is hidden or the system's own, and so leaves its folder free."""
    return path.name.startswith(".") or path.name in _SYSTEM_NAMES


def hidden_path(folder: Path, name: str | None, ending: str) -> Path:
    """Name a file that gpubn keeps about the output `name`, or about the folder if that is None."""
    tag = "-" + hashlib.sha256(os.fsencode(name)).hexdigest()[:16] if name else ""
    return folder / f".gpubn{tag}{ending}"


@contextmanager
def claimed(folder: Path, name: str | None = None) -> Iterator[Path]:
    """Keep other runs from the folder, or from one name in it, and give an empty scratch folder.

    Its path is absolute, since workers have working directories of their own.
    """
    with _claim(folder, name) as scratch:
        with blaming(folder / (name or "")):
            scratch.mkdir()
        yield scratch


@contextmanager
def new_file(path: Path, overwrite: bool, inputs: Inputs = ()) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` at a stroke if the block succeeds."""
    check_new_file(path, overwrite, inputs)
    with _claim(path.parent, path.name) as draft, blaming(path):
        yield draft
        copy_access(path, draft)
        check_new_file(path, overwrite)  # a file may have come while this one was written
        draft.replace(path)


def folder_of(scratch: Path) -> Path:
    """Return the folder that was claimed."""
    return scratch.parents[1]


def scratch_files(folder: Path) -> Iterator[Path]:
    """List what runs have half written there."""
    for work in folder.glob(".gpubn*.tmp"):
        for parent, _, names in os.walk(work):
            yield from (Path(parent, name) for name in names)


def check_claim(scratch: Path) -> None:
    """Fail, before a worker draws anything, if it could not deliver it."""
    if not scratch.is_dir():
        raise FileNotFoundError(
            f"a worker on {platform.node()} cannot see this run's files in {folder_of(scratch)}: "
            "the folder must be on storage that every worker shares, under the same path"
        )


@contextmanager
def _claim(folder: Path, name: str | None) -> Iterator[Path]:
    """Hold an output's lock, and give an unused path in its hidden folder, which is empty."""
    output, work = folder / (name or ""), hidden_path(folder.absolute(), name, ".tmp")
    scratch = unused_name_in(work)
    with _locked(work, output, _SECONDS_FOR_A_LOCK) as has_locks:
        try:
            with blaming(output):
                _remove(work)
                if has_locks:
                    _clear_dead_runs(work, _NAMES_SEARCHED_FOR_ONE_FILE if name else None)
                elif not name:
                    logging.getLogger("gpubn").warning(
                        "The file system of %s has no locks: a second run there would stop "
                        "this one.",
                        folder,
                    )
                # A file may be meant to be private. A folder's workers may be other users.
                work.mkdir(0o700 if name else 0o777, exist_ok=not name)
            yield scratch
        finally:
            with suppress(OSError):  # a full disk can refuse even this; the first error says more
                if scratch.exists():
                    _remove(work)
                else:  # it is in place; or a later run has taken over, and the folder is not empty
                    work.rmdir()


@contextmanager
def _locked(work: Path, output: Path, seconds: float) -> Iterator[bool]:
    """Hold the lock of `work`, and tell whether the file system has locks at all."""
    path = work.with_suffix(".lock")
    # A lock that is only a file would outlive a killed run, and keep its successor out.
    lock = FileLock(path, fallback_to_soft=False)
    with blaming(output):
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            raise FileExistsError(
                f"another run is writing to {output}: let it end, or write somewhere else"
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
    try:
        yield lock.is_locked
    finally:
        try:
            with suppress(OSError):  # while it is still held, so that it is nobody else's
                path.unlink()
        finally:
            lock.release()


def _clear_dead_runs(own: Path, most_names: int | None) -> None:
    try:
        with os.scandir(own.parent) as entries:
            found = [_CLAIM.fullmatch(entry.name) for entry in islice(entries, most_names)]
    except PermissionError:  # a folder may take files without showing them
        return
    for work in {own.with_name(f"{match[1]}.tmp") for match in found if match} - {own}:
        with suppress(OSError), _locked(work, work, 0):  # it may be alive, or another user's
            _remove(work)


def _remove(work: Path) -> None:
    if work.is_symlink() or not work.is_dir():
        work.unlink(missing_ok=True)
        return
    # A rename shuts workers out at a stroke, where deleting would race with them.
    for scratch in list(work.iterdir()):
        scratch.rename(unused_name_in(work))
    shutil.rmtree(work, ignore_errors=True)  # on NFS, a file stays while a worker has it open
