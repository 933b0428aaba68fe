"""A store's description of itself. docs/store.md specifies the layout."""

import json
import math
import re
import shlex
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from gpubn import __version__
from gpubn.runs.plan import STREAM, Plan
from gpubn.support import bits
from gpubn.tables.sizes import forecast

FORMAT = 1
MANIFEST = "gpubn.json"
PARTS = "parts"

_PART_BYTES = (2**20, 2**27)
_USUAL_PARTS = 64


@dataclass(frozen=True)
class Manifest:
    format: int
    stream: int
    version: str
    settings: dict[str, Any]
    first: int
    count: int
    networks_per_part: int
    graph_column: str

    @classmethod
    def describing(cls, plan: Plan, networks: range) -> "Manifest":
        size = stored_bytes(plan)
        part_bytes = min(max(_PART_BYTES[0], size * len(networks) / _USUAL_PARTS), _PART_BYTES[1])
        return cls(
            FORMAT,
            STREAM,
            __version__,
            plan.settings(),
            networks.start,
            len(networks),
            math.ceil(part_bytes / size),
            _graph_column(plan)[0],
        )

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not folder.exists():
            raise FileNotFoundError(f"{folder} does not exist")
        if not path.is_file():
            raise ValueError(f"{folder} is not a gpubn store: it has no {MANIFEST}")
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] <= FORMAT:
                if fields.pop("checksum") != _checksum(fields):
                    raise ValueError("it does not match its checksum")
                return cls(**fields)._checked()
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from error
        raise ValueError(
            f"{folder} is in store format {fields['format']}, and gpubn {__version__} "
            f"reads up to format {FORMAT}: upgrade gpubn"
        )

    def _checked(self) -> "Manifest":
        sizes = (self.count, self.networks_per_part, self.settings["nodes"], self.first + 1)
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("a size is not a positive whole number")
        return self

    def to_json(self) -> str:
        fields = asdict(self)
        return json.dumps(fields | {"checksum": _checksum(fields)}, indent=2) + "\n"

    def plan(self) -> Plan:
        return replace(Plan.of(**self.settings), stream=self.stream)

    @property
    def networks(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def parts(self) -> int:
        return -(-self.count // self.networks_per_part)

    def networks_of(self, part: int) -> range:
        return self.networks[part * self.networks_per_part :][: self.networks_per_part]

    def part_of(self, network: int) -> int:
        return (network - self.first) // self.networks_per_part


def _checksum(fields: dict[str, Any]) -> str:
    """Without it, one flipped digit of the seed would make `resume` replace every part."""
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def holds_store(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def has_own_manifest(folder: Path) -> bool:
    """Whether gpubn wrote the file of that name, in any format, and sound or not."""
    try:
        return {"format", "stream", "settings"} <= json.loads(
            (folder / MANIFEST).read_bytes()
        ).keys()
    except (ValueError, AttributeError, RecursionError, IsADirectoryError):
        return False


def resume_command(folder: Path) -> str:
    return f"gpubn sample -o {shlex.quote(str(folder))} --resume"


def part_path(folder: Path, part: int) -> Path:
    return folder / PARTS / f"part-{part:08}.parquet"


def present_parts(folder: Path) -> set[int]:
    names = (
        re.fullmatch(r"part-(\d{8,})\.parquet", path.name) for path in folder.glob(f"{PARTS}/*")
    )
    return {int(name[1]) for name in names if name}


def missing_parts(folder: Path, manifest: Manifest) -> Iterator[int]:
    present = present_parts(folder)
    return (part for part in range(manifest.parts) if part not in present)


def stored_bytes(plan: Plan) -> float:
    """About what one network takes on disk."""
    states = plan.space.nodes * (plan.tables.fewest_states < plan.tables.most_states)
    return _graph_column(plan)[1] + states + 4 * forecast(plan).entries


def least_stored_bytes(plan: Plan) -> float:
    """Bits have a known size. Tables and lists of arcs get the benefit of the doubt."""
    known = _graph_column(plan)[0] == "parents" and not plan.tables.cpts
    return stored_bytes(plan) / (1 if known else 2)


def _graph_column(plan: Plan) -> tuple[str, int]:
    """Its name, and its bytes for a network. Bits are far quicker to write, so they win ties."""
    as_bits = plan.space.nodes * bits.bytes_per_row(plan.space.nodes)
    as_list = 2 * plan.space.typical_arcs + 8
    return ("arcs", as_list) if 4 * as_list < as_bits else ("parents", as_bits)
