"""Exact draws. They mirror kernels/exact/exact.cu.

A graph is built on positions, with each arc going to a later one, and its nodes are labelled at
random. A DAG that must be connected is drawn again until it is: what remains of a uniform law
after rejection is still uniform.
"""

import numpy as np

from gpubn.backends.numpy.exact import weighted
from gpubn.backends.numpy.exact.attempts import rounds_of_attempts
from gpubn.backends.numpy.exact.layers import Standings, draw_layers, draw_parents
from gpubn.backends.numpy.exact.trees import draw_trees
from gpubn.backends.numpy.exact.walks import draw_by_walks
from gpubn.graphs.exact import Family, layer_tables, recipe_for
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import NODE_BITS
from gpubn.random import philox
from gpubn.random.labels import draw_labels
from gpubn.random.philox import Purpose
from gpubn.support import bits
from gpubn.support.arrays import Bools, Ids, Ints, numbers, slices
from gpubn.support.bits import NodeSets

_NODES_AT_ONCE = 2**18
_NODES_WALKED_AT_ONCE = 2**22
_WORDS_AT_ONCE = 2**17
_PAIRS_AT_ONCE = 2**22
_ATTEMPTS_AT_ONCE = 2**12
_NODES_TRIED_AT_ONCE = 2**21


def draw_exactly(plan: GraphPlan, networks: Ids) -> NodeSets:
    nodes, recipe = plan.space.nodes, recipe_for(plan.space)
    by_walks = recipe.family == Family.WALKS
    parent_sets = np.zeros((len(networks), nodes, bits.words_per_set(nodes)), np.uint32)
    for part in slices(len(networks), nodes, _NODES_WALKED_AT_ONCE if by_walks else _NODES_AT_ONCE):
        some = numbers(networks[part])
        labels = draw_labels(plan.key, some, nodes)
        if by_walks:
            draw_by_walks(plan, some, labels, out=parent_sets[part])
        elif recipe.weighted:
            parent_sets[part] = _draw_weighted_dags(plan, some, labels)
        elif recipe.family == Family.LAYERS:
            parent_sets[part] = _draw_dags(plan, some, labels)
        else:
            parent_sets[part] = draw_trees(recipe.family, plan.key, some, labels)
    if recipe.turned_round:
        for part in slices(len(networks), nodes**2, _PAIRS_AT_ONCE):
            parent_sets[part] = bits.turned_round(parent_sets[part])
    return parent_sets


def _draw_dags(plan: GraphPlan, networks: Ints, labels: Ints, attempt: int = 0) -> NodeSets:
    """Draw DAGs by layers. Each attempt has random words of its own, but keeps the same labels."""
    count, nodes = labels.shape
    max_parents, set_words = recipe_for(plan.space).max_parents, bits.words_per_set(nodes)
    tables = layer_tables(nodes, max_parents)
    words = philox.words_at(plan.key, networks, Purpose.LAYER_SIZES, attempt, nodes)
    placed, last = draw_layers(tables, words)

    # A node takes a word for its latest parent, then coins, or a count and a word for each other.
    words_each = 1 + (set_words if max_parents == nodes - 1 else max_parents)
    positions = attempt << NODE_BITS | np.arange(nodes)
    parent_sets = np.empty((count, nodes, set_words), np.uint32)
    for part in slices(count, nodes * max(words_each, set_words), _WORDS_AT_ONCE):
        some, standings = networks[part, None], Standings(placed[part], last[part])
        words = philox.words_at(plan.key, some, Purpose.PARENT_SETS, positions, words_each)
        parent_sets[part] = draw_parents(tables, max_parents, standings, labels[part], words)

    if plan.space.connected:
        split = np.flatnonzero(~_connected(parent_sets, labels, sources=(placed == 0).sum(axis=1)))
        if len(split):
            parent_sets[split] = _draw_dags(plan, networks[split], labels[split], attempt + 1)
    return parent_sets


def _draw_weighted_dags(plan: GraphPlan, networks: Ints, labels: Ints) -> NodeSets:
    """Draw DAGs under a limit on arcs. Each network takes its first attempt that succeeds."""
    count, nodes = labels.shape
    parent_sets = np.empty((count, nodes, bits.words_per_set(nodes)), np.uint32)
    waiting, at_once = np.ones(count, bool), min(_ATTEMPTS_AT_ONCE, _NODES_TRIED_AT_ONCE // nodes)
    for owners, attempts in rounds_of_attempts(waiting, plan.attempts, at_once):
        kept, outlines = weighted.draw_outlines(plan, networks[owners], attempts)
        owners, attempts = owners[kept], attempts[kept]
        for part in slices(len(kept), nodes**2, _PAIRS_AT_ONCE):
            whose, outline = owners[part], outlines.of(part)
            graphs = weighted.draw_parents(
                plan.key, networks[whose], attempts[part], outline, labels[whose]
            )
            good = waiting[whose]
            if plan.space.connected:
                good &= _connected(graphs, labels[whose], (outline.placed == 0).sum(axis=1))
            done, firsts = np.unique(whose[good], return_index=True)
            parent_sets[done] = graphs[good][firsts]
            waiting[done] = False
    return parent_sets


def _connected(parent_sets: NodeSets, labels: Ints, sources: Ints) -> Bools:
    """Say whether each graph is connected, which it is if its sources are joined.

    This looks at few of the arcs. With `component_roots`, draws take up to 5 times as long.
    """
    nodes = labels.shape[1]
    singles = bits.singles(nodes)
    connected = sources == 1
    graphs = (~connected).nonzero()[0]
    other_sources = np.zeros((len(graphs), parent_sets.shape[2]), np.uint32)
    for position in range(1, sources.max()):
        other_sources |= singles[labels[graphs, position]] * (position < sources[graphs, None])

    # Grow from the first source, taking in every family (a node with its parents) that it touches.
    # The sources' children come early, so begin with the first few positions, and double them.
    seen, span = singles[labels[graphs, 0]], 8
    while len(graphs):
        early, before = labels[graphs, :span], seen
        families = parent_sets[graphs[:, None], early] | singles[early]
        touching = (families & seen[:, None]).any(axis=2, keepdims=True)
        seen = seen | np.bitwise_or.reduce(families * touching, axis=1)
        connected[graphs] = joined = ~(other_sources & ~seen).any(axis=1)
        going = ~joined & ((seen != before).any(axis=1) | (span < nodes))
        graphs, other_sources, seen = graphs[going], other_sources[going], seen[going]
        span = min(2 * span, nodes)
    return connected
