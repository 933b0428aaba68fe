"""Exact draws. They mirror kernels/exact/exact.cu."""

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.analysis.arc_lists import Rows
from gpubn.backends.numpy.common import philox
from gpubn.backends.numpy.common.labels import draw_labels
from gpubn.backends.numpy.common.philox import Purpose
from gpubn.graphs.exact import Doubles, Family, LayerTables, layer_tables, recipe_for
from gpubn.graphs.plan import GraphPlan
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ints, numbers, slices

_NODES_AT_ONCE = 2**18
_WORDS_AT_ONCE = 2**17


def draw_exactly(plan: GraphPlan, networks: range) -> Rows:
    nodes, recipe = plan.space.nodes, recipe_for(plan.space)
    rows = np.empty((len(networks), nodes, bits.words_per_row(nodes)), np.uint32)
    for part in slices(len(networks), nodes, _NODES_AT_ONCE):
        some = numbers(networks[part])
        labels = draw_labels(plan.key, some, nodes)
        if recipe.family == Family.LAYERS:
            rows[part] = _draw_dags(plan, some, labels)
        else:
            rows[part] = _draw_trees(recipe.family, plan.key, some, labels)
    if recipe.turned_round:
        for part in slices(len(rows), nodes**2, 2**22):
            rows[part] = bits.turned_round(rows[part])
    return rows


def _draw_trees(family: Family, key: int, networks: Ints, labels: Ints) -> Rows:
    """Aldous's tree. A forest is a tree with one more node, its root, left out."""
    count, nodes = labels.shape
    hidden, words_each = int(family == Family.FORESTS), 1 + (family == Family.POLYTREES)
    positions = np.arange(1 - hidden, nodes)[:, None]
    words = philox.words_at(key, networks, Purpose.TREE_LINKS, 0, words_each * len(positions))
    earlier = np.minimum(philox.below(words[::words_each], nodes + hidden) - hidden, positions - 1)
    origins = np.arange(count) * nodes
    parents, children = labels.take(origins + earlier), labels.take(origins + positions)
    if family == Family.POLYTREES:
        exchange = (parents ^ children) * (words[1::2] & 1)
        parents, children = parents ^ exchange, children ^ exchange
    linked = earlier >= 0
    return bits.rows_from_arcs(count, nodes, (origins + children)[linked], parents[linked])


def _draw_dags(plan: GraphPlan, networks: Ints, labels: Ints, attempt: int = 0) -> Rows:
    count, nodes = labels.shape
    max_parents = recipe_for(plan.space).max_parents
    tables = layer_tables(nodes, max_parents)
    words = philox.words_at(plan.key, networks, Purpose.LAYER_SIZES, attempt, nodes)
    placed, last = _draw_layers(tables, words)

    rows = np.empty((count, nodes, bits.words_per_row(nodes)), np.uint32)
    words_each = 1 + (rows.shape[2] if max_parents == nodes - 1 else max_parents)
    positions = attempt << 12 | np.arange(nodes)
    for part in slices(count, nodes * max(words_each, rows.shape[2]), _WORDS_AT_ONCE):
        words = philox.words_at(
            plan.key, networks[part, None], Purpose.PARENT_SETS, positions, words_each
        )
        rows[part] = _draw_parents(
            tables, max_parents, placed[part], last[part], labels[part], words
        )

    if plan.space.connected:
        split = np.flatnonzero(~_connected(rows, labels, sources=(placed == 0).sum(axis=1)))
        if len(split):
            rows[split] = _draw_dags(plan, networks[split], labels[split], attempt + 1)
    return rows


def _fraction(words: NDArray[np.uint32]) -> Doubles:
    return (words + 0.5) * 2**-32


def _draw_layers(tables: LayerTables, words: NDArray[np.uint32]) -> tuple[Ints, Ints]:
    """For each graph and position: how many nodes precede its layer, and the size of the last."""
    nodes, count = words.shape
    placed, last = np.zeros((nodes + 1, count), np.int64), np.ones((nodes + 1, count), np.int64)
    target, power, total = np.zeros((3, count))
    opening = np.ones(count, bool)
    for position in range(nodes):
        at, size = placed[position] * (tables.widest_layer + 1), position + 1 - placed[position]
        state = at + last[position]
        target = np.where(opening, _fraction(words[position]) * tables.total.take(state), target)
        power = np.where(opening, 1.0, power) * tables.share.take(state)
        total = total * ~opening + power * tables.weight.take(at + size)
        opening = total > target
        placed[position + 1] = placed[position] + size * opening
        last[position + 1] = np.where(opening, size, last[position])
    return placed[:-1].T.copy(), last[:-1].T.copy()


