"""A short search for a graph within a limit on width, where no simple shape has enough arcs.

Arcs are moved at random, and always run from a lower node to a higher, so no cycle can form. A move
is undone if it breaks another limit, and usually if it makes the graph wider. Seeds depend on what
is found, so the search has a fixed key.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.limits import caps
from gpubn.graphs.space import Space
from gpubn.graphs.widths import min_degree_steps, moral_sets
from gpubn.random.keys import derive_key

_NODES_MEASURED = 10**5
"""The search stops after this many moves times nodes, which take under a second."""
_ONE_WORSE_IN = 16


def narrowed(space: Space, graph: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    """Move the arcs of a graph that meets every other limit. Return None if it stays too wide."""
    excess = _excess(space, graph)
    for move in range(_NODES_MEASURED // space.nodes):
        if not excess:
            break
        number, luck = divmod(derive_key("narrowing", move), _ONE_WORSE_IN)
        moved = _moved(graph, number)
        legal = moved.sum() == graph.sum() and _meets_caps(space, moved)
        if legal and (new_excess := _excess(space, moved)) <= excess + (luck == 0):
            graph, excess = moved, new_excess
    return None if excess else graph


def _moved(graph: NDArray[np.bool_], number: int) -> NDArray[np.bool_]:
    """Let two arcs exchange an end each, or give one arc a new end, as a random number says."""
    arcs, nodes = np.argwhere(graph), len(graph)
    choices = (len(arcs), len(arcs), nodes, 2, 2, 2)
    one, two, node, turn_one, turn_two, exchange = np.unravel_index(
        number % int(np.prod(choices)), choices
    )
    (a, b), (c, d) = arcs[one][:: 1 - 2 * turn_one], arcs[two][:: 1 - 2 * turn_two]
    old, new = ([(a, b), (c, d)], [(a, d), (c, b)]) if exchange else ([(a, b)], [(a, node)])
    moved = graph.copy()
    for present, pairs in ((False, old), (True, new)):
        for pair in pairs:
            moved[tuple(np.sort(pair))] = present
    return np.triu(moved, 1)


def _meets_caps(space: Space, graph: NDArray[np.bool_]) -> bool:
    degrees = np.array([graph.sum(axis=0), graph.sum(axis=1)])
    return all((cap.weights @ degrees <= cap.most).all() for cap in caps(space))


def _excess(space: Space, graph: NDArray[np.bool_]) -> float:
    """Sum the neighbours that nodes go with beyond the limit, which small moves can lower."""
    sizes = [len(others) for _, others in min_degree_steps(moral_sets(graph))]
    limit = space.max_width or 0
    if space.connected and sizes.count(0) > 1:  # only the last of each component goes alone
        return math.inf
    return sum(max(0, size - limit) for size in sizes)
