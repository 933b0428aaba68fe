"""Hugin's NET language, which GeNIe and SamIam also write.

    net { }
    node rain { states = ("no" "yes"); }
    node wet { states = ("no" "yes"); }
    potential ( rain ) { data = (0.8 0.2); }
    potential ( wet | rain ) { data = ((0.9 0.1) (0.25 0.75)); }

Every block is a list of attributes. In `data` the node's own state changes fastest, and the inner
brackets are optional. A comment runs from % to the end of its line. Newer files wrap their blocks
in `class name { ... }`, in place of the `net` block.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import mul

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.decimals import printed_tables
from gpubn.formats.declarations import Declarations, Outline, not_a_chance_node
from gpubn.formats.scanning import decoded, read_numbers, unexpected
from gpubn.formats.spelling import NOT_IN_A_LINE, spelled_states
from gpubn.inputs.names import default_state_names
from gpubn.model.network import Network
from gpubn.tables.prior import MAX_STATES

NOT_IN_NET_NODES = re.compile(r"^[0-9]|[^A-Za-z0-9_]")
NOT_IN_NET_STRINGS = re.compile(rf'["\\{NOT_IN_A_LINE}]')
"""Programs disagree on what a backslash means, so none is written."""

_COUNTS_MISS_ONE_BY = 1e-4


def to_net(network: Network) -> Iterator[str]:
    names, tables = network.batch.names.nodes, printed_tables(network, " ")
    states, title = network.states.tolist(), network.batch.names.title
    attributes = f'  name = "{NOT_IN_NET_STRINGS.sub("_", title)}";\n' if title else ""
    yield f"net\n{{\n{attributes}}}\n"
    for name, labels in zip(names, spelled_states(network, _in_quotes), strict=True):
        yield f"node {name}\n{{\n  states = ({labels});\n}}\n"
    for node, parents in enumerate(network.all_parents):
        given = " |" * bool(parents) + "".join(f" {names[parent]}" for parent in parents)
        yield f"potential ( {names[node]}{given} )\n{{\n  data = "
        # Each parent adds a level of brackets, around this many table rows at a time.
        spans = list(accumulate((states[parent] for parent in parents[::-1]), mul, initial=1))
        depth = len(spans)
        for done, row in enumerate(tables.rows(node), 1):
            opening, depth = "(" * depth, 1
            while depth < len(spans) and done % spans[depth] == 0:
                depth += 1
            yield opening + row + ")" * depth + ("\n    " if done < spans[-1] else ";\n}\n")


@lru_cache(maxsize=512)
def _in_quotes(names: tuple[str, ...]) -> str:
    return " ".join(f'"{name}"' for name in names)


# `*+`, `++` and `(?>...)` never give back what they have matched, which keeps the time linear.
_INSIDE_STRING = r'[^"\\]*+(?>(?:\\.[^"\\]*+)*)'
_STRING = f'"{_INSIDE_STRING}"'
# A string that never ends is matched too, or each later quote would search to the end again.
_STRING_OR_COMMENT = re.compile(f'("{_INSIDE_STRING}"?)|%[^\n]*+', re.DOTALL)
# The first choice lets pyAgrum's bare states hold a semicolon, as in ([0;1[ [1;2]).
_VALUE = rf'(?:\([^"(){{}}]*+\)\s*+(?=;)|(?>(?:[^";{{}}=]++|{_STRING}|(?<=[<>!])=|==)*))'
_ATTRIBUTE = re.compile(rf"\s*+([\w.-]++)\s*+=\s*+({_VALUE});", re.DOTALL)
_HEADING = re.compile(
    r"""\s*+(?:
        (?:discrete\s++)? node\s++ (?P<node>[^\s{}]++)
        | potential\s*+ \( (?P<family>[^(){}]*+) \)
        | (?P<net>net)
        | class\s++ (?P<title>[^\s{}]++)
    )\s*+\{""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"\s*+\}")
_OTHER_NODE = re.compile(
    r"\s*+(?:discrete\s++)?(continuous|decision|utility|function|instance|temporal)\s++"
    r"(?:node\s++)?([^\s{:]++)"
)
_LABEL = re.compile(rf'"({_INSIDE_STRING})"|([^\s(),"]++)', re.DOTALL)


def read_net(contents: bytes) -> Network:
    outline = _outline(_without_comments(decoded(contents)))
    return outline.network(_tables(outline))


