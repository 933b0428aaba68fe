"""The format of the UAI inference competitions. It has no names: nodes and states are numbers.

    BAYES
    2                       nodes
    2 2                     each node's number of states
    2                       tables
    1 0                     each table's scope: its size, the parents, and last the node
    2 0 1
    2  0.8 0.2              each table: its size, and its entries
    4  0.9 0.1 0.25 0.75

The last node of a scope changes fastest. Line breaks mean nothing, and # starts a comment.

An evidence file holds the number of observed nodes, and then each one's number and state. Those of
2010 and 2011 start with a count of such samples.
"""

import math
import re
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.contents import line_number, parse_file, text_of, unexpected
from gpubn.formats.decimals import PrintedTables
from gpubn.formats.declarations import MOST_LISTED, permuted_by_pyagrum
from gpubn.formats.number_runs import ROUNDING, blame_decimal_commas, read_numbers, stretches
from gpubn.formats.uai_factors import children_of, explain_sums, markov_error
from gpubn.graphs.space import MAX_NODES
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.model.user_networks import check_node_count, network_from
from gpubn.support.files import PathName, user_path

_HEADER = re.compile(r"\s*+(BAYES|MARKOV)\s++([0-9]{1,18})\b", re.IGNORECASE)
# pyAgrum ends each scope with three blanks and the node's name. An editor may change the blanks.
_NAMED_SCOPE = re.compile(
    r"^[ \t]*+[0-9]++((?:[ \t]++[0-9]{1,9}+){1,99}?)(?:   # .*|[ \t]*+#[ \t]*+[\w.-]++[ \t]*+)$",
    re.MULTILINE,
)


def to_uai(network: Network) -> Iterator[str]:
    states, tables = network.states.tolist(), PrintedTables(network, " ")
    yield f"BAYES\n{network.nodes}\n{' '.join(map(str, states))}\n{network.nodes}\n"
    for node, parents in enumerate(network.all_parents):
        yield " ".join(map(str, [len(parents) + 1, *parents, node])) + "\n"
    for node, (start, end) in enumerate(pairwise(network.table_starts)):
        yield f"\n{end - start}\n"
        yield from tables.whole(node)
        yield "\n"


def read_uai(contents: bytes) -> Network:
    commented = text_of(contents)
    text = _uncommented(commented)
    header = _HEADER.match(text)
    if not header:
        raise unexpected(text, 0, "BAYES or MARKOV, and the number of nodes")
    markov, nodes = header[1].upper() == "MARKOV", int(header[2])
    check_node_count(nodes)
    refusal = markov_error if markov else ValueError
    numbers = _Numbers(text, header.end())
    states = numbers.whole_numbers(nodes, "each node's number of states")
    if (factors := numbers.count("the number of tables")) != nodes:
        raise refusal(f"it has {nodes:,} nodes and {factors:,} tables, and needs one for each")
    scopes = [_scope(numbers, nodes) for _ in range(nodes)]
    if (children := children_of(scopes)) is None:
        raise refusal("whichever node of each scope is its child, some node has no table")
    if max(map(len, scopes)) > 2 and "#" in commented and _are_all_named(scopes, commented):
        raise permuted_by_pyagrum("the name after each scope")
    parents: list[list[int]] = [[] for _ in scopes]
    for scope, child in zip(scopes, children, strict=True):
        parents[child] = scope.copy()
        parents[child].remove(child)

    tables: dict[int, NDArray[np.float64]] = {}

    def in_order() -> Iterator[NDArray[np.float64]]:
        tables.update(_tables(numbers, states, scopes, children))
        yield from map(tables.__getitem__, range(nodes))

    try:
        network = network_from(Names.default(nodes), states, parents, in_order())
    except ValueError:
        blame_decimal_commas([text])
        explain_sums(tables, markov)
        raise
    _check_last_number(text, tables[children[-1]])
    return network


def _uncommented(text: str) -> str:
    return re.sub("#.*", "", text) if "#" in text else text


def _scope(numbers: "_Numbers", nodes: int) -> list[int]:
    if not 0 < (size := numbers.count("a scope's size")) < MOST_LISTED:
        raise ValueError(f"{numbers.line()}: a scope cannot have {size:,} nodes")
    scope = numbers.whole_numbers(size, "a scope's nodes")
    if max(scope) >= nodes:
        raise ValueError(f"{numbers.line()}: a scope must list nodes from 0 to {nodes - 1}")
    return scope


def _are_all_named(scopes: list[list[int]], commented: str) -> bool:
    lines = islice(_NAMED_SCOPE.finditer(commented), 2 * len(scopes))
    named = {tuple(map(int, line[1].split())) for line in lines}
    return named.issuperset(map(tuple, scopes))


