"""Choosing the order in which to eliminate nodes. It mirrors kernels/analysis/orders.cu.

In the *moral graph*, nodes that share a table are neighbours. Eliminating a node takes a table over
it and its neighbours, and leaves one over the neighbours, who so become neighbours of each other.
The *entries* of all those tables are the time and the memory that an order costs. The best order is
hard to find, so a few greedy rules are tried (Kjærulff 1990, "Triangulation of graphs: algorithms
giving small total state space"), each taking next the node of least score, and the lowest of those.

An order settles ties for the most probable assignment, and which draws a seed gives. So it is the
same on both backends, and neither the rules nor the constants here can change without changing
seeds.

A set of nodes is a Python integer, with a bit for each.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import NODE_BITS
from gpubn.graphs.widths import members

MOST_ENTRIES = 2**32 - 1
"""An order is given up beyond this, so a kernel can index any table in 32 bits."""

CHEAP_ENTRIES = 4096
"""With at most this many for each node, seeking a better order would cost more than it saved."""

COSTLY_ENTRIES = 2**22
"""A cut case that needs more than this also tries the order of its whole network.

The rules can do worse on part of a graph than on all of it, and evidence should never be the reason
for a refusal.
"""

MOST_SCORED = 32
"""A node with more neighbours is too costly to take, so only their number is worth finding."""

_UNSCORED = 2**11
_ASTRONOMICAL = 10**299


def families_of(parent_sets: NDArray[np.uint32]) -> list[list[int]]:
    """Return the axes of each table of one network: the node's parents, and then itself."""
    packed, size = parent_sets.tobytes(), parent_sets[0].nbytes
    return [
        [*members(int.from_bytes(packed[node * size : (node + 1) * size], "little")), node]
        for node in range(len(parent_sets))
    ]


class MoralGraph(NamedTuple):
    states: list[int]
    """Every node of the network has its number of states here."""
    neighbours: dict[int, int]
    """Each node that is to be eliminated has its set of neighbours here."""

    @classmethod
    def of(cls, states: list[int], scopes: Iterable[list[int]]) -> "MoralGraph":
        """Join the nodes of each scope. A *scope* lists the nodes that a factor is over."""
        neighbours: dict[int, int] = {}
        for scope in scopes:
            together = 0
            for node in scope:
                together |= 1 << node
            for node in scope:
                neighbours[node] = neighbours.get(node, 0) | together ^ 1 << node
        return cls(states, neighbours)


class Order(NamedTuple):
    nodes: list[int]
    entries: int
    """It is over MOST_ENTRIES if no rule found an order, and `nodes` is then empty."""


_NO_ORDER = Order([], MOST_ENTRIES + 1)

Rule: TypeAlias = Callable[[int, MoralGraph], int]
"""A rule gives a node its score, in what is left of the graph."""


def _degree(node: int, graph: MoralGraph) -> int:
    return graph.neighbours[node].bit_count()


def _table_size(node: int, graph: MoralGraph) -> int:
    """Return the logarithm of the table that the node leaves, in quarters of a bit."""
    states, around = graph.states, graph.neighbours[node]
    if around.bit_count() > MOST_SCORED:
        return _UNSCORED + around.bit_count()
    return sum([(states[other] ** 4 - 1).bit_length() for other in members(around)])


def _fill(node: int, graph: MoralGraph) -> int:
    """Return twice the number of edges that eliminating the node adds."""
    neighbours, around = graph.neighbours, graph.neighbours[node]
    if around.bit_count() > MOST_SCORED:
        return _UNSCORED + around.bit_count()
    return sum([(around & ~neighbours[other]).bit_count() - 1 for other in members(around)])


def _step_in(steps: dict[int, int], node: int, _: MoralGraph) -> int:
    return steps[node]


def cheap_order(graph: MoralGraph) -> Order | None:
    """Return the min-degree order if it makes the graph cheap. `choose` then gives the same."""
    return _order_within(graph, _degree, CHEAP_ENTRIES * len(graph.neighbours))


def choose(graph: MoralGraph) -> Order:
    """Return the best order. Min-degree comes first, so that `induced_width` bounds the cost."""
    best = _NO_ORDER
    for rule in (_degree, _table_size, _fill):
        best = _order_within(graph, rule, best.entries - 1) or best
        if best.entries <= CHEAP_ENTRIES * len(graph.neighbours):
            break
    return best


def choose_for_part(graph: MoralGraph, whole_order: Callable[[], Order]) -> Order:
    """Return the best order for part of a network, whose own order is found only if needed."""
    best = choose(graph)
    if best.entries <= COSTLY_ENTRIES or not (whole := whole_order().nodes):
        return best
    rule = partial(_step_in, {node: step for step, node in enumerate(whole)})
    return _order_within(graph, rule, best.entries - 1) or best


def difficulty(graph: MoralGraph) -> tuple[int, int]:
    """Return the min-degree width, and the best order's entries, however hopeless the graph is."""
    width = entries = 0
    for step, (node, others) in enumerate(_eliminate(graph, _degree)):
        width = max(width, len(others))
        if step + len(others) + 1 == len(graph.neighbours):  # the rest all touch, so go by label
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


def _order_within(graph: MoralGraph, rule: Rule, most_entries: int) -> Order | None:
    nodes, entries = [], 0
    for node, others in _eliminate(graph, rule):
        nodes.append(node)
        entries += _entries(graph.states, node, others)
        if entries > most_entries:
            return None
    return Order(nodes, entries)


def _eliminate(graph: MoralGraph, rule: Rule) -> Iterator[tuple[int, list[int]]]:
    """Yield each node in turn, with its neighbours at the time.

    Only those neighbours are scored again, though the fill of others may have dropped too.
    """
    left = MoralGraph(graph.states, neighbours := dict(graph.neighbours))
    ranks = {node: rule(node, left) << NODE_BITS | node for node in neighbours}
    waiting = sorted(ranks.values())  # a heap, in which a node's old ranks linger
    while waiting:
        rank = heapq.heappop(waiting)
        node = rank % 2**NODE_BITS
        if rank != ranks[node]:
            continue
        ranks[node], around = -1, neighbours[node]
        yield node, (others := members(around))
        for other in others:
            neighbours[other] = (neighbours[other] | around) ^ (1 << other | 1 << node)
        for other in others:
            if (rank := rule(other, left) << NODE_BITS | other) != ranks[other]:
                ranks[other] = rank
                heapq.heappush(waiting, rank)
