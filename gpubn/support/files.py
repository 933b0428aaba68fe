"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from gpubn.support.values import flag

PathName: TypeAlias = str | os.PathLike[str]


def user_path(path: PathName) -> Path:
    """With ~ expanded. Unlike `Path.expanduser`, it takes ~draft for an ordinary name."""
    if os.fspath(path) == "-":
        raise ValueError("gpubn does not use standard input or output as a file: give a name")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def temporary_in(folder: Path) -> Path:
    return folder / f".gpubn-{secrets.token_hex(8)}.tmp"


def is_temporary(path: Path) -> bool:
    return path.match(".gpubn-*.tmp")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make the system's errors name this path, and not a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def whole_file(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A temporary path, in `scratch` or alongside, that becomes `path` if the block succeeds."""
    temporary = temporary_in(scratch or path.parent)
    try:
        with blaming(path):
            yield temporary
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_new_file(path: Path, overwrite: bool) -> None:
    """Fail before any work is spent on a file that may not be written."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file")
    if not flag("overwrite", overwrite) and os.path.lexists(path):
        raise FileExistsError(f"{path} already exists: choose another name, or pass `overwrite`")
    path.parent.mkdir(parents=True, exist_ok=True)
