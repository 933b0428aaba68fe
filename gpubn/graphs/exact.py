"""What the exact samplers share between backends: where they apply, and their tables.

All draw a graph on positions 0 .. n - 1, each attached only to earlier ones, and label it at
random. Trees use the construction of Aldous (1990, "The random walk construction of uniform
spanning trees and uniform labelled trees").

Other DAGs are built in layers, as by Kuipers and Moffa (2015, "Uniform random generation of large
acyclic digraphs"). Peeling off the sources, again and again, splits a DAG into layers in exactly
one way: a node has a parent in the layer before its own, and any others earlier still. Let F(u) be
the number of legal parent sets among u nodes. A node that follows u nodes, the last s of them a
layer, then has F(u) - F(u - s) choices. Summing products of these, from the last layer back, counts
the ways to finish any beginning, and so gives each size of layer its exact probability.

`gpubn.graphs.arc_weights` extends that to limits on arcs. Under a limit on degree, or on both sides
of a node, graphs are drawn as the walks of `gpubn.graphs.walks`.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.space import Space, most_arcs
from gpubn.support.arrays import Doubles


class Family(IntEnum):
    """Each family of graphs has an exact sampler of its own."""

    LAYERS = 0
    POLYTREES = 1
    ROOTED_TREES = 2
    FORESTS = 3
    WALKS = 4


@dataclass(frozen=True)
class Recipe:
    family: Family
    max_parents: int
    turned_round: bool
    """The limit is on children, so every arc is reversed at the end."""
    weighted: bool
    """There is a limit on arcs, which `gpubn.graphs.arc_weights` meets."""


@dataclass(frozen=True)
class OutOfReach:
    cause: str


def obstacle(space: Space) -> str | None:
    """Name the limit that rules out layers and trees, and so the counting formulas, if any does."""
    narrow, wide = sorted((space.max_parents, space.max_children))
    if space.max_arcs == 0:
        return None
    if wide < min(space.nodes - 1, space.max_arcs):
        both = "`max_parents` together with `max_children`"
        return "`max_degree`" if space.max_degree < narrow + wide else f"{both}, or `max_degree`,"
    if space.trees_only and 1 < narrow < wide:
        return f"`max_{'parents' if space.max_parents == narrow else 'children'}` on polytrees"
    return None


def most_arcs_by_parents(nodes: int, max_parents: int) -> int:
    return most_arcs(nodes, nodes - 1, max_parents, nodes - 1)


def recipe_for(space: Space) -> Recipe:
    limit = min(space.max_parents, space.max_children)
    capped = space.max_arcs < most_arcs_by_parents(space.nodes, limit) and not space.trees_only
    weighted = capped or space.enforced_min_arcs > 0
    if obstacle(space):
        family, weighted = Family.WALKS, False
    elif weighted:
        family = Family.LAYERS
    elif limit == 1:
        family = Family.ROOTED_TREES if space.connected else Family.FORESTS
    else:
        family = Family.POLYTREES if space.trees_only else Family.LAYERS
    return Recipe(family, limit, space.max_children < space.max_parents, weighted)


def parent_set_counts(nodes: int, max_parents: int) -> list[int]:
    """List F(u), the number of legal sets of parents among u nodes, for u up to `nodes`.

    >>> parent_set_counts(5, max_parents=2)
    [1, 2, 4, 7, 11, 16]
    """
    counts = [1]
    for among in range(nodes):
        # Each set may take the new node or not, unless it is already full.
        counts.append(2 * counts[-1] - math.comb(among, max_parents))
    return counts


@dataclass(frozen=True)
class LayerLaws:
    """These tables are indexed [u, s] when u nodes are placed, the last s of them forming a layer.

    The next layer has k nodes with probability `share[u, s]**k * weight[u, k] / total[u, s]`.
    Only IEEE's four operations go into these, so every machine gets the same bits.
    """

    share: Doubles
    """This is in proportion to the number of parent sets that meet the last s nodes."""
    weight: Doubles
    total: Doubles

    @property
    def widest_layer(self) -> int:
        return int(self.share.shape[1] - 1)


@dataclass(frozen=True)
class LayerTables(LayerLaws):
    count_thresholds: NDArray[np.uint32]
    """At position h, a word up to entry [h, j] gives at most j parents besides the latest."""


def widest_layer(nodes: int, max_parents: int) -> int:
    """Bound the size of a layer. Graphs with a wider one have a total probability under 1e-12."""
    return min(nodes, 10 + round(8 * (nodes / max_parents) ** (1 / 3)))


@lru_cache(maxsize=4)
def layer_tables(nodes: int, max_parents: int) -> LayerTables:
    sets = parent_set_counts(nodes, max_parents)
    shrinkage = np.array([sets[u] / sets[u + 1] for u in range(nodes)])
    laws = layer_laws(shrinkage, widest_layer(nodes, max_parents))
    return LayerTables(*laws, _count_thresholds(nodes, max_parents))


def layer_laws(shrinkage: Doubles, widest: int) -> tuple[Doubles, Doubles, Doubles]:
    """Work out `share`, `weight` and `total` from each F(u) / F(u + 1).

    They are filled in from the last position back, as each total sums over those after it.
    """
    nodes = len(shrinkage)
    share, weight, total = np.zeros((3, nodes + 1, widest + 1))
    total[nodes] = 1
    # Totals span more than a double can, so those at u are scaled by 2^-exponents[u].
    exponents = np.zeros(nodes + 1, np.int64)
    for placed in reversed(range(nodes)):
        # Entry s - 1 is the share of parent sets that meet the last s nodes, 1 - F(u - s) / F(u).
        meeting = 1 - np.cumprod(shrinkage[:placed][::-1][:widest]) if placed else np.ones(1)
        last_sizes = slice(1, len(meeting) + 1)
        share[placed, last_sizes] = meeting / meeting[-1]

        sizes = np.arange(1, min(widest, nodes - placed) + 1)
        # Each further node of the layer is denied the earlier ones as parents.
        denied = np.cumprod(np.append(1, shrinkage[placed : placed + len(sizes) - 1]))
        # In a wide layer their product would underflow, so its powers of two are kept apart.
        factors, twos = np.frexp(meeting[-1] * denied / sizes)
        weights, more_twos = np.frexp(np.cumprod(factors) * total[placed + sizes, sizes])
        twos = np.cumsum(twos) + more_twos + exponents[placed + sizes]
        largest = twos[weights > 0].max()
        weights = np.ldexp(weights, twos - largest)
        totals = sum_in_order(powers(share[placed, last_sizes], len(sizes)) * weights)

        # Scaling by a power of two is exact.
        _, scale = math.frexp(totals[-1])
        exponents[placed] = largest + scale
        weight[placed, sizes] = np.ldexp(weights, -scale)
        total[placed, last_sizes] = np.ldexp(totals, -scale)
    return share, weight, total


def powers(bases: Doubles, highest: int) -> Doubles:
    """Return the first `highest` powers of each base, along a new last axis."""
    return np.cumprod(np.repeat(bases[:, None], highest, axis=1), axis=1, dtype=np.float64)


def sum_in_order(terms: Doubles) -> Doubles:
    """Sum along the last axis. `np.sum` promises no order, and so not the same bits everywhere."""
    return np.cumsum(terms, axis=-1)[..., -1]


def _count_thresholds(nodes: int, max_parents: int) -> NDArray[np.uint32]:
    """Tabulate the law of j further parents among h nodes, which is in proportion to C(h, j)."""
    if max_parents == nodes - 1:  # no limit: a coin for each node does it
        return np.zeros((1, 1), np.uint32)
    thresholds = np.empty((nodes, max_parents), np.uint32)
    law = np.eye(1, max_parents)[0]
    for among in range(nodes):
        cumulative = np.cumsum(law)
        thresholds[among] = np.maximum(np.rint(cumulative / cumulative[-1] * 2**32) - 1, 0)
        law = (law + np.append(0, law[:-1])) / cumulative[-1]  # Pascal's rule
    return thresholds
