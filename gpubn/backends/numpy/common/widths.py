"""The induced widths of many graphs at once. `gpubn.graphs.widths` says what they are.

All the graphs eliminate a node in each turn. That has a fixed cost that only many of them repay, so
a few small graphs go one at a time.
"""

import numpy as np

from gpubn.backends.numpy.common.sets import Sets, few_members, sizes
from gpubn.graphs.space import MAX_NODES, NODE_BITS
from gpubn.graphs.widths import eliminate
from gpubn.support.arrays import Ints

FEW = 12
_SMALL = 256
_GONE = 2**30


def induced_widths(moral: Sets, limit: int | None = None) -> Ints:
    """Measure moral graphs, which are used up. They are (graphs, nodes, words), with self-loops.

    With a `limit`, all that the results tell is whether each width is within it.
    """
    count, nodes, _ = moral.shape
    if count <= FEW and nodes <= _SMALL:
        return np.array([eliminate(_as_ints(graph), limit) for graph in moral], np.int64)
    return _eliminate_together(moral, limit)


def _as_ints(graph: Sets) -> list[int]:
    if graph.shape[1] == 1:
        return graph[:, 0].tolist()
    return [int.from_bytes(around, "little") for around in graph.view(f"V{graph[0].nbytes}").flat]


def _eliminate_together(by_graph: Sets, limit: int | None) -> Ints:
    count, nodes, words = by_graph.shape
    moral, set_bits = by_graph.reshape(-1, words), 8 * by_graph[0, 0].nbytes
    # As one item a set, NumPy moves it in one piece.
    whole_sets = moral.view(f"V{set_bits // 8}")[:, 0]
    singles = np.packbits(np.eye(nodes, set_bits, dtype=bool), 1, "little").view(moral.dtype)
    # A rank is a set's size above its node's number, so that the least rank says which goes next.
    # They are (nodes, graphs), as NumPy is quickest to compare along long lines.
    ranks = np.empty((nodes, count), np.int32)
    ranks.T[:] = sizes(moral).reshape(count, nodes) << NODE_BITS | np.arange(nodes)
    every, largest = np.arange(count), np.full(count, (limit or 0) + 1, np.int32)

    for left in range(nodes, 1, -1):
        if left <= largest.min():  # too few are left to raise any width
            break
        least = ranks.min(axis=0)
        np.maximum(largest, least >> NODE_BITS, out=largest)
        chosen = (least & MAX_NODES - 1).astype(np.int64)
        ranks.reshape(-1)[chosen * count + every] = _GONE

        # Each of its neighbours gains all the others, and loses it.
        gone = singles.take(chosen, axis=0)
        around = moral.take(every * nodes + chosen, axis=0) ^ gone
        listed = few_members(around)
        graphs = listed // set_bits
        others = listed - graphs * set_bits
        indices = graphs * nodes + others
        joined = moral.take(indices, axis=0) ^ gone.take(graphs, axis=0)
        joined |= around.take(graphs, axis=0)
        whole_sets[indices] = joined.view(whole_sets.dtype)[:, 0]
        ranks.reshape(-1)[others * count + graphs] = sizes(joined) << NODE_BITS | others
    return largest.astype(np.int64) - 1
