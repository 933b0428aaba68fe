"""Hugin's NET language, which GeNIe and SamIam also write.

    net { }
    node rain { states = ("no" "yes"); }
    node wet { states = ("no" "yes"); }
    potential ( rain ) { data = (0.8 0.2); }
    potential ( wet | rain ) { data = ((0.9 0.1) (0.25 0.75)); }

Every block is a list of attributes. In `data` the node's own state changes fastest, and the inner
brackets are optional. A comment runs from % to the end of its line. Newer files wrap their blocks
in `class name { ... }`, in place of the `net` block.

Hugin saves the counts that a user typed, or that it learned, in place of probabilities.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from operator import mul

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.contents import text_of, unexpected
from gpubn.formats.decimals import PrintedTables
from gpubn.formats.declarations import (
    MOST_BLOCKS,
    MOST_LISTED,
    Declarations,
    Outline,
    not_a_chance_node,
    too_many_blocks,
)
from gpubn.formats.number_runs import BREAK, ROUNDING
from gpubn.formats.written_names import NOT_IN_A_LINE, spelled_states
from gpubn.inputs.names import default_state_names
from gpubn.model.network import Network
from gpubn.model.user_networks import ROW_SUM_TOLERANCE
from gpubn.tables.prior import MAX_STATES

NOT_IN_NET_NODES = re.compile(r"^[0-9]|[^A-Za-z0-9_]")
NOT_IN_NET_STRINGS = re.compile(rf'["\\{NOT_IN_A_LINE}]')
"""Programs disagree on what a backslash means, so none is written."""


def to_net(network: Network) -> Iterator[str]:
    names, tables = network.batch.names.nodes, PrintedTables(network, " ")
    states, title = network.states.tolist(), network.batch.names.title
    attributes = f'  name = "{NOT_IN_NET_STRINGS.sub("_", title)}";\n' if title else ""
    yield f"net\n{{\n{attributes}}}\n"
    for name, labels in zip(names, spelled_states(network, _in_quotes), strict=True):
        yield f"node {name}\n{{\n  states = ({labels});\n}}\n"
    for node, parents in enumerate(network.all_parents):
        listed = " |" * bool(parents) + "".join(f" {names[parent]}" for parent in parents)
        yield f"potential ( {names[node]}{listed} )\n{{\n  data = "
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
# A group keeps a record of each repeat, so the bounds on those keep the memory small.
_INSIDE_STRING = r'[^"\\]*+(?>(?:\\.[^"\\]*+){0,999999})'
_STRING = f'"{_INSIDE_STRING}"'
# A string that never ends is matched too, or each later quote would search to the end again.
_STRING_OR_COMMENT = re.compile(f'("{_INSIDE_STRING}"?)|%[^\n]*+', re.DOTALL)
# The first choice lets pyAgrum's bare states hold a semicolon, as in ([0;1[ [1;2]).
_VALUE = rf'(?:\([^"(){{}}]*+\)\s*+(?=;)|(?>(?:[^";{{}}=]++|{_STRING}|(?<=[<>!])=|==){{0,999999}}))'
_ATTRIBUTE = re.compile(rf"\s*+([\w.-]++)\s*+=\s*+({_VALUE});", re.DOTALL)
_HEADING = re.compile(
    r"""\s*+(?:
        (?i:(?:discrete\s++)? node)\s++ (?P<node>[^\s{}]++)
        | (?i:potential)\s*+ \( (?P<family>[^{};]*) \)
        | (?P<net>(?i:net))
        | (?i:class)\s++ (?P<title>[^\s{}]++)
    )\s*+\{""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"\s*+\}")
_OTHER_NODE = re.compile(
    r"\s*+(?:discrete\s++)?(continuous|decision|utility|function|instance|temporal)\s++"
    r"(?:node\s++)?([^\s{:]++)",
    re.IGNORECASE,
)
_LABEL = re.compile(rf'"({_INSIDE_STRING})"|([^\s(),"]++)', re.DOTALL)
# A name may hold brackets, and then commas too, as Wet(lawn,day1) does.
_MEMBER = re.compile(r"[^\s|,(]*+\([^\s|]*[^\s|,]|[^\s|,]++")
_COUNTS_MISS_ONE_BY = 1e-4
_MOST_ATTRIBUTES = 2**16
_MOST_STRINGS = 2**22


def read_net(contents: bytes) -> Network:
    outline = _outline(_uncommented(text_of(contents)))
    without_counts: list[str] = []
    network = outline.network(_tables(outline, without_counts))
    if without_counts:
        listed = ", ".join(map(repr, without_counts[:8])) + ", ..." * (len(without_counts) > 8)
        warnings.warn(
            f"table rows that hold no counts were made uniform, in node"
            f"{'s' * (len(without_counts) > 1)} {listed}",
            stacklevel=4,  # this points at the caller of `read`
        )
    return network


def _uncommented(text: str) -> str:
    if "%" not in text:
        return text
    if len(text) > _MOST_STRINGS and text.count('"') > 2 * _MOST_STRINGS:
        raise ValueError(f"it is past the limit of {_MOST_STRINGS:,} strings")
    return "".join(filter(None, _STRING_OR_COMMENT.split(text)))


