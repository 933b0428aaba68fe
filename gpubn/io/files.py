"""One file for each network."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from gpubn.io.formats import Format, choose_format
from gpubn.network import Network
from gpubn.networks import Networks

_PIECES_AT_ONCE = 64


@contextmanager
def whole_file(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A temporary path, in `scratch` or alongside, that becomes `path` if the block succeeds."""
    temporary = (scratch or path.parent) / f".gpubn-{secrets.token_hex(8)}.tmp"
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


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


def write_text(network: Network, path: Path, file_format: Format) -> None:
    pieces = file_format.render(network)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
            file.write(text.encode())


def write_folder(
    batches: Iterable[Networks], ids: range, folder: Path, file_format: Format, overwrite: bool
) -> None:
    """Write network k to `folder`/network<k>.<ending>."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    ending = file_format.endings[0]
    with os.scandir(folder) as entries:
        for entry in entries:
            match = re.fullmatch(rf"network(\d+){re.escape(ending)}", entry.name, re.IGNORECASE)
            if match and int(match[1]) in ids:
                check_new_file(Path(entry), overwrite)
    for batch in batches:
        for network in batch:
            write_text(network, folder / f"network{network.id:06}{ending}", file_format)
