"""Choosing the order in which to eliminate nodes. It mirrors kernels/analysis/orders.cu.

In the *moral graph*, nodes that share a table are neighbours. Eliminating a node takes a table over
it and its neighbours, and leaves one over the neighbours, who so become neighbours of each other.
The *entries* of all those tables are the time and the memory that an order costs. The best order is
hard to find, so a few greedy rules are tried (Kjærulff 1990, "Triangulation of graphs: algorithms
giving small total state space"), each taking next the node of least score, and the lowest of those.

An order settles ties for the most probable assignment, and which draws a seed gives. So it is the
same on both backends, and neither the rules nor the constants here can change without changing
seeds.
"""

import math
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import NODE_BITS
from gpubn.graphs.widths import members, min_degree_steps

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

_NODE_MASK = 2**NODE_BITS - 1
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
    around: dict[int, set[int]]
    """Each node that is to be eliminated has a set here, of its neighbours and itself."""

    @classmethod
    def of(cls, states: list[int], scopes: Iterable[list[int]]) -> "MoralGraph":
        """Join the nodes of each scope. A *scope* lists the nodes that a factor is over."""
        around: dict[int, set[int]] = {}
        for scope in scopes:
            for node in scope:
                if node in around:
                    around[node].update(scope)
                else:
                    around[node] = set(scope)
        return cls(states, around)


class Order(NamedTuple):
    nodes: list[int]
    entries: int
    """It is over MOST_ENTRIES if no rule found an order, and `nodes` is then empty."""


_NO_ORDER = Order([], MOST_ENTRIES + 1)

Rule: TypeAlias = Callable[[int, MoralGraph], int] | None
"""A rule gives a node its score, in what is left of the graph."""

_DEGREE: Rule = None
"""The score is the number of neighbours. It is wanted so often that a call would be felt."""


def _table_size(node: int, graph: MoralGraph) -> int:
    """Return the logarithm of the table that the node leaves, in quarters of a bit."""
    states, own = graph.states, graph.around[node]
    if len(own) - 1 > MOST_SCORED:
        return _UNSCORED + len(own) - 1
    return sum([(states[other] ** 4 - 1).bit_length() for other in own if other != node])


def _fill(node: int, graph: MoralGraph) -> int:
    """Return twice the number of edges that eliminating the node adds."""
    around, own = graph.around, graph.around[node]
    if len(own) - 1 > MOST_SCORED:
        return _UNSCORED + len(own) - 1
    return sum([len(own - around[other]) for other in own])


def cheap_order(graph: MoralGraph) -> Order | None:
    """Return the min-degree order if it makes the graph cheap. `choose` then gives the same."""
    return _order_within(graph, _DEGREE, CHEAP_ENTRIES * len(graph.around))


def choose(graph: MoralGraph) -> Order:
    """Return the best order. Min-degree comes first, so that `induced_width` bounds the cost."""
    best = _NO_ORDER
    for rule in (_DEGREE, _table_size, _fill):
        best = _order_within(graph, rule, best.entries - 1) or best
        if best.entries <= CHEAP_ENTRIES * len(graph.around):
            break
    return best


def choose_for_part(graph: MoralGraph, whole_order: Callable[[], Order]) -> Order:
    """Return the best order for part of a network, whose own order is found only if needed."""
    best = choose(graph)
    if best.entries <= COSTLY_ENTRIES or not (whole := whole_order().nodes):
        return best
    steps = {node: step for step, node in enumerate(whole)}
    return _order_within(graph, lambda node, _: steps[node], best.entries - 1) or best


def difficulty(graph: MoralGraph) -> tuple[int, int]:
    """Return the min-degree width, and the best order's entries, however hopeless the graph is."""
    nodes, width, entries = sorted(graph.around), 0, 0
    states = [graph.states[node] for node in nodes]
    # Once a node has hundreds of neighbours, sets are far quicker as integers.
    bits = {node: 1 << at for at, node in enumerate(nodes)}
    moral = [sum(map(bits.__getitem__, graph.around[node])) for node in nodes]
    for step, (node, others) in enumerate(min_degree_steps(moral)):
        width = max(width, len(others))
        if entries <= _ASTRONOMICAL:
            entries += (states[node] + 1) * math.prod(map(states.__getitem__, others))
        elif len(nodes) - step <= width:  # too few are left to raise it
            break
    best = choose(graph).entries
    return width, best if best <= MOST_ENTRIES else min(entries, _ASTRONOMICAL)


def _order_within(graph: MoralGraph, rule: Rule, most_entries: int) -> Order | None:
    """Return the rule's order, or None as soon as that is known to need more entries.

    Only a node's neighbours are scored again when it goes, though the fill of others may drop too.
    """
    states, around = graph.states, {node: own.copy() for node, own in graph.around.items()}
    left, entries = MoralGraph(states, around), 0
    nodes: list[int] = []
    ranks = {
        node: (rule(node, left) if rule else len(own)) << NODE_BITS | node
        for node, own in around.items()
    }
    waiting = sorted(ranks.values())  # a heap, in which a node's old ranks linger
    while len(nodes) < len(around):
        rank = heappop(waiting)
        if rank != ranks[node := rank & _NODE_MASK]:
            continue
        nodes.append(node)
        ranks[node], others, size = -1, around[node], states[node] + 1
        others.remove(node)
        for other in others:
            size *= states[other]
            own = around[other]
            own |= others
            own.remove(node)
        if (entries := entries + size) > most_entries:
            return None
        for other in others:
            rank = (rule(other, left) if rule else len(around[other])) << NODE_BITS | other
            if rank != ranks[other]:
                ranks[other] = rank
                heappush(waiting, rank)
    return Order(nodes, entries)
