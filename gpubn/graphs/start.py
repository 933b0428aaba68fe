"""The graphs that chains start from, as matrices with [i, j] for the arc i → j.

Any legal graph would do, but tight limits make one hard to find. So the densest graph that the
limits on nodes allow is built first, around the path 0 → 1 → …. Taking arcs away from it breaks
none of those limits, and keeps it connected if the path goes last. That reaches every legal number
of arcs, which also proves that a space that `Space.of` accepts is not empty.

A limit on width is the exception. Several shapes are then tried, and each is measured. If none is
narrow enough, there is a search.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs import enumeration
from gpubn.graphs.limits import CHILDREN, PARENTS, has_room
from gpubn.graphs.narrow_search import narrowed
from gpubn.graphs.space import Space
from gpubn.graphs.widths import induced_width
from gpubn.support import bits


def path(nodes: int) -> NDArray[np.bool_]:
    """Return the paper's start, 0 → 1 → … → n - 1."""
    return np.eye(nodes, k=1, dtype=bool)


def starts(space: Space) -> Iterator[NDArray[np.bool_]]:
    """Yield the usual start, and then those very different shapes that the limits allow."""
    found: list[NDArray[np.bool_]] = []
    for graph in _candidates(space):
        if graph is None or any(np.array_equal(graph, earlier) for earlier in found):
            continue
        if space.max_width is None or induced_width(graph) <= space.max_width:
            found.append(graph)
            yield graph
    if not found:
        yield _searched(space)


def typical_graph(space: Space) -> NDArray[np.bool_]:
    """Return the usual start. Raise ValueError if a limit on width leaves none."""
    return next(starts(space))


def _candidates(space: Space) -> Iterator[NDArray[np.bool_] | None]:
    """Yield graphs that meet every limit but that on width."""
    if space.max_width is not None:
        # A chain that grows its own arcs forgets sooner than one that must undo a long, full band.
        yield _band(space, min(max(space.nodes - 1, space.min_arcs), space.max_arcs))
    for arcs in (space.typical_arcs, space.min_arcs, space.max_arcs):
        yield _thinned(space, arcs)
    yield _bushy(space)


def _band(space: Space, arcs: int) -> NDArray[np.bool_] | None:
    """Give each node the few just before it as parents. Return None if that has too few arcs.

    Its width is then its largest number of parents, whatever its labels.
    """
    graph, degrees = np.zeros((space.nodes,) * 2, bool), np.zeros((2, space.nodes), int)
    for back in range(1, space.max_parents + 1):
        for tail, head in enumerate(range(back, space.nodes)):
            room = (
                has_room(space, CHILDREN, degrees)[tail] & has_room(space, PARENTS, degrees)[head]
            )
            if room and degrees[PARENTS, head] == back - 1:
                graph[tail, head] = True
                degrees[[CHILDREN, PARENTS], [tail, head]] += 1
                if not (arcs := arcs - 1):
                    return graph
    return None


@lru_cache(maxsize=4)
def _searched(space: Space) -> NDArray[np.bool_]:
    """Search for a start, where arcs are so many that no band or thinned graph is narrow enough."""
    if space.nodes <= enumeration.MAX_NODES:
        parent_sets, _ = enumeration.rising_graphs(space)
        if len(parent_sets):
            return bits.unpack(np, parent_sets[:1])[0]
    elif (graph := narrowed(space, _thinned(space, space.min_arcs))) is not None:
        return graph
    raise too_many_arcs_for_the_width(space)


def too_many_arcs_for_the_width(space: Space) -> ValueError:
    none = "no graph has" if space.nodes <= enumeration.MAX_NODES else "no graph was found with"
    others = replace(space.without_width, min_arcs=0, max_arcs=space.capacity, kind="dag")
    return ValueError(
        f"among {others}, {none} the {space.min_arcs} arcs that `min_arcs` or `arcs` asks for "
        f"within `max_width` {space.max_width}"
    )


def _thinned(space: Space, arcs: int) -> NDArray[np.bool_]:
    """Build a graph of the space with this many arcs, spread evenly over its nodes."""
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
    """Build a shallow graph whose arcs crowd onto the first nodes, if that reaches `min_arcs`."""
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
    """Build a graph with `space.capacity` arcs that holds the path, if the limits allow one."""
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
    """Choose counts within bounds that sum to `total`, as equal as may be, the larger ones last."""
    counts = lowest.copy()
    for level in range(int(highest.max())):
        below = np.flatnonzero((counts == level) & (counts < highest))[::-1]
        counts[below[: total - counts.sum()]] += 1
    return counts
