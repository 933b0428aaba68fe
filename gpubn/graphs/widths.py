"""The induced width of one graph, stated plainly. Its sets of nodes are Python's integers.

Exact inference works on the *moral graph*, which joins each node to its parents, and those parents
to each other. It *eliminates* the nodes one by one: a node's neighbours are joined to each other,
and it is removed. The most neighbours that any node goes with is the *induced width*, and the work
is exponential in that.

The best order is NP-hard to find, so gpubn uses the min-degree heuristic: the next node to go is
one with the fewest neighbours, the lowest such. That has two consequences for a limit on width.
Through ties, it depends on the labels. And dropping an arc can raise it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def induced_width(adjacency: NDArray[np.bool_]) -> int:
    """Measure the induced width of a matrix with [i, j] for the arc i → j.

    >>> induced_width(np.array([[0, 0, 1], [0, 0, 1], [0, 0, 0]], bool))  # 0 → 2 ← 1
    2
    """
    return eliminate(moral_sets(adjacency))


def moral_sets(adjacency: NDArray[np.bool_]) -> list[int]:
    """Return each node's neighbours in the moral graph, with the node itself."""
    families = (adjacency | np.eye(len(adjacency), dtype=bool)).astype(np.float32)
    packed = np.packbits(families @ families.T > 0, axis=1, bitorder="little")
    return [int.from_bytes(around.tobytes(), "little") for around in packed]


def eliminate(moral: list[int], limit: int | None = None) -> int:
    """Return the width of a moral graph, which is used up.

    With a `limit`, all that the result tells is whether the width is within it.
    """
    width, later = limit or 0, len(moral) - 1
    for _, others in min_degree_steps(moral):
        width, later = max(width, len(others)), later - 1
        if later <= width or (limit is not None and width > limit):
            break  # too few are left to raise the width, or it is too large already
    return width


def min_degree_steps(moral: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Eliminate the nodes of a moral graph, and yield each with its neighbours at the time."""
    sizes = [around.bit_count() for around in moral]
    for _ in moral:
        node = sizes.index(min(sizes))
        itself, sizes[node] = 1 << node, len(moral) + 1
        around = moral[node] ^ itself
        yield node, (others := members(around))
        for other in others:
            moral[other] = joined = (moral[other] ^ itself) | around
            sizes[other] = joined.bit_count()


def members(nodes: int) -> list[int]:
    """List the members of a set, in ascending order."""
    found = []
    while nodes:
        found.append(highest := nodes.bit_length() - 1)
        nodes ^= 1 << highest
    return found[::-1]
