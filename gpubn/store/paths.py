"""Where a store keeps what."""

import re
import shlex
from pathlib import Path

MANIFEST = "gpubn.json"
PARTS = "parts"


def part_path(folder: Path, part: int) -> Path:
    return folder / PARTS / f"part-{part:08}.parquet"


def present_parts(folder: Path) -> set[int]:
    names = (
        re.fullmatch(r"part-(\d{8,})\.parquet", path.name) for path in folder.glob(f"{PARTS}/*")
    )
    return {int(name[1]) for name in names if name}


def resume_command(folder: Path) -> str:
    return f"gpubn sample -o {shlex.quote(str(folder))} --resume"
