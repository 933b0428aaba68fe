"""The one table of text formats: each one's endings, writer, reader, and the names it can hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from gpubn.formats import bif, graph_formats, hugin, uai, xdsl, xmlbif
from gpubn.formats.written_names import NOT_IN_XML
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.support.values import one_of

Reader = Callable[[bytes], Network]


@dataclass(frozen=True)
class Format:
    name: str
    endings: tuple[str, ...]
    render: Callable[[Network], Iterator[str]]
    """This yields the file's text, in pieces of bounded size."""
    read: Reader | None = None
    """This makes a network from a file's bytes."""
    needs_tables: bool = True
    not_in_nodes: re.Pattern[str] | None = None
    """This finds what a node's name may not hold."""
    not_in_states: re.Pattern[str] | None = None

    def check_tables(self, present: bool) -> None:
        if self.needs_tables and not present:
            others = ", ".join(name for name, other in FORMATS.items() if not other.needs_tables)
            raise ValueError(
                f"{self.name} files hold tables, and a network drawn with cpts=False (--no-cpts) "
                f"has no tables; the formats for graphs alone are {others}"
            )

    def check_names(self, names: Names) -> None:
        if fault := _name_fault(self, names):
            able = [
                other.name
                for other in FORMATS.values()
                if other.needs_tables == self.needs_tables
                and other.not_in_nodes
                and not _name_fault(other, names)
            ]
            remedy = " or ".join(able) or "uai, which leaves names out, or a store"
            raise ValueError(f"{self.name} files cannot hold {fault}: use {remedy}")


@lru_cache(maxsize=8)
def _name_fault(file_format: Format, names: Names) -> str | None:
    """Describe the first name that the format cannot hold. A run's files share the answer."""
    for node, name in enumerate(names.nodes):
        if file_format.not_in_nodes and (found := file_format.not_in_nodes.search(name)):
            return f"the node name {name!r}, because of its {found[0]!r}"
        if file_format.not_in_states and names.states:
            for found in filter(None, map(file_format.not_in_states.search, names.states[node])):
                return f"the state {found.string!r} of node {name!r}, because of its {found[0]!r}"
    return None


FORMATS = {
    file_format.name: file_format
    for file_format in [
        Format(
            "xmlbif",
            (".bifxml", ".xmlbif", ".xml"),
            xmlbif.to_xmlbif,
            xmlbif.read_xmlbif,
            not_in_nodes=NOT_IN_XML,
            not_in_states=NOT_IN_XML,
        ),
        Format(
            "bif",
            (".bif",),
            bif.to_bif,
            bif.read_bif,
            not_in_nodes=bif.NOT_IN_BIF,
            not_in_states=bif.NOT_IN_BIF,
        ),
        Format(
            "net",
            (".net",),
            hugin.to_net,
            hugin.read_net,
            not_in_nodes=hugin.NOT_IN_NET_NODES,
            not_in_states=hugin.NOT_IN_NET_STRINGS,
        ),
        Format(
            "xdsl",
            (".xdsl",),
            xdsl.to_xdsl,
            xdsl.read_xdsl,
            not_in_nodes=xdsl.NOT_IN_XDSL_NODES,
            not_in_states=NOT_IN_XML,
        ),
        Format("uai", (".uai",), uai.to_uai, uai.read_uai),
        Format(
            "dot",
            (".dot", ".gv"),
            graph_formats.to_dot,
            needs_tables=False,
            not_in_nodes=graph_formats.NOT_IN_DOT,
        ),
        Format(
            "modelstring",
            (".modelstring",),
            graph_formats.to_model_string,
            needs_tables=False,
            not_in_nodes=graph_formats.NOT_IN_MODEL_STRINGS,
        ),
        Format(
            "csv",
            (".csv",),
            graph_formats.to_adjacency_csv,
            needs_tables=False,
            not_in_nodes=graph_formats.NOT_IN_CSV,
        ),
    ]
}
_READERS = {name: known.read for name, known in FORMATS.items() if known.read}


def format_of(path: Path) -> Format | None:
    return next((found for found in FORMATS.values() if path.suffix.lower() in found.endings), None)


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def choose_format(path: Path, name: str | None) -> Format:
    """Return the format that the name or the path's ending asks for. They must agree."""
    if path.suffix.lower() == ".gz":
        raise ValueError(f"gpubn does not write gzipped files: leave the .gz out of {path}")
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


def choose_reader(path: Path, name: str | None) -> Reader:
    """Return the named format's reader, or else that of the path's ending, before any .gz."""
    if name is not None:
        return _READERS[one_of("format", name, list(_READERS))]
    by_ending = format_of(without_gz(path))
    if by_ending is None or by_ending.read is None:
        endings = ", ".join(ending for known in _READERS for ending in FORMATS[known].endings)
        raise ValueError(
            f"{path} is not a gpubn store, nor a network file that gpubn reads: "
            f"those end in {endings}, with or without .gz"
        )
    return by_ending.read
