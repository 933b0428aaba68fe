"""BIF, the format of the bnlearn repository.

    network weather { }
    variable rain { type discrete [ 2 ] { no, yes }; }
    variable wet { type discrete [ 2 ] { no, yes }; }
    probability ( rain ) { table 0.8, 0.2; }
    probability ( wet | rain ) { (no) 0.9, 0.1; default 0.25, 0.75; }

A table row is labelled with its parents' states, and `default` stands for those left out. `table`
lists a whole table, with the node's own state changing *slowest*. Commas are optional, and names
may be in quotes. Comments are as in C++, and `property` lines are notes for other programs.
Keywords may be in capitals, and the braces of `network` may enclose all the other blocks.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count, product

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.contents import line_number, text_of, unexpected
from gpubn.formats.decimals import PrintedTables
from gpubn.formats.declarations import (
    MOST_BLOCKS,
    MOST_LISTED,
    Declarations,
    Outline,
    not_a_chance_node,
    too_many_blocks,
)
from gpubn.formats.number_runs import BREAK
from gpubn.formats.written_names import IDENTIFIER, NOT_IN_A_LINE, spelled_states
from gpubn.model.network import Network
from gpubn.model.user_networks import row_name

NOT_IN_BIF = re.compile(f'["{NOT_IN_A_LINE}]')

_BARE_NAME = re.compile(r'(?!.*/[/*])[^\s,;|(){}"]+')
_KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
}


def to_bif(network: Network) -> Iterator[str]:
    """Yield the file's text, with the line breaks that other programs' readers depend on."""
    names, tables = _all_spelled(network.batch.names.nodes), PrintedTables(network, ", ")
    labels = spelled_states(network, _all_spelled)
    title = NOT_IN_BIF.sub("_", network.name)
    if title in _KEYWORDS or not IDENTIFIER.fullmatch(title):
        title = f'"{title}"'
    yield f"network {title} {{\n}}\n"
    for name, own in zip(names, labels, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n"
    for node, parents in enumerate(network.all_parents):
        name, rows = names[node], tables.rows(node)
        if not parents:
            yield f"probability ( {name} ) {{\n  table {next(rows)};\n}}\n"
            continue
        yield f"probability ( {name} | {', '.join([names[parent] for parent in parents])} ) {{\n"
        # Labelled table rows, because bnlearn rejects `table` for a node with parents.
        for labelled, row in zip(
            product(*[labels[parent] for parent in parents]), rows, strict=True
        ):
            yield f"  ({', '.join(labelled)}) {row};\n"
        yield "}\n"


@lru_cache(maxsize=512)
def _all_spelled(names: tuple[str, ...]) -> list[str]:
    """Quote only the names that need it, since pyAgrum and bnlearn reject quotes."""
    return [name if _BARE_NAME.fullmatch(name) else f'"{name}"' for name in names]


# `*+`, `++` and `(?>...)` never give back what they have matched, which keeps the time linear.
# A group keeps a record of each repeat, so the bounds on those keep the memory small.
_STRING_OR_COMMENT = re.compile(r'"[^"\n]*+"|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
# Some programs leave out a property's semicolon, so it also ends where the next statement begins.
_PROPERTY = r"""(?i:property)\b(?>(?:[^;\n]++|\n\s*+(?!
    [(}] | (?i:type|table|default|property)\b | (?i:variable\s[^\n{};]*+\s*+\{|probability\s*+\()
)){0,99999})"""
_PROPERTIES = rf"[\s;]*+(?>(?:{_PROPERTY}[\s;]*+){{0,99999}})"
_BLOCK = re.compile(
    rf"""[\s;]*+(?:
        (?i:variable)\s (?P<node>[^{{}};]*+) \{{ {_PROPERTIES}
            (?i:type\s++discrete)\s*+ \[\s*+(?P<count>[0-9]{{1,18}})\s*+\] \s*+
            \{{(?P<states>[^{{}}]*+)\}} {_PROPERTIES} \}}
        | (?i:probability)\s*+ \((?P<family>[^{{}};]*)\) \s*+
            \{{ {_PROPERTIES} (?P<body>[^}}]*+) \}}
        | (?i:network)\b (?P<title>[^{{}};]*+) \{{ {_PROPERTIES} (?P<closed>\}})?
        | (?P<closing>\}})
        | \Z
    )""",
    re.VERBOSE,
)
# A statement's head is `table`, `default`, or parents' states in brackets. A stray one has none.
_STATEMENT = re.compile(
    rf"(?!\Z) (\([^;]*\)|(?i:table|default)|) ([^;]*+) {_PROPERTIES}", re.VERBOSE
)
_STAND_IN = re.compile(rf"(?i:default)[^;]*+{_PROPERTIES}", re.VERBOSE)
_OTHER_TYPE = re.compile(
    rf"[\s;]*+variable\s([^{{}};]*+)\{{{_PROPERTIES}type\s++(continuous|decision|utility)\b",
    re.VERBOSE | re.IGNORECASE,
)
_MOST_COMMENTS = 2**22
_SPARE_STATEMENTS = 256
"""A `probability` block may have this many statements, such as properties, beyond its table's."""
_MASK = "\0"
"""This marks a quoted name that has been turned into one plain word. No decoded text has it."""


