"""Choosing the order in which to eliminate nodes. It mirrors kernels/analysis/orders.cu.

In the *moral graph*, nodes that share a table are neighbours. Eliminating a node takes a table over
it and its neighbours, and leaves one over the neighbours, who so become neighbours of each other.
The *entries* of all those tables are the time and the memory that an order costs. The best order is
hard to find, so a few greedy rules are tried (Kjærulff 1990, "Triangulation of graphs: algorithms
giving small total state space"), each taking next the node of least score, and the lowest of those.

The order depends on the graph and the numbers of states alone, and is the same on both backends,
because it settles ties for the most probable assignment, and which draws a seed gives.

A set of nodes is a Python integer, with a bit for each.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import NODE_BITS
from gpubn.graphs.widths import members

MOST_ENTRIES = 2**32 - 1
"""An order is given up beyond this, so a kernel can index any table in 32 bits."""

CHEAP_ENTRIES = 4096
"""With at most this many for each node, seeking a better order would cost more than it saved.

Like the rules and MOST_SCORED, it decides orders, so it cannot be tuned without changing seeds.
"""

MOST_SCORED = 32
"""A node with more neighbours is too costly to take, so only their number is worth finding."""

_UNSCORED = 2**11
_ASTRONOMICAL = 10**299


class Graph(NamedTuple):
    states: list[int]
    families: list[list[int]]
    """The axes of each node's table: its parents, and then itself."""
    moral: list[int]

    @classmethod
    def of(cls, parent_sets: NDArray[np.uint32], states: NDArray[np.uint8]) -> "Graph":
        families, moral = [], [0] * len(states)
        packed, size = parent_sets.tobytes(), parent_sets[0].nbytes
        for node in range(len(states)):
            parents = int.from_bytes(packed[node * size : (node + 1) * size], "little")
            families.append(family := [*members(parents), node])
            for member in family:
                moral[member] |= (parents | 1 << node) ^ 1 << member
        return cls(states.tolist(), families, moral)

    def without(self, fixed: list[bool]) -> "Graph":
        """With no edges to the flagged nodes, as their states are known."""
        rest = sum(1 << node for node, flag in enumerate(fixed) if not flag)
        moral = [0 if flag else own & rest for own, flag in zip(self.moral, fixed, strict=True)]
        return Graph(self.states, self.families, moral)


class Order(NamedTuple):
    nodes: list[int]
    entries: int
    """Over MOST_ENTRIES if no rule found an order, and `nodes` is then incomplete."""


Rule: TypeAlias = Callable[[list[int], list[int], list[int]], int]
"""A node's score, from its neighbours, every node's set of neighbours, and every node's states."""


def _table_size(others: list[int], _: list[int], states: list[int]) -> int:
    """The logarithm of the table that the node leaves, in quarters of a bit."""
    return sum((states[other] ** 4 - 1).bit_length() for other in others)


def _fill(others: list[int], neighbours: list[int], _: list[int]) -> int:
    """Twice the edges that eliminating the node adds."""
    around = sum(1 << other for other in others)
    return sum((around & ~neighbours[other]).bit_count() - 1 for other in others)


def choose(graph: Graph) -> Order:
    """Min-degree comes first, so that `induced_width` bounds the cost."""
    best = Order([], MOST_ENTRIES + 1)
    for rule in (None, _table_size, _fill):
        nodes, entries = [], 0
        for node, others in _eliminate(graph, rule):
            nodes.append(node)
            entries += _entries(graph.states, node, others)
            if entries >= best.entries:
                break
        else:
            best = Order(nodes, entries)
        if best.entries <= CHEAP_ENTRIES * len(graph.states):
            break
    return best


def difficulty(graph: Graph) -> tuple[int, int]:
    """The min-degree width, and the entries of the best order, however hopeless the graph is."""
    width = entries = 0
    for step, (node, others) in enumerate(_eliminate(graph, None)):
        width = max(width, len(others))
        if step + len(others) + 1 == len(graph.states):  # the rest all touch, so go by label
            for at, last in enumerate([node, *others]):
                entries += _entries(graph.states, last, others[at:])
                if entries > _ASTRONOMICAL:
                    break
            break
        if entries <= _ASTRONOMICAL:
            entries += _entries(graph.states, node, others)
    best = choose(graph).entries
    return width, best if best <= MOST_ENTRIES else min(entries, _ASTRONOMICAL)


def _entries(states: list[int], node: int, others: list[int]) -> int:
    return (states[node] + 1) * math.prod(map(states.__getitem__, others))


def _eliminate(graph: Graph, rule: Rule | None) -> Iterator[tuple[int, list[int]]]:
    """Each node in turn, with its neighbours at the time. With no rule, the score is the degree.

    Only those neighbours are scored again, though the fill of others may have dropped too.
    """
    neighbours = list(graph.moral)

    def key_of(node: int) -> int:
        score = neighbours[node].bit_count()
        if rule and score > MOST_SCORED:
            score += _UNSCORED
        elif rule:
            score = rule(members(neighbours[node]), neighbours, graph.states)
        return score << NODE_BITS | node

    keys = [key_of(node) for node in range(len(neighbours))]
    waiting = sorted(keys)  # a heap, in which a node's old keys linger
    while waiting:
        key = heapq.heappop(waiting)
        node = key % 2**NODE_BITS
        if key != keys[node]:
            continue
        keys[node], around = -1, neighbours[node]
        yield node, (others := members(around))
        for other in others:
            neighbours[other] = (neighbours[other] | around) ^ (1 << other | 1 << node)
        for other in others:
            if (key := key_of(other)) != keys[other]:
                keys[other] = key
                heapq.heappush(waiting, key)
