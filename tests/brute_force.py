"""Plain enumeration and statistics, sharing no code with gpubn."""

from functools import cache
from itertools import combinations, product

import numpy as np
from scipy import stats

from gpubn.support.arrays import to_host

P_PASS = 1e-6
"""Hundreds of seeded tests share this threshold, so it is low; controls fall far below it."""


def closure(graphs):
    reach = (graphs | np.eye(graphs.shape[-1], dtype=bool)).astype(np.float32)
    for _ in range(graphs.shape[-1].bit_length()):
        reach = (reach @ reach > 0).astype(np.float32)
    return reach > 0


def acyclic(graphs):
    return ~(closure(graphs) & graphs.swapaxes(1, 2)).any(axis=(1, 2))


def widths(graphs):
    """By min-degree elimination of the moral graph, with ties to the lowest label."""
    each, eye = np.arange(len(graphs)), np.eye(graphs.shape[-1], dtype=bool)
    moral = ((graphs | eye) @ (graphs | eye).swapaxes(1, 2)) & ~eye
    gone, found = np.zeros(graphs.shape[:2], bool), np.zeros(len(graphs), int)
    for _ in eye:
        node = np.where(gone, len(eye), moral.sum(axis=2)).argmin(axis=1)
        around = moral[each, node]
        found, gone[each, node] = np.maximum(found, around.sum(axis=1)), True
        moral = (moral | around[:, :, None] & around[:, None]) & ~eye & ~gone[:, None]
    return found


def obeys(graphs, nodes, kind="connected", **limits):
    """Whether each graph is in the space."""
    parents, children = graphs.sum(axis=1), graphs.sum(axis=2)
    arcs = parents.sum(axis=1)
    exactly = nodes - 1 if kind == "polytree" else limits.get("arcs")
    return (
        acyclic(graphs)
        & (kind == "dag" or closure(graphs | graphs.swapaxes(1, 2)).all(axis=(1, 2)))
        & (exactly is None or arcs == exactly)
        & (limits.get("arcs") is None or arcs == limits["arcs"])
        & (arcs >= limits.get("min_arcs", 0))
        & (arcs <= limits.get("max_arcs", np.inf))
        & (parents.max(axis=1) <= limits.get("max_parents", nodes))
        & (children.max(axis=1) <= limits.get("max_children", nodes))
        & ((parents + children).max(axis=1) <= limits.get("max_degree", nodes))
        & (limits.get("max_width") is None or widths(graphs) <= limits["max_width"])
    )


@cache
def all_dags(nodes):
    pairs = list(combinations(range(nodes), 2))
    choices = np.array(list(product(range(3), repeat=len(pairs))))
    graphs = np.zeros((len(choices), nodes, nodes), bool)
    for column, (i, j) in enumerate(pairs):
        graphs[:, i, j], graphs[:, j, i] = choices[:, column] == 1, choices[:, column] == 2
    return graphs[acyclic(graphs)]


def graphs_in(nodes, **space):
    graphs = all_dags(nodes)
    return graphs[obeys(graphs, nodes, **space)]


def codes(graphs):
    flat = to_host(graphs).reshape(len(graphs), -1)
    return flat @ (1 << np.arange(flat.shape[1]))


def histogram(sampled, graphs):
    """How often each of `graphs` was drawn. Nothing else may have been."""
    known, drawn = codes(graphs), codes(sampled)
    assert np.isin(drawn, known).all(), "a graph outside the space was drawn"
    order = known.argsort()
    return np.bincount(order[known[order].searchsorted(drawn)], minlength=len(known))


def fit(counts, law=None):
    """The chi-square p-value of counts against a law, by default the uniform one."""
    expected = counts.sum() * (np.full(len(counts), 1 / len(counts)) if law is None else law)
    if counts[expected < 1e-9].any():
        return 0.0
    common = expected >= 3
    if expected[~common].sum() >= 3:
        counts = np.append(counts[common], counts[~common].sum())
        expected = np.append(expected[common], expected[~common].sum())
    else:
        counts, expected = counts[common], expected[common]
    return stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), max(1, len(counts) - 1))


def longest_paths(graphs):
    depth = np.zeros(graphs.shape[:2], np.int16)
    while True:
        deeper = (graphs * (depth[:, :, None] + 1)).max(axis=1)
        if (deeper == depth).all():
            return depth.max(axis=1)
        depth = deeper