def read_bif(contents: bytes) -> Network:
    text = text_of(contents)
    if '"' in text or "/" in text:
        if len(text) > _MOST_COMMENTS and text.count("//") + text.count("/*") > _MOST_COMMENTS:
            raise ValueError(f"it is past the limit of {_MOST_COMMENTS:,} comments")
        text = _STRING_OR_COMMENT.sub(_masked, text)
    outline = _outline(text)
    statements = [_statements(outline, node) for node in range(len(outline.tables))]
    outline = replace(outline, tables=[numbers for _, numbers in statements])
    return outline.network(_tables(outline, [heads for heads, _ in statements]))


def _masked(match: re.Match[str]) -> str:
    """Blank a comment, or make one word of a quoted name, so that no later step need mind them."""
    found = match[0]
    if found[0] == '"':
        name = found[1:-1]
        return f" {name} " if _BARE_NAME.fullmatch(name) else f" {_MASK}{name.encode().hex()} "
    if found[1] == "*" and not found.endswith("*/", 2):
        raise ValueError(f"line {line_number(match.string, match.start())}: a comment never ends")
    return "\n" * found.count("\n") or " "


def _unmasked(words: str) -> str:
    return _restored(words.strip()) if _MASK in words else words.strip()


def _restored(text: str) -> str:
    return re.sub(f"{_MASK}([0-9a-f]*)", lambda word: bytes.fromhex(word[1]).decode(), text)


def _split(names: str, expected: int) -> list[str]:
    """Split at commas, so that a name may hold a space; or if the count is off, at blanks too."""
    split = names.split(",", MOST_LISTED)
    return split if len(split) == expected else names.replace(",", " ").split(None, MOST_LISTED)


def _outline(text: str) -> Outline:
    declared, title, blocks = Declarations(), None, []
    for block in _blocks(text):
        if block.lastgroup == "states":
            name, size = _unmasked(block["node"]), int(block["count"])
            states = list(map(_unmasked, _split(block["states"], size)))
            declared.add_node(name, states)
            if len(states) != size:
                raise ValueError(f"node {name!r} declares {size:,} states, and lists {len(states)}")
        elif block.lastgroup == "body":
            blocks.append(block)
        elif block["title"] is not None:
            title = _unmasked(block["title"])
    stand_ins = {}
    for block in blocks:
        listed = block["family"].replace("|", ",")
        family = list(map(_unmasked, listed.split(",", MOST_LISTED)))
        if not all(map(declared.states.__contains__, family)):
            family = list(map(_unmasked, _split(listed, 0))) or [""]
        name, body = family[0], block["body"]
        # Files for aGrUM may give a node a stand-in, before its parents are declared.
        if len(family) == 1 and name not in stand_ins and _STAND_IN.fullmatch(body):
            stand_ins[name] = body
        else:
            declared.add_table(name, family[1:], body)
    for name, body in stand_ins.items():
        if not declared.parents_of(name):
            declared.add_table(name, [], body)
    return declared.outline(title)


