"""The text formats that a network can be written in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpubn.io.xmlbif import to_xmlbif
from gpubn.network import Network


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    render: Callable[[Network], Iterator[str]]
    needs_tables: bool = True


FORMATS = {
    file_format.name: file_format
    for file_format in [Format("xmlbif", (".bifxml", ".xmlbif", ".xml"), to_xmlbif)]
}


def format_of(path: Path) -> Format | None:
    return next((found for found in FORMATS.values() if path.suffix.lower() in found.endings), None)
