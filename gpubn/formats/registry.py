"""The text formats that a network can be written in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpubn.formats.bif import to_bif
from gpubn.formats.graph_formats import to_adjacency_csv, to_dot, to_model_string
from gpubn.formats.hugin import to_net
from gpubn.formats.uai import to_uai
from gpubn.formats.xmlbif import to_xmlbif
from gpubn.model.network import Network
from gpubn.support.values import one_of


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    render: Callable[[Network], Iterator[str]]
    """The file's text, in pieces of bounded size."""
    needs_tables: bool = True

    def check_tables(self, present: bool) -> None:
        if self.needs_tables and not present:
            others = ", ".join(name for name, other in FORMATS.items() if not other.needs_tables)
            raise ValueError(
                f"{self.name} files hold tables, and a network drawn with cpts=False (--no-cpts) "
                f"has no tables; the formats for graphs alone are {others}"
            )


FORMATS = {
    file_format.name: file_format
    for file_format in [
        Format("xmlbif", (".bifxml", ".xmlbif", ".xml"), to_xmlbif),
        Format("bif", (".bif",), to_bif),
        Format("net", (".net",), to_net),
        Format("uai", (".uai",), to_uai),
        Format("dot", (".dot", ".gv"), to_dot, needs_tables=False),
        Format("modelstring", (".modelstring",), to_model_string, needs_tables=False),
        Format("csv", (".csv",), to_adjacency_csv, needs_tables=False),
    ]
}


def format_of(path: Path) -> Format | None:
    return next((found for found in FORMATS.values() if path.suffix.lower() in found.endings), None)


def choose_format(path: Path, name: str | None) -> Format:
    """The format that the name or the path's ending asks for. They must not disagree."""
    by_ending = format_of(path)
    if name is None:
        if by_ending is None:
            endings = ", ".join(known.endings[0] for known in FORMATS.values())
            raise ValueError(
                f"the ending of {path} names no format: pass `format`, or use one of {endings}"
            )
        return by_ending
    named = FORMATS[one_of("format", name, list(FORMATS))]
    if by_ending not in (None, named):
        raise ValueError(
            f"`format` {named.name} contradicts the ending of {path}: "
            f"end the name in {named.endings[0]}, or leave `format` out"
        )
    return named
