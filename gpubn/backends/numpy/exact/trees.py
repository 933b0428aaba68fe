"""Uniform trees, by the construction of Aldous (1990; `gpubn.graphs.exact` has the title).

Join position i to the smaller of i - 1 and a uniform position, and label the positions at random.
The result is a uniform labelled tree with a uniform root, at position 0. A coin for each edge makes
it a polytree. A forest is such a tree on one more node, with the root left out.
"""

import numpy as np

from gpubn.graphs.exact import Family
from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support import bits
from gpubn.support.arrays import Ints
from gpubn.support.bits import NodeSets


def draw_trees(family: Family, key: int, networks: Ints, labels: Ints) -> NodeSets:
    count, nodes = labels.shape
    hidden = int(family == Family.FORESTS)  # a forest's root stands at position -1
    words_each = 2 if family == Family.POLYTREES else 1
    positions = np.arange(1 - hidden, nodes)[:, None]
    words = philox.words_at(key, networks, Purpose.TREE_LINKS, 0, words_each * len(positions))
    earlier = np.minimum(philox.below(words[::words_each], nodes + hidden) - hidden, positions - 1)

    origins = np.arange(count) * nodes
    parents, children = labels.take(origins + earlier), labels.take(origins + positions)
    if family == Family.POLYTREES:  # where the coin says so, the two ends are exchanged
        exchange = (parents ^ children) * (words[1::2] & 1)
        parents, children = parents ^ exchange, children ^ exchange
    linked = earlier >= 0
    return bits.sets_from_arcs(count, nodes, (origins + children)[linked], parents[linked])
