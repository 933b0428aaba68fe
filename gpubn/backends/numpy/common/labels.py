"""Uniformly random labels."""

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.common import philox
from gpubn.support import bits
from gpubn.support.arrays import Ints, slices


def draw_labels(key: int, networks: Ints, nodes: int) -> Ints:
    """(networks, nodes), by the inside-out Fisher-Yates shuffle."""
    origins = np.arange(len(networks)) * nodes
    labels = np.zeros(len(networks) * nodes, np.int64)
    for node, word in enumerate(philox.words(key, networks, philox.Purpose.LABELS, 0, nodes)):
        other = origins + philox.below(word, node + 1)
        labels[node::nodes] = labels.take(other)
        labels[other] = node
    return labels.reshape(-1, nodes)


def relabel(rows: NDArray[np.uint32], key: int, networks: Ints) -> NDArray[np.uint32]:
    count, nodes, _ = rows.shape
    labels, relabelled = draw_labels(key, networks, nodes), np.empty_like(rows)
    for part in slices(count, nodes**2, 2**22):  # bounds the lists of arcs
        some, label = rows[part], labels[part]
        children, parents = bits.arcs_of(some)
        graph = children - children % nodes
        children, parents = graph + label.take(children), label.take(graph + parents)
        relabelled[part] = bits.rows_from_arcs(len(some), nodes, children, parents)
    return relabelled
