"""The graph that every chain of a space starts from, as a matrix with [i, j] for the arc i → j."""

import numpy as np
from numpy.typing import NDArray

from gpubn.space import Space


def path(nodes: int) -> NDArray[np.bool_]:
    """The paper's start, 0 → 1 → … → n - 1."""
    return np.eye(nodes, k=1, dtype=bool)


def typical_graph(space: Space) -> NDArray[np.bool_]:
    """A graph of the space with about the usual number of arcs, spread evenly over its nodes."""
    densest = densest_graph(space)
    graph = np.zeros_like(densest)
    left = space.typical_arcs
    on_path = path(space.nodes)
    for arcs in (densest & on_path, densest & ~on_path):  # the path first: it connects the graph
        available = np.flatnonzero(arcs)
        taken = min(left, len(available))
        graph.flat[available[np.arange(taken) * len(available) // max(taken, 1)]] = True
        left -= taken
    return graph


def densest_graph(space: Space) -> NDArray[np.bool_]:
    """A graph with `space.capacity` arcs that holds the path, if the limits allow one."""
    nodes, degree = space.nodes, space.max_degree
    narrow, wide = sorted((space.max_parents, space.max_children))
    if degree >= 2 * narrow:
        return np.triu(np.tri(nodes, k=narrow, dtype=bool), 1)

    # The degree limit decides. Build with the narrower limit on parents, and turn round after.
    earlier = np.arange(nodes)
    most_parents = np.minimum(earlier, narrow)
    most_children = np.minimum(earlier[::-1], wide)
    fewest_parents = np.minimum(most_parents + most_children, degree) - most_children
    parent_counts = _level_out(fewest_parents, most_parents, space.capacity)
    spare = np.minimum(most_children, degree - parent_counts)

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
