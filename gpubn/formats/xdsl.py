"""XDSL, the format of GeNIe and its library SMILE.

    <smile version="1.0" id="weather"><nodes>
    <cpt id="rain"><state id="no"/><state id="yes"/><probabilities>0.8 0.2</probabilities></cpt>
    <deterministic id="wet"><state id="no"/><state id="yes"/><parents>rain</parents>
      <resultingstates>no yes</resultingstates></deterministic>
    </nodes><extensions>...</extensions></smile>

In a table the node's own state changes fastest, and the first parent slowest. A deterministic node
lists its state for each table row. The extensions hold captions and positions on the screen.
"""

import graphlib
import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.decimals import PrintedTables
from gpubn.formats.declarations import MOST_LISTED, Declarations, Outline, permuted_by_pyagrum
from gpubn.formats.written_names import NOT_IN_TEXT, NOT_IN_XML, XML_ESCAPES, spelled_states
from gpubn.formats.xml_trees import Element, needs_one, parse_xml
from gpubn.model.network import Network

NOT_IN_XDSL_NODES = re.compile(rf"[\s{NOT_IN_TEXT}]")
"""Blanks separate a node's parents."""

_APP = "gpubn"
_SHORT_TABLE = 2**10
_LOOKS = (
    '<interior color="e5f6f7"/><outline color="000080"/>'
    '<font color="000000" name="Arial" size="8"/>'
)
_ICON_WIDTH, _ICON_HEIGHT, _GAP = 90, 40, 40


def to_xdsl(network: Network) -> Iterator[str]:
    """GeNIe needs parents before their children, so only the extensions keep the nodes' order."""
    names = [name.translate(XML_ESCAPES) for name in network.batch.names.nodes]
    states, tables = spelled_states(network, _state_tags), PrintedTables(network, " ")
    identifier = re.sub(r"^(?![A-Za-z])", "network", re.sub(r"[^A-Za-z0-9]", "_", network.name))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f'<smile version="1.0" id="{identifier}" numsamples="10000">\n<nodes>\n'
    # Short tables are printed many at a time, which is fast only in the nodes' own order.
    is_short = np.diff(network.table_starts) <= _SHORT_TABLE
    printed = {node: list(tables.whole(node)) for node in np.flatnonzero(is_short).tolist()}
    corners = {}
    for row, layer in enumerate(_layers(network)):
        for column, node in enumerate(layer):
            corners[node] = _GAP + column * (_ICON_WIDTH + _GAP), _GAP + row * (_ICON_HEIGHT + _GAP)
            parents = " ".join([names[parent] for parent in network.all_parents[node]])
            listed = f"<parents>{parents}</parents>\n" if parents else ""
            yield f'<cpt id="{names[node]}">\n{states[node]}{listed}<probabilities>'
            yield from printed.get(node) or tables.whole(node)
            yield "</probabilities>\n</cpt>\n"
    title = NOT_IN_XML.sub("_", network.name).translate(XML_ESCAPES)
    yield f'</nodes>\n<extensions>\n<genie version="1.0" app="{_APP}" name="{title}">\n'
    for node, name in enumerate(names):
        left, top = corners[node]
        position = f"<position>{left} {top} {left + _ICON_WIDTH} {top + _ICON_HEIGHT}</position>"
        yield f'<node id="{name}"><name>{name}</name>{_LOOKS}{position}</node>\n'
    yield "</genie>\n</extensions>\n</smile>\n"


@lru_cache(maxsize=512)
def _state_tags(names: tuple[str, ...]) -> str:
    return "".join(f'<state id="{name.translate(XML_ESCAPES)}"/>\n' for name in names)


def _layers(network: Network) -> Iterator[list[int]]:
    """Yield the roots, then the nodes whose parents are all roots, and so on."""
    sorter = graphlib.TopologicalSorter(dict(enumerate(network.all_parents)))
    sorter.prepare()
    while layer := sorted(sorter.get_ready()):
        yield layer
        sorter.done(*layer)


def read_xdsl(contents: bytes) -> Network:
    root, listed = parse_xml(contents, "XDSL", "smile", "nodes")
    if any(map(len, root.iterchildren("dynamic"))):
        raise ValueError("it is a dynamic network, with arcs across time: unroll it in GeNIe first")
    nodes, genie = listed[:], next(root.iter("genie"), None)
    about = {} if genie is None else dict(genie.attrib)
    if genie is not None and about.get("app") == _APP:
        ranks = {icon.get("id"): rank for rank, icon in enumerate(genie)}
        nodes.sort(key=lambda node: ranks.get(node.get("id"), len(ranks)))
    outline, results = _outline(nodes, about.get("name") or root.get("id"))
    is_signed = "agrum" in about.get("app", "").lower() or b"by pyAgrum" in contents[:256]
    if is_signed and max(map(len, outline.parents)) > 1:
        raise permuted_by_pyagrum("its signature")
    del root, listed, nodes, genie  # the tree is as large as the file
    return outline.network(
        _certainties(outline, node, results[node]) if node in results else table
        for node, (table, _) in enumerate(outline.numbers())
    )


def _outline(nodes: list[Element], title: str | None) -> tuple[Outline, dict[int, str]]:
    """Return the outline, and each deterministic node's states, which it has for a table."""
    declared, results = Declarations(), {}
    for number, node in enumerate(nodes):
        name, kind = node.get("id", ""), node.tag
        if kind not in ("cpt", "deterministic"):
            raise ValueError(
                f"node {name!r} is of the kind {kind!r}, and gpubn reads only cpt and "
                "deterministic nodes"
            )
        table_tag = "probabilities" if kind == "cpt" else "resultingstates"
        states, parents, texts = [], [], []
        for child in node[:]:
            tag = child.tag
            if tag == "state":
                states.append(child.get("id", ""))
            elif tag == table_tag:
                texts.append(child.text or "")
            elif tag == "parents":
                parents += (child.text or "").split(None, MOST_LISTED)
        if len(texts) != 1:
            raise needs_one(table_tag, texts, f"node {name!r}")
        if kind == "deterministic":
            results[number] = texts[0]
        declared.add_node(name, states)
        declared.add_table(name, parents, texts[0] if kind == "cpt" else "")
    return declared.outline(title), results


def _certainties(outline: Outline, node: int, results: str) -> NDArray[np.uint8]:
    """Return the table of a deterministic node, which has a single 1 in each row."""
    rows, states = outline.rows(node), outline.states[node]
    listed = results.split(None, rows)
    if len(listed) != rows:
        raise ValueError(f"{outline.table_name(node)} must list {rows:,} resulting states")
    numbers = {name: number for number, name in enumerate(outline.names.of_states(node, states))}
    try:
        return np.eye(states, dtype=np.uint8)[[numbers[name] for name in listed]]
    except KeyError as unknown:
        raise ValueError(
            f"{outline.table_name(node)} results in {unknown}, which is none of its states"
        ) from None