def _draw_parents(
    tables: LayerTables,
    max_parents: int,
    placed: Ints,
    last: Ints,
    labels: Ints,
    words: NDArray[np.uint32],
) -> Rows:
    """Each node's latest parent, from the last layer, then any legal set of earlier nodes."""
    count, nodes = labels.shape
    origins = np.repeat(np.arange(count) * nodes, nodes)
    placed, last, labels, words = (
        placed.ravel(),
        last.ravel(),
        labels.ravel(),
        words.reshape(len(words), -1),
    )
    at = placed * (tables.widest_layer + 1)
    target = _fraction(words[0]) * tables.share.take(at + last)
    latest, going, back = np.maximum(placed - 1, 0), (last > 1).nonzero()[0], 1
    while len(going):
        going = going[
            (back < last.take(going))
            & (tables.share.take(at.take(going) + back) <= target.take(going))
        ]
        latest[going] -= 1
        back += 1

    word_of, bit_of = labels >> 5, np.uint32(1) << (labels & 31).astype(np.uint32)
    width = bits.words_per_row(nodes)
    rows = np.zeros((count * nodes, width), np.uint32)  # by position, until the end
    flat, row_starts = rows.reshape(-1), np.arange(count * nodes) * width
    if max_parents == nodes - 1:
        flat[row_starts + word_of] = bit_of
        earlier = (
            np.cumsum(rows.reshape(count, nodes, width), axis=1, dtype=np.uint32).reshape(-1, width)
            - rows
        )
        np.bitwise_and(earlier.take(origins + latest, axis=0), words[1:].T, out=rows)
    else:
        others = np.zeros_like(latest)
        for thresholds in tables.count_thresholds.T[:-1]:
            others += words[1] > thresholds.take(latest)
        for turn in range(others.max()):  # Floyd's sampling
            picking = (others > turn).nonzero()[0]
            origin, row = origins.take(picking), row_starts.take(picking)
            top = (latest - others).take(picking) + turn
            pick = origin + philox.below(words[2 + turn].take(picking), top + 1)
            repeats = flat.take(row + word_of.take(pick)) & bit_of.take(pick) != 0
            pick = np.where(repeats, origin + top, pick)
            flat[row + word_of.take(pick)] |= bit_of.take(pick)
    flat[row_starts + word_of.take(origins + latest)] |= bit_of.take(origins + latest)
    rows[placed == 0] = 0

    by_label = np.empty_like(labels)
    by_label[origins + labels] = np.arange(count * nodes)
    return rows.take(by_label, axis=0).reshape(count, nodes, width)


def _connected(rows: Rows, labels: Ints, sources: Ints) -> Bools:
    """Every node descends from a source, so it is enough that the sources are joined."""
    nodes = labels.shape[1]
    singles = bits.singles(nodes)
    connected = sources == 1
    graphs = (~connected).nonzero()[0]
    goal = np.zeros((len(graphs), rows.shape[2]), np.uint32)
    for position in range(1, sources.max()):
        goal |= singles[labels[graphs, position]] * (position < sources[graphs, None])
    seen = singles[labels[graphs, 0]]
    span = 8
    while len(graphs):  # the sources' children come early, so look there first
        early, before = labels[graphs, :span], seen
        families = rows[graphs[:, None], early] | singles[early]
        touching = (families & seen[:, None]).any(axis=2, keepdims=True)
        seen = seen | np.bitwise_or.reduce(families * touching, axis=1)
        connected[graphs] = joined = ~(goal & ~seen).any(axis=1)
        going = ~joined & ((seen != before).any(axis=1) | (span < nodes))
        graphs, goal, seen, span = graphs[going], goal[going], seen[going], min(2 * span, nodes)
    return connected
