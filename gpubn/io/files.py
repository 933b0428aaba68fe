"""One file for each network."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from gpubn.io.formats import Format, choose_format
from gpubn.network import Network
from gpubn.networks import Networks

_PIECES_AT_ONCE = 64


def user_path(path: str | os.PathLike[str]) -> Path:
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
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(f"{path} already exists: choose another name, or pass `overwrite`")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_network(network: Network, path: Path, format_name: str | None, overwrite: bool) -> None:
    file_format = choose_format(path, format_name)
    file_format.check_tables(network.probabilities is not None)
    check_new_file(path, overwrite)
    write_text(network, path, file_format)


def write_text(
    network: Network, path: Path, file_format: Format, scratch: Path | None = None
) -> None:
    pieces = file_format.render(network)
    with whole_file(path, scratch) as temporary, temporary.open("wb") as file:
        while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
            file.write(text.encode())


def prepare_folder(folder: Path, ids: range, file_format: Format, overwrite: bool) -> None:
    """Fail before any work is spent, if a file of these networks may not be written."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    ending = file_format.endings[0]
    with os.scandir(folder) as entries:
        for entry in entries:
            match = re.fullmatch(rf"network(\d+){re.escape(ending)}", entry.name, re.IGNORECASE)
            if match and int(match[1]) in ids:
                check_new_file(Path(entry), overwrite)


def fill_folder(
    batches: Iterable[Networks], folder: Path, file_format: Format, scratch: Path | None = None
) -> None:
    """Write network k to `folder`/network<k>.<ending>."""
    for batch in batches:
        for network in batch:
            path = folder / f"network{network.id:06}{file_format.endings[0]}"
            write_text(network, path, file_format, scratch)
