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
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.decimals import printed_tables
from gpubn.formats.scanning import decoded, line_number, read_numbers, unexpected
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.model.user_networks import check_node_count, network_from

_HEADER = re.compile(r"\s*+(BAYES|MARKOV)\s++([0-9]{1,18})\b", re.IGNORECASE)


def to_uai(network: Network) -> Iterator[str]:
    states, tables = network.states.tolist(), printed_tables(network, " ")
    yield f"BAYES\n{network.nodes}\n{' '.join(map(str, states))}\n{network.nodes}\n"
    for node, parents in enumerate(network.all_parents):
        yield " ".join(map(str, [len(parents) + 1, *parents, node])) + "\n"
    for node, (start, end) in enumerate(pairwise(network.table_starts)):
        yield f"\n{end - start}\n"
        yield from tables.whole(node)
        yield "\n"


def read_uai(contents: bytes) -> Network:
    text = re.sub(r"#[^\n]*", "", decoded(contents))
    header = _HEADER.match(text)
    if not header:
        raise unexpected(text, 0, "BAYES and the number of nodes")
    if header[1].upper() == "MARKOV":
        raise ValueError("it is a Markov network, and gpubn supports only Bayesian ones (BAYES)")
    nodes = int(header[2])
    check_node_count(nodes)
    numbers = _Numbers(text, header.end())
    states = numbers.whole_numbers(nodes, "each node's number of states")
    if (tables := numbers.count("the number of tables")) != nodes:
        raise ValueError(f"it has {nodes:,} nodes and {tables:,} tables, and needs one for each")
    parents: dict[int, list[int]] = {}
    for _ in range(nodes):
        scope = numbers.whole_numbers(numbers.count("a scope's size"), "a scope's nodes")
        if not scope or max(scope) >= nodes:
            raise ValueError(f"{numbers.line()}: a scope must list nodes from 0 to {nodes - 1}")
        if scope[-1] in parents:
            raise ValueError(f"node {scope[-1]} has two tables: two scopes end in it")
        parents[scope[-1]] = scope[:-1]
    in_order = [parents[node] for node in range(nodes)]
    return network_from(Names.default(nodes), states, in_order, _tables(numbers, list(parents)))


def _tables(numbers: "_Numbers", order: list[int]) -> Iterator[NDArray[np.float64]]:
    tables = {}
    for node in order:
        what = f"the table of node {node}"
        tables[node] = numbers.take(numbers.count(f"the size of {what}"), what)
    numbers.finish()
    for node in range(len(order)):
        yield tables[node]


class _Numbers:
    """The numbers from some place in the text on, to be taken in order."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._start, self._taken = text, start, 0
        self._values, _ = read_numbers([text[start:]], lambda _, word: self._line_of(word))

    def take(self, count: int, what: str) -> NDArray[np.float64]:
        if self._taken + count > len(self._values):
            raise unexpected(self._text, len(self._text), f"{what} in full")
        self._taken += count
        return self._values[self._taken - count : self._taken]

    def whole_numbers(self, count: int, what: str) -> list[int]:
        values = self.take(count, what).tolist()
        for value in values:
            if value < 0 or not value.is_integer():
                raise ValueError(f"{self.line()}: expected {what}, and found {value:g}")
        return list(map(int, values))

    def count(self, what: str) -> int:
        return self.whole_numbers(1, what)[0]

    def finish(self) -> None:
        if self._taken < len(self._values):
            raise ValueError(f"{self._line_of(self._taken)}: numbers go on after the last table")

    def line(self) -> str:
        """That of the last number taken."""
        return self._line_of(self._taken - 1)

    def _line_of(self, word: int) -> str:
        words = re.compile(r"[^\s,]+").finditer(self._text, self._start)
        return f"line {line_number(self._text, next(islice(words, word, None)).start())}"
