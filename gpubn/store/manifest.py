"""Where a store keeps what, and its description of itself. docs/store.md specifies both."""

import json
import math
import re
import shlex
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gpubn import __version__
from gpubn.inputs.names import Names
from gpubn.model.origins import Drawn, Origin, origin_from
from gpubn.model.structure import Structure
from gpubn.support import bits

MANIFEST = "gpubn.json"
PARTS = "parts"
SUCCESSOR = ".gpubn.next"
"""This folder has the store that is replacing this one; see `gpubn.store.replacement`."""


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


FORMAT = 2

_PART_BYTES = (2**20, 2**27)
_USUAL_PARTS = 64

_FORMAT_1 = {
    "origin": {"kind": "drawn"},
    "names": None,
    "structure": None,
    "on_grid": True,
    "listed_ids": False,
}
"""Format 1 lacks these fields, which are the same for every store of that format."""


class NewerFormatError(ValueError):
    pass


@dataclass(frozen=True)
class Sizes:
    """These are the sizes of a typical network of a store."""

    nodes: int
    arcs: int
    entries: float
    states_vary: bool

    @classmethod
    def of(cls, origin: Origin, arcs: int, entries: float) -> "Sizes":
        return cls(
            origin.nodes, arcs, entries, origin.prior.fewest_states < origin.prior.most_states
        )

    @property
    def graph_column(self) -> str:
        """This names the column of graphs: bits, which are quick, unless a list is much shorter."""
        return "arcs" if 4 * self._graph_bytes("arcs") < self._graph_bytes("parents") else "parents"

    def _graph_bytes(self, column: str) -> int:
        return (
            2 * self.arcs + 8 if column == "arcs" else self.nodes * bits.bytes_per_set(self.nodes)
        )

    @property
    def stored_bytes(self) -> float:
        """A network takes about this much on disk."""
        return (
            self._graph_bytes(self.graph_column) + self.nodes * self.states_vary + 4 * self.entries
        )

    @property
    def least_stored_bytes(self) -> float:
        """A network surely takes this much on disk. Sizes that are only estimated count by half."""
        known = self.graph_column == "parents" and not self.entries
        return self.stored_bytes / (1 if known else 2)

    def networks_per_part(self, count: int) -> int:
        share = self.stored_bytes * count / _USUAL_PARTS
        return math.ceil(min(max(_PART_BYTES[0], share), _PART_BYTES[1]) / self.stored_bytes)


@dataclass(frozen=True)
class Manifest:
    origin: Origin
    names: Names
    first: int
    count: int
    networks_per_part: int
    graph_column: str
    on_grid: bool = True
    listed_ids: bool = False
    """If the networks were picked out of a run, `first` is 0 and counts places."""
    structure: Structure | None = None
    """If only tables were drawn, every network has this structure."""
    format: int = FORMAT
    version: str = __version__
    written: str | None = field(default=None, compare=False)
    """The manifest was read from this text."""

    @classmethod
    def from_json(cls, text: bytes) -> "Manifest":
        """Parse a manifest, or raise ValueError if it is damaged."""
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT:
                raise NewerFormatError(
                    f"is in store format {fields['format']}, and gpubn {__version__} "
                    f"reads up to format {FORMAT}: upgrade gpubn"
                )
            if fields.pop("checksum") != _checksum(fields):
                raise ValueError("it does not match its checksum")
            return cls._from_fields(fields, text.decode())
        except (TypeError, KeyError, RecursionError) as error:
            raise ValueError(repr(error)) from error

    @classmethod
    def _from_fields(cls, fields: dict[str, Any], written: str) -> "Manifest":
        fields = _FORMAT_1 | fields if fields["format"] == 1 else fields
        origin = origin_from(fields.pop("origin"), fields.pop("settings"), fields.pop("stream"))
        sizes = (fields["count"], fields["networks_per_part"], origin.nodes, fields["first"] + 1)
        if not all(isinstance(size, int) and size > 0 for size in sizes):
            raise ValueError("a size is not a positive whole number")
        named, structure = fields.pop("names"), fields.pop("structure")
        names = Names.of(**named) if named else Names.default(origin.nodes)
        if structure:
            parents = tuple(map(tuple, structure["parents"]))
            structure = Structure(parents, tuple(structure["states"]), names)
        return cls(origin, names, **fields, structure=structure, written=written)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """These are the fields as they stand in the file, less the checksum."""
        if self.written is not None:  # a later release may know of more settings than it had
            return {
                name: value
                for name, value in json.loads(self.written).items()
                if name != "checksum"
            }
        structure = self.structure
        return {
            "format": self.format,
            "stream": self.origin.stream,
            "version": self.version,
            "origin": self.origin.to_record(),
            "settings": self.origin.settings(),
            "first": self.first,
            "count": self.count,
            "listed_ids": self.listed_ids,
            "networks_per_part": self.networks_per_part,
            "graph_column": self.graph_column,
            "on_grid": self.on_grid,
            "names": self.names.to_record(),
            "structure": structure and {"parents": structure.parents, "states": structure.states},
        }

    @cached_property
    def text(self) -> bytes:
        return signed(self.fields)

    def label(self, part: int) -> bytes:
        """Return the text that ties a part to its run, and to its networks in that."""
        networks = self.networks_of(part)
        label = {name: self.fields[name] for name in ("format", "stream", "settings")}
        extent = {"first": networks.start, "count": len(networks)}
        return json.dumps(label | extent, sort_keys=True).encode()

    @property
    def describes_a_run(self) -> bool:
        """This is true if the manifest says all that it takes to draw its networks again."""
        return self.structure is not None or (
            isinstance(self.origin, Drawn) and not self.listed_ids
        )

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


def signed(fields: dict[str, Any]) -> bytes:
    """Write a manifest's text: a field to a line, and then the checksum."""
    fields = fields | {"checksum": _checksum(fields)}
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _checksum(fields: dict[str, Any]) -> str:
    """Without a checksum, one flipped digit of the seed would make `resume` replace every part."""
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"
