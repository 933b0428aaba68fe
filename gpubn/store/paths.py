"""Where a store keeps what."""

import re
import shlex
from pathlib import Path

MANIFEST = "gpubn.json"
PARTS = "parts"
SUCCESSOR = ".gpubn.next"
"""A folder with the store that is taking this one's place; see `gpubn.store.starting`."""


def part_path(folder: Path, part: int) -> Path:
    return folder / PARTS / f"part-{part:08}.parquet"


def manifest_path(folder: Path) -> Path:
    """From the moment that a store has a successor, it is the successor that counts."""
    successors = folder / SUCCESSOR / MANIFEST
    return successors if successors.is_file() else folder / MANIFEST


def present_parts(folder: Path) -> set[int]:
    """List the store's parts that are in place. Those of a store that it replaces do not count."""
    return part_files(folder) if manifest_path(folder) == folder / MANIFEST else set()


def part_files(folder: Path) -> set[int]:
    """List the numbers of the files that are named as parts, whichever store they are of."""
    names = (
        re.fullmatch(r"part-(\d{8,})\.parquet", path.name) for path in folder.glob(f"{PARTS}/*")
    )
    return {int(name[1]) for name in names if name}


def resume_command(folder: Path) -> str:
    return f"gpubn sample -o {shlex.quote(str(folder))} --resume"
