"""The graphs that chains start from, as matrices with [i, j] for the arc i → j.

Any legal graph would do, but tight limits make one hard to find. So the densest graph that the
limits on nodes allow is built first, around the path 0 → 1 → …. Taking arcs away from it breaks
none of those limits, and keeps it connected if the path goes last. That reaches every legal number
of arcs, which also proves that a space that `Space.of` accepts is not empty.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.limits import CHILDREN, PARENTS, has_room
from gpubn.graphs.space import Space


def path(nodes: int) -> NDArray[np.bool_]:
    """The paper's start, 0 → 1 → … → n - 1."""
    return np.eye(nodes, k=1, dtype=bool)


def starts(space: Space) -> Iterator[NDArray[np.bool_]]:
    """The usual start, and then those graphs of very different shape that the limits allow."""
    found = [typical_graph(space)]
    yield found[0]
    for graph in (_thinned(space, space.min_arcs), _thinned(space, space.max_arcs), _bushy(space)):
        if graph is not None and not any(np.array_equal(graph, earlier) for earlier in found):
            found.append(graph)
            yield graph


def typical_graph(space: Space) -> NDArray[np.bool_]:
    """The usual start."""
    return _thinned(space, space.typical_arcs)


def _thinned(space: Space, arcs: int) -> NDArray[np.bool_]:
    """A graph of the space with this many arcs, spread evenly over its nodes."""
    densest = densest_graph(space)
    graph = np.zeros_like(densest)
    on_path = path(space.nodes)
    for group in (densest & on_path, densest & ~on_path):  # the path first: it connects the graph
        available = np.flatnonzero(group)
        taken = min(arcs, len(available))
        graph.flat[available[np.arange(taken) * len(available) // max(taken, 1)]] = True
        arcs -= taken
    return graph


def _bushy(space: Space) -> NDArray[np.bool_] | None:
    """A shallow graph whose arcs crowd onto the first nodes, if that reaches `min_arcs`."""
    nodes = space.nodes
    graph = np.zeros((nodes, nodes), bool)
    degrees = np.zeros((2, nodes), int)
    left = space.typical_arcs
    for spanning in (True, False):  # a tree first
        for node in range(1, nodes):
            able = np.flatnonzero((has_room(space, CHILDREN, degrees) & ~graph[:, node])[:node])
            parents, children = degrees[:, node]
            room = min(space.max_parents, space.max_degree - children) - parents
            chosen = able[: min(room, left, 1 if spanning else nodes)]
            graph[chosen, node] = True
            degrees[CHILDREN, chosen] += 1
            degrees[PARENTS, node] += len(chosen)
            left -= len(chosen)
    return graph if graph.sum() >= space.min_arcs else None


def densest_graph(space: Space) -> NDArray[np.bool_]:
    """A graph with `space.capacity` arcs that holds the path, if the limits allow one."""
    nodes, degree = space.nodes, space.max_degree
    narrow, wide = sorted((space.max_parents, space.max_children))
    if degree >= 2 * narrow:  # a band: each node is a parent of the next few
        return np.triu(np.tri(nodes, k=narrow, dtype=bool), 1)

    # The degree limit decides. Build with the narrower limit on parents, and turn round after.
    earlier = np.arange(nodes)
    most_parents = np.minimum(earlier, narrow)
    most_children = np.minimum(earlier[::-1], wide)
    # A node with few later nodes to be its children must make up its degree in parents.
    fewest_parents = np.minimum(most_parents + most_children, degree) - most_children
    parent_counts = _level_out(fewest_parents, most_parents, space.capacity)
    spare = np.minimum(most_children, degree - parent_counts)

    # Each node takes the one before it, for the path, and then those with the most room left.
    graph = np.zeros((nodes, nodes), bool)
    for node in range(1, nodes):
        priority = spare[:node].copy()
        priority[-1] *= nodes
        parents = np.argsort(-priority, kind="stable")[: parent_counts[node]]
        graph[parents, node] = True
        spare[parents] -= 1
    return graph if space.max_parents == narrow else graph[::-1, ::-1].T


def _level_out(
    lowest: NDArray[np.int64], highest: NDArray[np.int64], total: int
) -> NDArray[np.int64]:
    """Counts within their bounds that sum to `total`, as equal as may be, the larger ones last."""
    counts = lowest.copy()
    for level in range(int(highest.max())):
        below = np.flatnonzero((counts == level) & (counts < highest))[::-1]
        counts[below[: total - counts.sum()]] += 1
    return counts
