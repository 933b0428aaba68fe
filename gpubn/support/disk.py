"""Room on a disk, and writes that outlast a power cut."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gpubn.support.files import blaming, copy_access, unused_name_in
from gpubn.support.values import format_bytes


def _nearest_existing(path: Path) -> Path:
    path = path.absolute()
    return next(each for each in (path, *path.parents) if each.exists())


def check_disk(path: Path, count: int, bytes_each: float, reclaimed: float = 0) -> None:
    """Refuse what cannot fit, once `reclaimed` bytes of earlier output have been freed."""
    free = shutil.disk_usage(_nearest_existing(path)).free + reclaimed
    if count * bytes_each > free:
        raise ValueError(
            f"{count:,} networks need {format_bytes(count * bytes_each)} or more, and the disk of "
            f"{path} has {format_bytes(free)} free: make room, or write fewer or smaller networks"
        )


def sync_folder(folder: Path) -> None:
    """Make a folder's list of names durable, where the system can."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def make_durable_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_durable_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


@contextmanager
def durable_file(path: Path, scratch: Path, sibling: Path | None = None) -> Iterator[BinaryIO]:
    """Build a file in `scratch`, and name it `path` only once its contents are on the disk.

    It is as private as the file that it replaces, or else as `sibling`.
    """
    draft = unused_name_in(scratch)
    with blaming(path):
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        copy_access(sibling if sibling and not path.exists() else path, draft)
        draft.replace(path)
    sync_folder(path.parent)


@contextmanager
def flushing_ahead(file: BinaryIO) -> Iterator[Callable[[], None]]:
    """Give a call that sets the disk to work on what is written so far, without waiting."""
    flushes: list[Future[None]] = []

    def start_flush() -> None:
        if not flushes or flushes[-1].done():
            flushes.append(thread.submit(os.fsync, file.fileno()))

    with ThreadPoolExecutor(1) as thread:
        yield start_flush
    for flush in flushes:
        flush.result()  # the system reports a failed write to one fsync only