def _blocks(text: str) -> Iterator[re.Match[str]]:
    at, in_network = 0, False
    for _ in range(MOST_BLOCKS):
        block = _BLOCK.match(text, at)
        kind = block.lastgroup if block else None
        if block is None or kind == ("title" if in_network else "closing"):
            if other := _OTHER_TYPE.match(text, at):
                raise not_a_chance_node(_unmasked(other[1]), other[2].lower())
            expected = "a whole, well-formed network, variable or probability block"
            raise unexpected(text[:at] + _restored(text[at:]), at, expected)
        if kind is None:
            if in_network:
                raise unexpected(text, at, "the closing } of the network")
            return
        if kind in ("title", "closing"):
            in_network = not in_network
        at = block.end()
        yield block
    raise too_many_blocks()


def _statements(outline: Outline, node: int) -> tuple[tuple[str, ...], str]:
    """Part the body of a `probability` block into its statements' heads, and their numbers."""
    body = outline.tables[node]
    if body.count(";") > 2 * outline.rows(node) + _SPARE_STATEMENTS:
        raise outline.too_long(node)
    heads, runs = zip(*_STATEMENT.findall(body), strict=True) if body else ((), ())
    if _MASK in body:  # a mask would pass for a BREAK, and an error must show the name as typed
        runs = tuple(map(_restored, runs))
    if "" in heads:
        stray = runs[heads.index("")][:40]
        raise ValueError(f"{outline.table_name(node)} holds {stray!r}, which is no table row")
    return heads, BREAK.join(runs)


def _tables(outline: Outline, all_heads: list[tuple[str, ...]]) -> Iterator[NDArray[np.float64]]:
    """Yield each node's table, with its own state changing fastest."""
    state_names = [outline.names.of_states(*each) for each in enumerate(outline.states)]
    # Many tables have the same labels, for parents with the same states.
    orders: dict[tuple[tuple[str, ...], ...], NDArray[np.int32]] = {}
    for node, (values, counts) in enumerate(outline.numbers()):
        heads, states = all_heads[node], outline.states[node]
        if len(heads) == 1 and heads[0].lower() == "table":
            yield outline.transposed(node, values)
            continue
        labelling = (heads, *[state_names[parent] for parent in outline.parents[node]])
        if (order := orders.get(labelling)) is None:
            order = orders[labelling] = _statement_for_each_row(outline, node, heads)
        if counts.count(states) < len(heads):
            head, size = next(pair for pair in zip(heads, counts, strict=True) if pair[1] != states)
            raise ValueError(
                f"{outline.table_name(node)} has {size:,} probabilities after "
                f"{_unmasked(head)!r}, and needs {states}"
            )
        yield values.reshape(-1, states).take(order, axis=0)


def _statement_for_each_row(
    outline: Outline, node: int, heads: tuple[str, ...]
) -> NDArray[np.int32]:
    """Return, for each table row in order, the number of the statement that gives it."""
    parents, table = outline.parents[node], outline.table_name(node)
    numberings = [
        dict(zip(outline.names.of_states(parent, outline.states[parent]), count()))
        for parent in parents
    ]
    statements: dict[int, int] = {}
    default = None

    def refuse(row: int, fault: str) -> ValueError:
        setting = row_name(outline.names, outline.states, parents, row)
        return ValueError(f"{table}{setting} {fault}")

    for at, head in enumerate(heads):
        if head[0] != "(":
            if head.lower() == "table":
                raise ValueError(f"{table} is given whole, and then again")
            if default is not None:
                raise ValueError(f"{table} has more than one default")
            default = at
            continue
        states, row = _split(head[1:-1], len(parents)), 0
        if len(states) != len(parents):
            raise ValueError(
                f"{table} has the label {_unmasked(head)!r}, "
                f"and needs a state for each of {len(parents)} parents"
            )
        for axis, state in enumerate(states):
            numbers = numberings[axis]
            if (number := numbers.get(_unmasked(state))) is None:
                raise ValueError(
                    f"{table} is given {_unmasked(state)!r}, which is no state of its parent "
                    f"{outline.names.nodes[parents[axis]]!r}"
                )
            row = row * len(numbers) + number
        if statements.setdefault(row, at) != at:
            raise refuse(row, "has a repeated table row")
    if default is None and len(statements) < outline.rows(node):
        raise refuse(
            next(row for row in count() if row not in statements), "is missing a table row"
        )
    chosen = np.full(outline.rows(node), default or 0, np.int32)
    chosen[list(statements)] = list(statements.values())
    return chosen
