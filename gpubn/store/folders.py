"""A folder with a file for each network."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gpubn.formats.registry import Format
from gpubn.formats.writing import write_text
from gpubn.model.networks import Networks
from gpubn.support.files import check_new_file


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
