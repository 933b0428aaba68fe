"""The sampler by layers (`gpubn.graphs.exact`) under a limit on arcs: the idea, and its tables.

Give every arc a weight x, so that F(u) sums x^j over the legal parent sets, j being a set's size.
The layers then give a graph of m arcs a chance in proportion to x^m, which is the same for all
graphs of m arcs. So an attempt is rejected if m breaks the limit, and is otherwise kept with a
chance in proportion to x^-m. What is left is uniform whatever x is: `gpubn.graphs.weight_search`
chooses it only to make rejections few.

An attempt is judged from its *outline*: the layers, and how many parents each node has. Only the
attempts that are kept go on to choose those parents.
"""

from dataclasses import dataclass

import numpy as np

from gpubn.graphs.exact import LayerLaws, layer_laws, powers
from gpubn.support.arrays import Doubles


@dataclass(frozen=True)
class WeightedTables(LayerLaws):
    """In these tables, a share of the parent sets always means a share of their weight.

    A node that follows u nodes, the last s of them a layer, has at most j + 1 parents with a chance
    of `(at_most[u, j] - missing[u, s] * at_most[u - s, j]) / (1 - missing[u, s])`.
    """

    missing: Doubles
    """Entry [u, s] is F(u - s) / F(u): the share of the sets among u nodes that miss the last s."""
    at_most: Doubles
    """Entry [u, j] is the share with at most j + 1 members. A row is padded to a power of two."""
    keep: Doubles
    """An attempt is kept with this chance, for each legal number of arcs from the fewest up."""


def size_laws(nodes: int, max_parents: int, weight: float) -> Doubles:
    """Tabulate C(u, j) x^j / F(u), the share of the sets among u nodes that have j members."""
    sizes = np.arange(1, max_parents + 1)
    ratios = np.maximum(np.arange(nodes)[:, None] + 1 - sizes, 0) * weight / sizes
    # Each term is found from the largest, outwards, so that none overflows.
    terms = np.ones((nodes, max_parents + 1))
    terms[:, 1:] = np.cumprod(np.minimum(ratios, 1), axis=1)
    terms[:, :-1] *= np.cumprod(1 / np.maximum(ratios, 1)[:, ::-1], axis=1)[:, ::-1]
    laws: Doubles = terms / np.cumsum(terms, axis=1)[:, -1:]
    return laws


def weighted_tables(laws: Doubles, weight: float, widest: int, arcs: range) -> WeightedTables:
    """Build the sampler's tables from the `size_laws` for a weight."""
    nodes, at_most = len(laws), np.cumsum(laws, axis=1)
    at_most /= at_most[:, -1:]
    # Each set may take a new node or not, unless it is already full.
    shrinkage = 1 / (1 + weight * at_most[:, -2])

    missing = np.zeros((nodes, widest + 1))
    missing[:, 0] = 1
    for last in range(1, min(widest + 1, nodes)):
        missing[last:, last] = missing[last:, last - 1] * shrinkage[:-last]

    needed = int((at_most[:, 1:] < 1).any(axis=0).sum()) + 1
    padded = np.ones((nodes, 1 << (needed - 1).bit_length()))
    padded[:, :needed] = at_most[:, 1 : needed + 1]

    # The end of the range that the weight favours least is always kept.
    falling = np.append(1, powers(np.array([min(weight, 1 / weight)]), len(arcs) - 1))
    keep = falling if weight > 1 else falling[::-1].copy()
    return WeightedTables(*layer_laws(shrinkage, widest), missing, padded, keep)
