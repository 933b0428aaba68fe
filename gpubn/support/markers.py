"""The hidden list of the files that gpubn wrote as one output. All other files are the user's.

A marker has a line of JSON for each file: its name, a checksum, and the run that it came from. A
name alone would not do, since the user may edit a file, or delete it and use its name again. A line
is added before its file appears, so no kill leaves a file of gpubn's unlisted.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gpubn.support.claims import hidden_path


class Record(NamedTuple):
    checksum: str
    run: str


def marker_path(folder: Path, name: str | None = None) -> Path:
    return hidden_path(folder, name, ".files")


def read_marker(path: Path) -> dict[str, Record]:
    """Return the records by their files' names. A line that a kill cut short lists nothing."""
    records = {}
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError, RecursionError):
                name, checksum, run = map(str, json.loads(line))
                records[name] = Record(checksum, run)
    return records


def add_to_marker(path: Path, records: Mapping[str, Record]) -> None:
    with path.open("a", encoding="ascii") as file:
        file.writelines(json.dumps([name, *record]) + "\n" for name, record in records.items())


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def holds(path: Path, checksum: str) -> bool:
    """Say whether a path is an ordinary file whose contents have that checksum."""
    return path.is_file() and not path.is_symlink() and checksum_of(path) == checksum


def is_as_recorded(path: Path, records: Mapping[str, Record]) -> bool:
    return path.name in records and holds(path, records[path.name].checksum)