def _without_comments(text: str) -> str:
    if "%" not in text:
        return text
    # Strings may hold a %. Past the last one, where the bulk is, a faster search will do.
    plain = text.find("\n", text.rfind('"') + 1) + 1 or len(text)
    kept = filter(None, _STRING_OR_COMMENT.split(text[:plain]))
    return "".join([*kept, re.sub("%.*", "", text[plain:])])


def _outline(text: str) -> Outline[str]:
    declared: Declarations[str] = Declarations()
    title, at, in_class = None, 0, False
    while heading := _HEADING.match(text, at):
        attributes, at = _attributes(text, heading.end())
        if heading["title"] and not in_class:
            title, in_class = heading["title"], True
            continue
        at = _after_closing(text, at, "an attribute that ends in ; or the block's closing }")
        if heading["node"]:
            declared.add_node(heading["node"], _state_names(attributes))
        elif heading["net"]:
            title = " ".join(_labels(attributes.get("name", "")))
        elif "data" in attributes:
            node, *parents = re.findall(r"[^\s|,]+", heading["family"] or "") or [""]
            if len(re.findall(r"[^\s,]+", (heading["family"] or "").partition("|")[0])) > 1:
                raise ValueError(f"node {node!r} shares a joint potential, which is not supported")
            declared.add_table(node, parents, attributes["data"])
    if other := _OTHER_NODE.match(text, at):
        raise not_a_chance_node(other[2], other[1])
    if in_class:
        at = _after_closing(text, at, "a node, a potential, or the closing } of the class")
    if text[at:].strip():
        raise unexpected(text, at, "a net, node or potential block")
    return declared.outline(title)


def _attributes(text: str, at: int) -> tuple[dict[str, str], int]:
    """Those that start here, and where they end."""
    attributes = {}
    while attribute := _ATTRIBUTE.match(text, at):
        name, value = attribute.groups()
        if name in attributes and name in ("states", "data"):
            raise unexpected(text, at, f"{name} only once in a block")
        attributes[name], at = value, attribute.end()
    return attributes, at


def _after_closing(text: str, at: int, expected: str) -> int:
    if closing := _CLOSING.match(text, at):
        return closing.end()
    raise unexpected(text, at, expected)


def _state_names(attributes: dict[str, str]) -> Sequence[str]:
    """Hugin leaves them empty for a node whose states are numbers, intervals, or just unnamed."""
    labels = _labels(attributes.get("states", ""))
    if any(labels) or not 0 < len(labels) <= MAX_STATES:
        return labels
    values = _labels(attributes.get("state_values", ""))
    if len(values) == len(labels) + 1:
        return [f"{low} - {high}" for low, high in pairwise(values)]
    return values if len(values) == len(labels) else default_state_names(len(labels))


def _labels(value: str) -> list[str]:
    labels = [quoted or bare for quoted, bare in _LABEL.findall(value)]
    return [re.sub(r'\\(["\\])', r"\1", label) for label in labels] if "\\" in value else labels


def _tables(outline: Outline[str]) -> Iterator[NDArray[np.float64]]:
    # Each closing bracket ends a run of numbers, which must be whole table rows.
    runs, owners = [], []
    for node, data in enumerate(outline.tables):
        own = data.replace("(", " ").split(")")
        if data.count("(") != len(own) - 1:
            raise ValueError(f"{outline.table_name(node)} has brackets that do not match")
        runs += own
        owners.append(len(runs))
    values, counts = read_numbers(
        runs, lambda run, _: outline.table_name(int(np.searchsorted(owners, run, "right")))
    )
    sizes = []
    for node, (first, end) in enumerate(pairwise([0, *owners])):
        own_counts, states = counts[first:end], outline.states[node]
        for size in set(own_counts):
            if size % states:
                raise ValueError(
                    f"{outline.table_name(node)} has {size:,} probabilities in a bracket, "
                    f"and each table row needs {states}"
                )
        sizes.append(sum(own_counts))
    values = _normalised(values, np.repeat(outline.states, np.floor_divide(sizes, outline.states)))
    for start, end in pairwise(accumulate(sizes, initial=0)):
        yield values[start:end]


def _normalised(values: NDArray[np.float64], row_sizes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Hugin saves the counts that a user typed. Table rows that are probabilities stay as they are.

    So do those that make no sense, to be refused with their own values.
    """
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(values, row_sizes.cumsum() - row_sizes)
        counted = (abs(sums - 1) > _COUNTS_MISS_ONE_BY) & (sums > 0) & np.isfinite(sums)
        return values / np.where(counted, sums, 1).repeat(row_sizes) if counted.any() else values
