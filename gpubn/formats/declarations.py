"""Nodes and tables that refer to each other by name, as files and other libraries give them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from gpubn.graphs.space import MAX_NODES
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.model.user_networks import network_from

Table = TypeVar("Table")
"""A table as its source has it, such as a stretch of text."""


@dataclass(frozen=True)
class Outline(Generic[Table]):
    """Each list has an item for each node, in the order that they were declared."""

    names: Names
    states: list[int]
    parents: list[list[int]]
    """In the source's order."""
    tables: list[Table]

    def table_name(self, node: int) -> str:
        return f"the table of node {self.names.nodes[node]!r}"

    def network(self, tables: Iterable[NDArray[Any]]) -> Network:
        """The tables are asked for only once the graph is known to be sound and within limits."""
        return network_from(self.names, self.states, self.parents, tables)


class Declarations(Generic[Table]):
    """Gathers them in any order: a table may come before its node, or its parents."""

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self._tables: dict[str, tuple[Sequence[str], Table]] = {}

    def add_node(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise ValueError(f"two nodes are named {name!r}")
        if len(self.states) == MAX_NODES:
            raise ValueError(f"node {name!r} takes the network past {MAX_NODES:,} nodes, the limit")
        self.states[name] = states

    def add_table(self, name: str, parents: Sequence[str], table: Table) -> None:
        if name in self._tables:
            raise ValueError(f"node {name!r} has two tables")
        self._tables[name] = parents, table

    def parents_of(self, name: str) -> Sequence[str]:
        """Those that the node's table lists, if it has one yet."""
        return self._tables[name][0] if name in self._tables else ()

    def outline(self, title: str | None) -> Outline[Table]:
        if not self.states:
            raise ValueError("it declares no nodes")
        for name in self._tables:
            if name not in self.states:
                raise ValueError(f"there is a table for {name!r}, which is not a declared node")
        numbers = {name: number for number, name in enumerate(self.states)}
        parents, tables = [], []
        for name in self.states:
            if name not in self._tables:
                raise ValueError(f"node {name!r} has no table")
            own, table = self._tables[name]
            try:
                parents.append([numbers[parent] for parent in own])
            except KeyError as unknown:
                raise ValueError(
                    f"node {name!r} has the parent {unknown}, which is not a declared node"
                ) from None
            tables.append(table)
        names = Names.of(self.states, self.states.values(), title)
        return Outline(names, list(map(len, self.states.values())), parents, tables)


def not_a_chance_node(name: str, kind: str) -> ValueError:
    return ValueError(
        f"node {name!r} is a {kind} node, and gpubn supports only discrete chance nodes"
    )
