"""The formats that hold a graph and no tables. gpubn writes them, and does not read them."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from gpubn.formats.written_names import IDENTIFIER, NOT_IN_A_LINE, NOT_IN_TEXT, csv_cells
from gpubn.model.network import Network

NOT_IN_DOT = NOT_IN_CSV = re.compile(f"[{NOT_IN_TEXT}]")
NOT_IN_MODEL_STRINGS = re.compile(rf"[\[\]|:{NOT_IN_A_LINE}]")

_DOT_KEYWORDS = {"node", "edge", "graph", "digraph", "subgraph", "strict"}
_DOT_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})


def to_dot(network: Network) -> Iterator[str]:
    """Yield the graph in Graphviz's language: digraph weather { rain; wet; rain -> wet; }."""
    names, statements = _dot_nodes(network.batch.names.nodes)
    yield f"digraph {_dot_name(NOT_IN_DOT.sub('_', network.name))} {{\n"
    yield statements
    for name, parents in zip(names, network.all_parents, strict=True):
        for parent in parents:
            yield f"  {names[parent]} -> {name};\n"
    yield "}\n"


@lru_cache(maxsize=1)
def _dot_nodes(names: tuple[str, ...]) -> tuple[list[str], str]:
    """Return the names as DOT spells them, and the lines that declare them."""
    spelled, lines = list(map(_dot_name, names)), []
    for name, own in zip(names, spelled, strict=True):
        # Graphviz would draw &lt; as <, and takes a leading % for a node with no name.
        label = f" [label={own.replace('&', '&amp;')}]" if "&" in name or name[0] == "%" else ""
        lines.append(f"  {own}{label};\n")
    return spelled, "".join(lines)


def _dot_name(name: str) -> str:
    if IDENTIFIER.fullmatch(name) and name.lower() not in _DOT_KEYWORDS:
        return name
    return f'"{name.translate(_DOT_ESCAPES)}"'


def to_model_string(network: Network) -> Iterator[str]:
    """Yield the graph in bnlearn's notation: [A][B][C|A:B]."""
    names = network.batch.names.nodes
    for name, parents in zip(names, network.all_parents, strict=True):
        listed = ":".join([names[parent] for parent in parents])
        yield f"[{name}|{listed}]" if parents else f"[{name}]"
    yield "\n"


def to_adjacency_csv(network: Network) -> Iterator[str]:
    """Yield a header of names, then a line for each node, with a 1 under each of its children."""
    yield _csv_header(network.batch.names.nodes)
    for digits in network.adjacency().view(np.uint8) + ord("0"):
        yield ",".join(digits.tobytes().decode("ascii")) + "\n"


@lru_cache(maxsize=1)
def _csv_header(names: tuple[str, ...]) -> str:
    return ",".join(csv_cells(names)) + "\n"
