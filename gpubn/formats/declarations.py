"""Nodes and tables that refer to each other by name, as BIF, NET and XML files give them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.formats.number_runs import BREAK, blame_decimal_commas, read_numbers, stretches
from gpubn.graphs.space import MAX_NODES
from gpubn.inputs.names import Names
from gpubn.model.network import Network
from gpubn.model.user_networks import network_from
from gpubn.tables.prior import MAX_STATES

MOST_LISTED = MAX_STATES + 1
"""A reader need take no more names from a list of states or parents, since so many are refused."""
MOST_BLOCKS = 4 * MAX_NODES
"""No sound BIF or NET file has so many: a node needs two or three."""


@dataclass(frozen=True)
class Outline:
    """An outline is a network whose tables are still text. Its lists go by the nodes' order."""

    names: Names
    states: list[int]
    parents: list[list[int]]
    """A node's parents are in the source's order."""
    tables: list[str]
    """Each is the text of a table's numbers, with a BREAK between its runs."""

    def table_name(self, node: int) -> str:
        return f"the table of node {self.names.nodes[node]!r}"

    def rows(self, node: int) -> int:
        return math.prod([self.states[parent] for parent in self.parents[node]])

    def too_long(self, node: int) -> ValueError:
        size = self.rows(node) * self.states[node]
        return ValueError(f"{self.table_name(node)} goes on past its {size:,} probabilities")

    def numbers(self) -> Iterator[tuple[NDArray[np.float64], list[int]]]:
        """Yield the numbers of each node's table, and how many each of its runs has.

        A long text is refused as soon as it has given more numbers than the tables can hold.
        """
        firsts = list(accumulate((table.count(BREAK) + 1 for table in self.tables), initial=0))
        pieces: list[NDArray[np.float64]] = []
        counts, total = [0], 0

        def where(run: int, _word: int) -> str:
            return self.table_name(bisect_right(firsts, len(counts) - 1 + run) - 1)

        for stretch in stretches(BREAK.join(self.tables) + " "):
            if pieces and total > sum(self._rooms):
                totals = [sum(counts[first:last]) for first, last in pairwise(firsts)]
                raise self.too_long(int(np.argmax(np.greater(totals, self._rooms))))
            values, own_counts = read_numbers(stretch, where)
            # A stretch begins within the run that the one before ended in.
            own_counts[0] += counts.pop()
            pieces.append(values)
            counts += own_counts
            total += len(values)
        values, end = np.concatenate(pieces), 0
        for first, last in pairwise(firsts):
            start, end = end, end + sum(own_counts := counts[first:last])
            yield values[start:end], own_counts

    @cached_property
    def _rooms(self) -> list[int]:
        """These are the most numbers that each table may list. BIF allows one row as a default."""
        return [(self.rows(node) + 1) * states for node, states in enumerate(self.states)]

    def transposed(self, node: int, table: NDArray[np.float64]) -> NDArray[np.float64]:
        """Reorder a table in which the node's own state changes slowest, so that it is fastest."""
        states = self.states[node]
        # The size is checked later, with every format's.
        return table if len(table) % states else table.reshape(states, -1).T

    def network(self, tables: Iterable[NDArray[Any]]) -> Network:
        """Build the network, asking for the tables only once the graph has proved sound."""
        try:
            return network_from(self.names, self.states, self.parents, tables)
        except ValueError:
            blame_decimal_commas(self.tables)
            raise


class Declarations:
    """This gathers nodes and tables in any order: a table may come before its node."""

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self._tables: dict[str, tuple[Sequence[str], str]] = {}

    def add_node(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise ValueError(f"two nodes are named {name!r}")
        if len(self.states) == MAX_NODES:
            raise ValueError(f"node {name!r} takes the network past {MAX_NODES:,} nodes, the limit")
        if len(states) >= MOST_LISTED:
            raise ValueError(f"node {name!r} has more than {MAX_STATES} states, the limit")
        self.states[name] = states

    def add_table(self, name: str, parents: Sequence[str], table: str) -> None:
        if name in self._tables:
            raise ValueError(f"node {name!r} has two tables")
        if len(parents) >= MOST_LISTED:
            raise ValueError(f"node {name!r} has hundreds of parents, which is past the limit")
        self._tables[name] = parents, table

    def parents_of(self, name: str) -> Sequence[str]:
        """Return the parents that the node's table lists, if it has one yet."""
        return self._tables[name][0] if name in self._tables else ()

    def outline(self, title: str | None) -> Outline:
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
