"""The random choices of the sampler by layers. `gpubn.graphs.exact` has the idea and the tables.

First the sizes of a graph's layers are drawn, from the sources on. Then every node draws its
parents independently, among the sets that meet the layer before its own. It does that in two parts,
so that no set is ever rejected: its *latest* parent, which must be in that layer, and then any
legal set of the nodes before that one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.exact import LayerLaws, LayerTables
from gpubn.random import philox
from gpubn.support import bits
from gpubn.support.arrays import Doubles, Ints
from gpubn.support.bits import NodeSets

Words = NDArray[np.uint32]


class Standings(NamedTuple):
    """This says where each position of each graph stands among the layers."""

    placed: Ints
    """This many nodes precede a position's layer."""
    last: Ints
    """This many nodes are in the layer before a position's own."""


def fraction(words: Words) -> Doubles:
    """Turn each word into a double strictly between 0 and 1."""
    return (words + 0.5) * 2**-32


def draw_layers(tables: LayerLaws, words: Words) -> Standings:
    """Draw the layers of some graphs, from a word for each (position, graph).

    A layer's size is drawn by inversion: its first position draws a target, each position adds the
    weight of ending the layer there, and the layer ends once that sum passes the target.
    """
    nodes, count = words.shape
    placed, last = np.zeros((nodes + 1, count), np.int64), np.ones((nodes + 1, count), np.int64)
    target, power, total = np.zeros((3, count))
    opening = np.ones(count, bool)  # whether this position is the first of its layer
    for position in range(nodes):
        at, size = placed[position] * (tables.widest_layer + 1), position + 1 - placed[position]
        state = at + last[position]
        target = np.where(opening, fraction(words[position]) * tables.total.take(state), target)
        power = np.where(opening, 1.0, power) * tables.share.take(state)
        total = total * ~opening + power * tables.weight.take(at + size)
        opening = total > target
        placed[position + 1] = placed[position] + size * opening
        last[position + 1] = np.where(opening, size, last[position])
    return Standings(placed[:-1].T.copy(), last[:-1].T.copy())


def draw_parents(
    tables: LayerTables, max_parents: int, standings: Standings, labels: Ints, words: Words
) -> NodeSets:
    """Draw parent sets, from a few words for each (graph, position) along the first axis."""
    placed, last = standings.placed.ravel(), standings.last.ravel()
    words = words.reshape(len(words), -1)
    latest = _draw_latest(tables, placed, last, words[0])

    parents = ParentSets(labels)
    if max_parents == labels.shape[1] - 1:
        parents.draw_any_before(latest, coins=words[1:])
    else:
        parents.draw_some_before(latest, _draw_counts(tables, latest, words[1]), words[2:])
    return parents.finish(latest, placed)


def _draw_latest(tables: LayerTables, placed: Ints, last: Ints, words: Words) -> Ints:
    """Step back through the last layer, until the sets that meet those nodes outweigh a target."""
    at = placed * (tables.widest_layer + 1)
    target = fraction(words) * tables.share.take(at + last)
    latest, going, back = np.maximum(placed - 1, 0), (last > 1).nonzero()[0], 1
    while len(going):
        short = tables.share.take(at.take(going) + back) <= target.take(going)
        going = going[short & (back < last.take(going))]
        latest[going] -= 1
        back += 1
    return latest


def _draw_counts(tables: LayerTables, latest: Ints, words: Words) -> Ints:
    """Draw how many parents each node has besides its latest."""
    counts = np.zeros_like(latest)
    for thresholds in tables.count_thresholds.T[:-1]:
        counts += words > thresholds.take(latest)
    return counts


class ParentSets:
    """This holds a set for each (graph, position). It takes positions, and stores labels."""

    def __init__(self, labels: Ints) -> None:
        count, nodes = labels.shape
        words = bits.words_per_set(nodes)
        self._shape = count, nodes, words
        self._labels = labels.ravel()
        self._origins = np.repeat(np.arange(count) * nodes, nodes)
        self._word_of = self._labels >> 5
        self._bit_of = np.uint32(1) << (self._labels & 31).astype(np.uint32)
        self.sets = np.zeros((count * nodes, words), np.uint32)
        self._flat, self._starts = self.sets.reshape(-1), np.arange(count * nodes) * words

    def draw_any_before(self, latest: Ints, coins: Words) -> None:
        """Toss a fair coin for each earlier node, as there is no limit on parents."""
        # If each set holds just its own node, a running sum gives the nodes before it.
        self._flat[self._starts + self._word_of] = self._bit_of
        through = np.cumsum(self.sets.reshape(self._shape), axis=1, dtype=np.uint32)
        earlier = through.reshape(self.sets.shape) - self.sets
        np.bitwise_and(earlier.take(self._origins + latest, axis=0), coins.T, out=self.sets)

    def draw_some_before(self, latest: Ints, counts: Ints, words: Words) -> None:
        """Draw so many earlier nodes, by Floyd's sampling (see chain/subsets.py)."""
        flat, word_of, bit_of = self._flat, self._word_of, self._bit_of
        for turn in range(counts.max()):
            picking = (counts > turn).nonzero()[0]
            origins, starts = self._origins.take(picking), self._starts.take(picking)
            top = (latest - counts).take(picking) + turn
            picks = origins + philox.below(words[turn].take(picking), top + 1)
            repeats = flat.take(starts + word_of.take(picks)) & bit_of.take(picks) != 0
            picks = np.where(repeats, origins + top, picks)
            flat[starts + word_of.take(picks)] |= bit_of.take(picks)

    def finish(self, latest: Ints, placed: Ints) -> NodeSets:
        """Add each node's latest parent, and return the graphs."""
        members = self._origins + latest
        self._flat[self._starts + self._word_of.take(members)] |= self._bit_of.take(members)
        self.sets[placed == 0] = 0  # the sources went through the motions, but have no parents
        positions = np.empty_like(self._labels)
        positions[self._origins + self._labels] = np.arange(len(positions))
        return self.sets.take(positions, axis=0).reshape(self._shape)