def _tables(
    numbers: "_Numbers", states: list[int], scopes: list[list[int]], children: list[int]
) -> dict[int, NDArray[np.float64]]:
    """Return each node's table, with a column for each of its states."""
    tables = {}
    for scope, child in zip(scopes, children, strict=True):
        what, shape = f"the table of node {child}", [states[node] for node in scope]
        if (size := numbers.count(f"the size of {what}")) != math.prod(shape):
            raise ValueError(
                f"{numbers.line()}: {what} has {size:,} probabilities, "
                f"and needs {math.prod(shape):,}"
            )
        table = numbers.take(size, what)
        if child != scope[-1]:
            table = np.moveaxis(table.reshape(shape), scope.index(child), -1)
        tables[child] = table.reshape(-1, states[child])
    numbers.finish("the last table")
    return tables


def _check_last_number(text: str, table: NDArray[np.float64]) -> None:
    """Nothing marks the end of a file, so a cut within its last number shows only in the sum."""
    if text[-1].isspace() or abs((total := table[-1].sum()) - 1) <= ROUNDING:
        return
    words = text[-9999:].split()[-table.size :]
    if len(words[-1]) < max(map(len, words)) or "e" in words[-1].lower():
        raise ValueError(
            f"line {line_number(text, len(text))}: it seems cut short, since its last table row "
            f"sums to {total:.7g}; if it is whole, end it with a line break"
        )


def read_evidence(path: PathName) -> dict[int, int]:
    """Return the evidence in a UAI competition's .evid file, as {node number: state number}.

    The file may start with a count of samples, which must be 1. Both numbers are positions, from
    0, and are not checked against any network. Raises ValueError if the file is damaged.

    >>> from pathlib import Path
    >>> _ = Path("weather.uai.evid").write_text("2  0 1  5 0")
    >>> read_evidence("weather.uai.evid")
    {0: 1, 5: 0}
    """
    return parse_file(user_path(path), _evidence)


def _evidence(contents: bytes) -> dict[int, int]:
    text = _uncommented(text_of(contents))
    numbers = _Numbers(text, 0)
    count, total = numbers.count("the number of observed nodes"), numbers.at_hand()
    if count > 1 and _has_a_line_for_each_sample(text, count):
        raise ValueError(f"it holds {count:,} samples of evidence, and gpubn takes one at a time")
    # A count and its pairs make an odd total, and a count of samples makes it even.
    if count == 1 and total % 2 == 0:
        count = numbers.count("the number of observed nodes")
    if count > MAX_NODES:
        raise ValueError(f"it observes {count:,} nodes, and a network has at most {MAX_NODES:,}")
    pairs = numbers.whole_numbers(2 * count, f"{count:,} pairs of a node and its state")
    numbers.finish(f"the {count:,} pairs of a node and its state")
    evidence: dict[int, int] = {}
    for node, state in zip(pairs[::2], pairs[1::2], strict=True):
        if evidence.setdefault(node, state) != state:
            raise ValueError(f"it gives node {node} two states, {evidence[node]} and {state}")
    return evidence


def _has_a_line_for_each_sample(text: str, samples: int) -> bool:
    lines = [line.split() for line in next(stretches(text)).splitlines() if line.strip()]
    is_counted = (line[0] == f"{(len(line) - 1) / 2:g}" for line in lines[1:])
    return len(lines[0]) == 1 and len(lines) == samples + 1 and all(is_counted)


class _Numbers:
    """These are a text's numbers from some offset on, converted only as they are taken."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._stretches = text, stretches(text, start)
        self._stretch, self._start = "", start
        self._values, self._taken = np.empty(0), 0

    def take(self, count: int, what: str) -> NDArray[np.float64]:
        pieces = []
        while self._taken + count > len(self._values):
            pieces.append(self._values[self._taken :])
            count -= len(pieces[-1])
            if not self._convert_more():
                raise unexpected(self._text, len(self._text), f"{what} in full")
        self._taken += count
        last = self._values[self._taken - count : self._taken]
        return np.concatenate([*pieces, last]) if pieces else last

    def whole_numbers(self, count: int, what: str) -> list[int]:
        values = self.take(count, what).tolist()
        for value in values:
            if value < 0 or not value.is_integer():
                raise ValueError(f"{self.line()}: expected {what}, and found {value:g}")
        return list(map(int, values))

    def count(self, what: str) -> int:
        return self.whole_numbers(1, what)[0]

    def at_hand(self) -> int:
        """Return how many numbers the present stretch has. In a short text, that is all."""
        return len(self._values)

    def finish(self, last: str) -> None:
        while self._taken == len(self._values):
            if not self._convert_more():
                return
        raise ValueError(f"{self._line_of(self._taken)}: numbers go on after {last}")

    def line(self) -> str:
        """Name the line of the last number taken."""
        return self._line_of(self._taken - 1)

    def _convert_more(self) -> bool:
        self._start += len(self._stretch)
        self._stretch, self._taken = next(self._stretches, ""), 0
        self._values, _ = read_numbers(self._stretch, lambda _, word: self._line_of(word))
        return bool(self._stretch)

    def _line_of(self, word: int) -> str:
        words = re.compile(r"[^\s,]+").finditer(self._text, self._start)
        return f"line {line_number(self._text, next(islice(words, word, None)).start())}"
