"""The induced width of one graph, stated plainly. Its sets of nodes are Python's integers.

Exact inference works on the *moral graph*, which joins each node to its parents, and those parents
to each other. It *eliminates* the nodes one by one: a node's neighbours are joined to each other,
and it is removed. The most neighbours that any node goes with is the *induced width*, and the work
is exponential in that.

The best order is NP-hard to find, so gpubn uses the min-degree heuristic: the next node to go is
one with the fewest neighbours, the lowest such. That has two consequences for a limit on width.
Through ties, it depends on the labels. And dropping an arc can raise it.
"""

import numpy as np
from numpy.typing import NDArray


def induced_width(adjacency: NDArray[np.bool_]) -> int:
    """Of a matrix with [i, j] for the arc i → j.

    >>> induced_width(np.array([[0, 0, 1], [0, 0, 1], [0, 0, 0]], bool))  # 0 → 2 ← 1
    2
    """
    families = (adjacency | np.eye(len(adjacency), dtype=bool)).astype(np.float32)
    packed = np.packbits(families @ families.T > 0, axis=1, bitorder="little")
    return eliminate([int.from_bytes(around.tobytes(), "little") for around in packed])


def eliminate(moral: list[int], limit: int | None = None) -> int:
    """The width of a moral graph, which is used up. Each node's set holds itself too.

    With a `limit`, all that the result tells is whether the width is within it.
    """
    nodes, width = len(moral), limit or 0
    sizes = [around.bit_count() for around in moral]
    for left in range(nodes, 1, -1):
        if left - 1 <= width or (limit is not None and width > limit):
            break  # too few are left to raise the width, or it is too large already
        node = sizes.index(size := min(sizes))
        width, sizes[node] = max(width, size - 1), nodes + 1
        itself = 1 << node
        around = moral[node] ^ itself
        for other in members(around):
            moral[other] = joined = (moral[other] ^ itself) | around
            sizes[other] = joined.bit_count()
    return width


def members(nodes: int) -> list[int]:
    """Of a set, in ascending order."""
    found = []
    while nodes:
        found.append(highest := nodes.bit_length() - 1)
        nodes ^= 1 << highest
    return found[::-1]