def _outline(text: str) -> Outline:
    declared = Declarations()
    title, at, in_class = None, 0, False
    for _ in range(MOST_BLOCKS):
        if not (heading := _HEADING.match(text, at)):
            break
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
            own, _bar, listed = (heading["family"] or "").partition("|")
            node, *others = _members(own) or [""]
            if others:
                raise ValueError(f"node {node!r} shares a joint potential, which is not supported")
            declared.add_table(node, _members(listed), _runs(node, attributes["data"]))
    else:
        raise too_many_blocks()
    if other := _OTHER_NODE.match(text, at):
        raise not_a_chance_node(other[2], other[1].lower())
    if in_class:
        at = _after_closing(text, at, "a node, a potential, or the closing } of the class")
    if text[at:].strip():
        raise unexpected(text, at, "a net, node or potential block")
    return declared.outline(title)


def _members(family: str) -> list[str]:
    if "(" not in family:
        return family.replace(",", " ").replace("|", " ").split(None, MOST_LISTED)
    return [member[0] for member in islice(_MEMBER.finditer(family), MOST_LISTED)]


def _runs(node: str, data: str) -> str:
    """Each closing bracket ends a run of numbers, which must be whole table rows."""
    if data.count("(") != data.count(")"):
        raise ValueError(f"the table of node {node!r} has brackets that do not match")
    return data.replace("(", " ").replace(")", BREAK)


def _attributes(text: str, at: int) -> tuple[dict[str, str], int]:
    """Return the attributes that start here, and where they end."""
    attributes: dict[str, str] = {}
    for _ in range(_MOST_ATTRIBUTES):
        if not (attribute := _ATTRIBUTE.match(text, at)):
            return attributes, at
        name, value = attribute[1].lower(), attribute[2]
        if name in attributes and name in ("states", "data"):
            raise unexpected(text, at, f"{name} only once in a block")
        attributes[name], at = value, attribute.end()
    raise unexpected(text, at, f"at most {_MOST_ATTRIBUTES:,} attributes in a block")


def _after_closing(text: str, at: int, expected: str) -> int:
    if closing := _CLOSING.match(text, at):
        return closing.end()
    raise unexpected(text, at, expected)


def _state_names(attributes: dict[str, str]) -> Sequence[str]:
    """Name a node's states, whose labels Hugin leaves empty if they are numbers or intervals."""
    labels = _labels(attributes.get("states", ""))
    if any(labels) or not 0 < len(labels) <= MAX_STATES:
        return labels
    values = _labels(attributes.get("state_values", ""))
    if len(values) == len(labels) + 1:
        return [f"{low} - {high}" for low, high in pairwise(values)]
    return values if len(values) == len(labels) else default_state_names(len(labels))


def _labels(value: str) -> list[str]:
    labels = [label[1] or label[2] or "" for label in islice(_LABEL.finditer(value), MOST_LISTED)]
    return [re.sub(r'\\(["\\])', r"\1", label) for label in labels] if "\\" in value else labels


def _tables(outline: Outline, without_counts: list[str]) -> Iterator[NDArray[np.float64]]:
    """Yield each node's table. Those that have a row of zeros are named in `without_counts`."""
    tables = []
    for node, (table, counts) in enumerate(outline.numbers()):
        states = outline.states[node]
        for size in set(counts):
            if size % states:
                raise ValueError(
                    f"{outline.table_name(node)} has {size:,} probabilities in a bracket, "
                    f"and each table row needs {states}"
                )
        tables.append(table)
    sizes = list(map(len, tables))
    rows = np.floor_divide(sizes, outline.states)
    values, empty_rows = _from_counts(np.concatenate(tables), np.repeat(outline.states, rows))
    if len(empty_rows):
        owners = np.unique(rows.cumsum().searchsorted(empty_rows, "right"))
        without_counts += [outline.names.nodes[node] for node in owners]
    for start, end in pairwise(accumulate(sizes, initial=0)):
        yield values[start:end]


def _from_counts(
    values: NDArray[np.float64], row_sizes: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Turn rows of counts into probabilities, and list the rows of zeros, which become uniform.

    A row holds counts if they are whole numbers, or if any is above 1. Any other row that is far
    from 1 stays as it is, so that a mistyped probability is refused with its own value.
    """
    starts = row_sizes.cumsum() - row_sizes
    with np.errstate(all="ignore"):
        sums = np.add.reduceat(values, starts)
        counted = (abs(sums - 1) > _COUNTS_MISS_ONE_BY) & np.isfinite(sums)
        if not counted.any():
            return values, starts[:0]
        counted &= np.minimum.reduceat(values, starts) >= 0
        whole = np.logical_and.reduceat(values == values.round(), starts)
        # A near miss is divided here too, before its entries go into the key that seeds use.
        near = abs(sums - 1) <= ROW_SUM_TOLERANCE
        counted &= whole | near | (np.maximum.reduceat(values, starts) > 1 + ROUNDING)
    empty = counted & (sums == 0)
    divisors = np.where(empty, row_sizes, np.where(counted, sums, 1))
    return (values + empty.repeat(row_sizes)) / divisors.repeat(row_sizes), np.flatnonzero(empty)
