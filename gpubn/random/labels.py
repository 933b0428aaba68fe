"""Uniformly random labels, by Fisher and Yates's shuffle in its inside-out form.

Each node in turn displaces a random one among those so far, itself included, and that one goes to
the end. Each of the n! orders comes from exactly one such run of choices.
"""

import numpy as np
from numpy.typing import NDArray

from gpubn.random import philox
from gpubn.support import bits
from gpubn.support.arrays import Ints, slices


def draw_labels(key: int, networks: Ints, nodes: int) -> Ints:
    """Draw each node's label, as an array of shape (networks, nodes)."""
    origins = np.arange(len(networks)) * nodes
    labels = np.zeros(len(networks) * nodes, np.int64)
    for node, word in enumerate(philox.words(key, networks, philox.Purpose.LABELS, 0, nodes)):
        other = origins + philox.below(word, node + 1)
        labels[node::nodes] = labels.take(other)
        labels[other] = node
    return labels.reshape(-1, nodes)


def relabel(parent_sets: NDArray[np.uint32], key: int, networks: Ints) -> NDArray[np.uint32]:
    """Return the same graphs, each under its network's random labels."""
    count, nodes, _ = parent_sets.shape
    labels, relabelled = draw_labels(key, networks, nodes), np.empty_like(parent_sets)
    for part in slices(count, nodes**2, 2**22):  # bounds the lists of arcs
        some, label = parent_sets[part], labels[part]
        children, parents = bits.arcs_of(some)
        origins = children - children % nodes
        children, parents = origins + label.take(children), label.take(origins + parents)
        relabelled[part] = bits.sets_from_arcs(len(some), nodes, children, parents)
    return relabelled
