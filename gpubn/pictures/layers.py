"""Putting a DAG's nodes in layers, so that every arc points down and arcs are short."""

import math
from collections.abc import Sequence
from graphlib import TopologicalSorter

Arc = tuple[int, int]

_NODES_IN_A_ROW = 8


def assign_layers(parents: Sequence[Sequence[int]]) -> list[int]:
    """Return each node's layer, from 0 at the top."""
    layer = [0] * len(parents)
    for node in TopologicalSorter(dict(enumerate(parents))).static_order():
        layer[node] = max((layer[parent] + 1 for parent in parents[node]), default=0)
    arcs = [(parent, child) for child, listed in enumerate(parents) for parent in listed]
    while _shorten_arcs(layer, arcs):
        pass
    both_ways = _neighbours(len(layer), arcs + _reversed(arcs))
    components = {tuple(sorted(_reach(node, both_ways))) for node in range(len(layer))}
    _spread(layer, sorted(components, key=lambda members: (-len(members), members)))
    return layer


def _spread(layer: list[int], components: list[tuple[int, ...]]) -> None:
    """Shift each component to the emptiest layers, so that many small ones make several rows."""
    tops = [min(layer[node] for node in members) for members in components]
    depths = [
        max(layer[node] for node in members) - top + 1
        for members, top in zip(components, tops, strict=True)
    ]
    crowds = [0] * max(*depths, math.ceil(len(layer) / _NODES_IN_A_ROW))
    for members, top, depth in zip(components, tops, depths, strict=True):
        met = [sum(crowds[at : at + depth]) for at in range(len(crowds) - depth + 1)]
        for node in members:
            layer[node] += met.index(min(met)) - top
            crowds[layer[node]] += 1


def _shorten_arcs(layer: list[int], arcs: list[Arc]) -> bool:
    """Move one group of nodes up or down, if some group's move shortens the arcs in total."""
    nodes = len(layer)
    surplus = [0] * nodes
    for parent, child in arcs:
        surplus[parent] += 1
        surplus[child] -= 1
    # A node that moves must push along the nodes that its shortest arcs hold it against.
    tight = [(parent, child) for parent, child in arcs if layer[child] - layer[parent] == 1]
    upward = _reversed(tight)
    for step, links in ((1, tight), (-1, upward), (1, tight + upward), (-1, tight + upward)):
        neighbours = _neighbours(nodes, links)
        for node in range(nodes):
            group = _reach(node, neighbours)
            if step * sum(surplus[member] for member in group) > 0:
                for member in group:
                    layer[member] += step
                return True
    return False


def _reversed(arcs: list[Arc]) -> list[Arc]:
    return [(child, parent) for parent, child in arcs]


def _neighbours(nodes: int, links: list[Arc]) -> list[set[int]]:
    neighbours: list[set[int]] = [set() for _ in range(nodes)]
    for start, end in links:
        neighbours[start].add(end)
    return neighbours


def _reach(node: int, neighbours: list[set[int]]) -> set[int]:
    reached, waiting = {node}, [node]
    while waiting:
        new = neighbours[waiting.pop()] - reached
        reached |= new
        waiting.extend(new)
    return reached
