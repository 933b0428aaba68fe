"""The induced widths of many graphs at once. `gpubn.graphs.widths` says what they are.

All the graphs eliminate a node in each turn. That has a fixed cost that only many of them repay, so
a few small graphs go one at a time.
"""

import numpy as np

from gpubn.backends.numpy.common.sets import Sets, members, sizes
from gpubn.graphs.widths import eliminate
from gpubn.support.arrays import Ints

FEW = 12
_SMALL = 256


def induced_widths(moral: Sets, limit: int | None = None) -> Ints:
    """`moral` is (graphs, nodes, words), and is used up. Each node's set holds itself too.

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
    counts = sizes(moral).astype(np.int16)
    origins, largest = np.arange(count) * nodes, np.full(count, (limit or 0) + 1, np.int16)

    for left in range(nodes, 1, -1):
        if left <= largest.min():  # too few are left to raise any width
            break
        chosen = counts.reshape(count, nodes).argmin(axis=1)
        eliminated = origins + chosen
        np.maximum(largest, counts.take(eliminated), out=largest)
        counts[eliminated] = nodes + 1  # more than any other, so it is not chosen again

        # Each of its neighbours gains all the others, and loses it.
        gone = singles.take(chosen, axis=0)
        around = moral.take(eliminated, axis=0) ^ gone
        listed = members(around)
        graphs = listed // set_bits
        places = listed - graphs * (set_bits - nodes)
        joined = moral.take(places, axis=0) ^ gone.take(graphs, axis=0)
        joined |= around.take(graphs, axis=0)
        whole_sets[places], counts[places] = joined.view(whole_sets.dtype)[:, 0], sizes(joined)
    return largest.astype(np.int64) - 1
