"""The random choices under a limit on arcs. They mirror kernels/exact/weighted.cuh.

`gpubn.graphs.arc_weights` has the idea and the tables. The layers are drawn as in layers.py, but a
node then draws how many parents it has before it draws any of them.
"""

from typing import NamedTuple

import numpy as np

from gpubn.backends.numpy.exact.layers import ParentSets, Words, draw_layers, fraction
from gpubn.graphs.arc_weights import WeightedTables
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import NODE_BITS
from gpubn.graphs.weight_search import tuned
from gpubn.random import philox
from gpubn.random.philox import PART_BITS, Purpose
from gpubn.support.arrays import Ints, slices
from gpubn.support.bits import NodeSets

_NODES_AT_ONCE = 2**14
"""This many nodes draw their counts at a time, to stay in the processor's cache."""


class Outlines(NamedTuple):
    """An outline has each (attempt, position)'s `Standings`, and how many parents it has."""

    placed: Ints
    last: Ints
    counts: Ints

    def of(self, attempts: Ints | slice) -> "Outlines":
        return Outlines(*(field[attempts] for field in self))


def draw_outlines(plan: GraphPlan, networks: Ints, attempts: Ints) -> tuple[Ints, Outlines]:
    """Make some attempts. Return the indices of those that are kept, and their outlines."""
    space, tables = plan.space, tuned(plan.space).tables
    words = philox.words_at(plan.key, networks, Purpose.LAYER_SIZES, attempts, space.nodes)
    placed, last = draw_layers(tables, words)
    # Position 0 is always a source, so its words are free to give every count, and the verdict.
    words = philox.words_at(plan.key, networks, Purpose.PARENT_SETS, attempts, space.nodes).T
    counts = np.empty_like(placed)
    for part in slices(len(networks), space.nodes, _NODES_AT_ONCE):
        counts[part] = _draw_counts(tables, placed[part], last[part], words[part])

    arcs = counts.sum(axis=1)
    legal = np.flatnonzero((space.enforced_min_arcs <= arcs) & (arcs <= space.max_arcs))
    kept = legal[fraction(words[legal, 0]) < tables.keep[arcs[legal] - space.enforced_min_arcs]]
    return kept, Outlines(placed, last, counts).of(kept)


def _draw_counts(tables: WeightedTables, placed: Ints, last: Ints, words: Words) -> Ints:
    """Bisect for the fewest parents whose sets, with all smaller ones, outweigh a target."""
    width = tables.at_most.shape[1]
    missing = tables.missing.take(placed * (tables.widest_layer + 1) + last)
    target = fraction(words) * (1 - missing)
    at, back, step = placed * width, np.minimum(last, placed) * width, width // 2
    while step:
        probe = at + (step - 1)
        meeting = tables.at_most.take(probe) - missing * tables.at_most.take(probe - back)
        at += (meeting <= target) * step
        step //= 2
    return (at - placed * width + 1) * (placed > 0)


def draw_parents(
    key: int, networks: Ints, attempts: Ints, outlines: Outlines, labels: Ints
) -> NodeSets:
    """Draw the parents for some outlines. A node takes a word for each, its latest first."""
    placed, last, counts = (field.ravel() for field in outlines)
    # An attempt may need all of the counter's position, so the node's is in the part.
    firsts = np.arange(labels.shape[1]) << PART_BITS - NODE_BITS
    counters = networks[:, None], Purpose.PARENT_SETS, attempts[:, None]
    words = philox.words_at(key, *counters, counts.max() + 1, firsts).reshape(-1, labels.size)

    latest, parents = _draw_latest(placed, last, counts, words[0]), ParentSets(labels)
    parents.draw_some_before(latest, counts - 1, words[1:])
    return parents.finish(latest, placed)


def _draw_latest(placed: Ints, last: Ints, counts: Ints, words: Words) -> Ints:
    """Step back through the last layer, until the sets that meet those nodes outweigh a target."""
    back = np.arange(last.max())[:, None]
    among = np.maximum(placed - back, 1)
    # Entry b is the share of the sets of this size that meet the last b + 1 nodes.
    meeting = 1 - np.cumprod(np.maximum(among - counts, 0) / among, axis=0)
    target = fraction(words) * meeting[last - 1, np.arange(len(last))]
    latest: Ints = np.maximum(placed - 1 - (meeting <= target).sum(axis=0), 0)
    return latest
