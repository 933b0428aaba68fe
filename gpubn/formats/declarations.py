"""Nodes and tables that refer to each other by name, as files and other libraries give them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpubn.formats import number_runs
from gpubn.graphs.space import MAX_NODES
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.model.user_networks import network_from
from gpubn.tables.prior import MAX_STATES

Table = TypeVar("Table")
"""This stands for a table as its source has it, such as a stretch of text."""

MOST_LISTED = MAX_STATES + 1
"""A reader need take no more names from a list of states or parents, since so many are refused."""
MOST_BLOCKS = 4 * MAX_NODES
"""No sound BIF or NET file has so many: a node needs two or three."""


@dataclass(frozen=True)
class Outline(Generic[Table]):
    """Each list has an item for each node, in the order that they were declared."""

    names: Names
    states: list[int]
    parents: list[list[int]]
    """A node's parents are in the source's order."""
    tables: list[Table]

    def table_name(self, node: int) -> str:
        return f"the table of node {self.names.nodes[node]!r}"

    def rows(self, node: int) -> int:
        return math.prod([self.states[parent] for parent in self.parents[node]])

    def too_long(self, node: int) -> ValueError:
        size = self.rows(node) * self.states[node]
        return ValueError(f"{self.table_name(node)} goes on past its {size:,} probabilities")

    def numbers(
        self, runs: Sequence[str], firsts: Sequence[int]
    ) -> tuple[NDArray[np.float64], list[int]]:
        """Return the numbers in the tables' text, end to end, and how many each run has.

        A node's runs are those from `firsts[node]` up to `firsts[node + 1]`. A long text is refused
        as soon as it has given more numbers than the tables can hold.
        """
        first = 0

        def where(run: int, _word: int) -> str:
            return self.table_name(bisect_right(firsts, first + run) - 1)

        if sum(map(len, runs)) <= number_runs.STRETCH:
            return number_runs.read_numbers(runs, where)
        # BIF may give a default as well as every table row.
        rooms = [(self.rows(node) + 1) * states for node, states in enumerate(self.states)]
        pieces, counts, room = [], np.zeros(len(runs), np.int64), sum(rooms)
        for first, batch in number_runs.batches(runs):
            values, own_counts = number_runs.read_numbers(batch, where)
            pieces.append(values)
            counts[first : first + len(batch)] += own_counts
            if (room := room - len(values)) < 0:
                totals = [counts[start:end].sum() for start, end in pairwise(firsts)]
                raise self.too_long(int(np.argmax(np.greater(totals, rooms))))
        return np.concatenate(pieces), counts.tolist()

    def transposed(self, node: int, table: NDArray[np.float64]) -> NDArray[np.float64]:
        """Reorder a table in which the node's own state changes slowest, so that it is fastest."""
        states = self.states[node]
        # The size is checked later, with every format's.
        return table if len(table) % states else table.reshape(states, -1).T

    def network(self, tables: Iterable[NDArray[Any]]) -> Network:
        """The tables are asked for only once the graph is known to be sound and within limits."""
        return network_from(self.names, self.states, self.parents, tables)


class Declarations(Generic[Table]):
    """This gathers nodes and tables in any order: a table may come before its node."""

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self._tables: dict[str, tuple[Sequence[str], Table]] = {}

    def add_node(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise ValueError(f"two nodes are named {name!r}")
        if len(self.states) == MAX_NODES:
            raise ValueError(f"node {name!r} takes the network past {MAX_NODES:,} nodes, the limit")
        if len(states) >= MOST_LISTED:
            raise ValueError(f"node {name!r} has more than {MAX_STATES} states, the limit")
        self.states[name] = states

    def add_table(self, name: str, parents: Sequence[str], table: Table) -> None:
        if name in self._tables:
            raise ValueError(f"node {name!r} has two tables")
        if len(parents) >= MOST_LISTED:
            raise ValueError(f"node {name!r} has hundreds of parents, which is past the limit")
        self._tables[name] = parents, table

    def parents_of(self, name: str) -> Sequence[str]:
        """Return the parents that the node's table lists, if it has one yet."""
        return self._tables[name][0] if name in self._tables else ()

    def outline(self, title: str | None) -> Outline[Table]:
        if not self.states:
            raise ValueError("it declares no nodes")
        if not self._tables.keys() <= self.states.keys():
            name = next(name for name in self._tables if name not in self.states)
            raise ValueError(f"there is a table for {name!r}, which is not a declared node")
        number_of = dict(zip(self.states, count())).__getitem__
        parents, tables = [], []
        for name in self.states:
            if (found := self._tables.get(name)) is None:
                raise ValueError(f"node {name!r} has no table")
            own, table = found
            try:
                parents.append(list(map(number_of, own)))
            except KeyError as unknown:
                raise ValueError(
                    f"node {name!r} has the parent {unknown}, which is not a declared node"
                ) from None
            tables.append(table)
        names = Names.of(self.states, self.states.values(), title)
        return Outline(names, list(map(len, self.states.values())), parents, tables)


def too_many_blocks() -> ValueError:
    return ValueError(f"it has more blocks than {MAX_NODES:,} nodes need, which is the limit")


def permuted_by_pyagrum(sign: str) -> ValueError:
    """Return the error for a UAI or XDSL file from pyAgrum in which a node has two parents.

    Its rows cannot just be put back in order. pyAgrum permutes them on reading too, so a network
    that only passed through it is in the standard order.
    """
    return ValueError(
        f"pyAgrum wrote it, going by {sign}, and in this format pyAgrum permutes the table rows of "
        "nodes with two or more parents: save the network as XMLBIF (.bifxml) instead"
    )


def not_a_chance_node(name: str, kind: str) -> ValueError:
    return ValueError(
        f"node {name!r} is a {kind} node, and gpubn supports only discrete chance nodes"
    )
