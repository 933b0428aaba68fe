"""What holds for any path that gpubn writes to: whether it may, and who may read the result."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from gpubn.support.values import flag

PathName: TypeAlias = str | os.PathLike[str]

Inputs: TypeAlias = Collection[Path]
"""A command's inputs are the files that it reads, and the folders that it reads whole."""

_NO_PERMISSIONS = (errno.EPERM, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
"""With these, a file system such as FAT says that its files have no permissions."""


def user_path(path: PathName) -> Path:
    """Expand ~ in a path. Unlike `Path.expanduser`, this takes ~draft for an ordinary name."""
    if os.fspath(path) == "-":
        raise ValueError("gpubn does not use standard input or output as a file: give a name")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def unused_name_in(folder: Path) -> Path:
    return folder / secrets.token_hex(8)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make the system's errors name this path, and not a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


def check_not_input(path: Path, inputs: Inputs) -> None:
    """Refuse to touch what the command reads, under whatever name or link it was given."""
    for source in inputs:
        for checked, relation in ((path, "is"), (path.parent, "is inside")):
            if checked.exists() and source.exists() and checked.samefile(source):
                raise FileExistsError(
                    f"{path} {relation} the source, which gpubn never replaces or removes: "
                    "write somewhere else"
                )


def check_new_file(path: Path, overwrite: bool, inputs: Inputs = ()) -> None:
    """Fail before any work is spent on a file that may not be written, and make its folder."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is a device or a pipe, not a file: choose another name")
    check_not_input(path, inputs)
    if not flag("overwrite", overwrite) and os.path.lexists(path):
        raise FileExistsError(f"{path} already exists: choose another name, or pass `overwrite`")
    path.parent.mkdir(parents=True, exist_ok=True)


def copy_access(earlier: Path, new: Path) -> None:
    """Give a new file the owner, group and permissions of an earlier one, if that exists."""
    if not earlier.is_file():
        return
    status = earlier.stat()
    try:
        shutil.copystat(earlier, new)  # unlike copymode, it brings access control lists
        os.utime(new)
    except OSError as error:
        if error.errno in _NO_PERMISSIONS:
            return
        raise
    if os.name == "posix":
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:  # the rights of one group must not pass to another
            new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)
        with suppress(OSError):  # only root may give a file away
            os.chown(new, status.st_uid, -1)


def despite_interruption(steps: Callable[[], object]) -> None:
    """Hold back one Ctrl-C until the steps are done. They must be safe to begin again."""
    try:
        steps()
    except KeyboardInterrupt:
        steps()
        raise
