"""What an output's name asks for (a store, a file, or a folder of files), and what it spares."""

import os
from pathlib import Path

from gpubn.formats.registry import FORMATS, Format, choose_format, format_of
from gpubn.store.manifest import MANIFEST, PARTS
from gpubn.store.reader import Store
from gpubn.support.files import Inputs, user_path

_OTHER_FILES = ".gz .h5 .json .npy .npz .pdf .pkl .png .svg .txt .zip"


def inputs_of(source: object) -> Inputs:
    """List what a source is read from, which no output may touch. One in memory has nothing."""
    if isinstance(source, list | tuple):
        return [path for item in source for path in inputs_of(item)]
    if isinstance(source, Store):
        source = source.path
    if not isinstance(source, str | os.PathLike):
        return []
    path = user_path(source)
    return [path / MANIFEST, path / PARTS] if path.is_dir() else [path]


def names_a_file(path: Path) -> bool:
    return format_of(path) is not None or path.suffix.lower() == ".txt"


def check_store_name(path: Path) -> None:
    if path.is_dir():
        return
    if format_of(path):
        raise ValueError(f"a store is a folder, and {path} looks like a file: for that, use write")
    if path.suffix.lower() in _OTHER_FILES.split():
        endings = ", ".join(each.endings[0] for each in FORMATS.values())
        raise ValueError(
            f"{path} looks like a file in a format that gpubn does not write: "
            f"name a folder for a store, or a file ending in {endings}"
        )


def format_for(path: Path, format_name: str | None) -> Format | None:
    """Return the format that a path and a format's name ask for, or None for a store."""
    if format_name is None and format_of(path) is None:
        check_store_name(path)
        return None
    return choose_format(path, format_name)
