"""The size of each graph's equivalence class: how many DAGs have the same independences.

The undirected edges of a CPDAG fall into connected *components*, and each can be directed without
regard to the others (Andersson, Madigan and Perlman 1997, "A characterization of Markov equivalence
classes for acyclic digraphs"). So the size is a product over them. A tree has one way for each
choice of root. Other small components come in few *shapes*, each counted once on the host by
`gpubn.analysis.orientations`. Only large ones, which are rare, go there one by one.

A *vertex* is graph * nodes + node.

>>> fork, collider = [[0b000], [0b001], [0b001]], [[0b000], [0b000], [0b011]]
>>> class_sizes(np.array([fork, collider], np.uint32))
array([3., 1.])
"""

import math
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from gpubn.analysis.batch_parts import in_parts, joined
from gpubn.analysis.orientations import LARGEST_CLIQUE, count_orientations
from gpubn.backends import backend_of, first_true
from gpubn.backends.base import Analysis
from gpubn.support.arrays import Array, module_of, running_totals, to_host

_SHAPE_NODES = 11
"""A shape has a bit for each pair of a component's nodes, and this many have 55 pairs."""


class _Components(NamedTuple):
    """These components have their edges laid end to end, and directed as in the DAG."""

    roots: Array
    """Each component has one source, and this is its vertex."""
    starts: Array
    """This says where each component's edges start, then where the last one's end."""
    tails: Array
    heads: Array
    """Within a component, nodes are numbered from 0 in a topological order, and heads ascend."""


def class_sizes(parent_sets: Array) -> Array:
    """Return float64 (graphs,), or raise ValueError if a size does not fit in a double."""
    sizes = joined(starmap(_of_graphs, in_parts(parent_sets)), len(parent_sets))
    if too_large := first_true(backend_of(sizes), sizes == math.inf):
        raise ValueError(
            f"network {too_large[0]} of this batch has over 1.8e308 equivalent DAGs, "
            "which is more than `class_size` can hold"
        )
    return sizes


def _of_graphs(analysis: Analysis, parent_sets: Array) -> Array:
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    undirected = analysis.reversible(parent_sets)
    # With so many edges some clique is too large, and there is no need to list them.
    edges = analysis.count_arcs(undirected)
    too_dense = edges >= LARGEST_CLIQUE * nodes
    scratch = 64 * (nodes + int((edges * ~too_dense).max()))
    parts = in_parts(undirected * ~too_dense[:, None, None], scratch_bytes=scratch)
    return xp.where(too_dense, math.inf, joined(starmap(_products, parts), len(parent_sets)))


def _products(analysis: Analysis, undirected: Array) -> Array:
    xp, (count, nodes) = module_of(undirected), undirected.shape[:2]
    factors = xp.ones(count * nodes, np.float64)
    if components := _find_components(analysis, undirected):
        factors[components.roots] = _count_each(components)
    with np.errstate(over="ignore"):
        return factors.reshape(count, nodes).prod(axis=1)


def _find_components(analysis: Analysis, undirected: Array) -> _Components | None:
    xp, (count, nodes, _) = module_of(undirected), undirected.shape
    arcs, offsets = backend_of(undirected).list_arcs(undirected)
    if not len(arcs):
        return None
    graphs = xp.searchsorted(offsets, xp.arange(len(arcs)), side="right") - 1
    heads, tails = graphs * nodes + arcs // nodes, graphs * nodes + arcs % nodes

    # Any parent leads to the root. Each round doubles how far up a node has looked.
    above = xp.arange(count * nodes)
    above[heads] = tails
    for _ in range(nodes.bit_length()):
        above[heads] = above[above[heads]]

    roots, heights = above[heads], analysis.heights(undirected).reshape(-1)
    order = xp.argsort((roots * nodes - heights[heads]) * nodes + heads % nodes)
    roots, heads, tails = roots[order], heads[order], tails[order]
    heads_so_far, firsts = xp.cumsum(_differs_from_last(heads)), _differs_from_last(roots)
    numbers = xp.zeros(count * nodes, np.int64)
    numbers[heads] = heads_so_far - heads_so_far[firsts][xp.cumsum(firsts) - 1] + 1
    starts = xp.concatenate([xp.flatnonzero(firsts), xp.full(1, len(arcs))])
    return _Components(roots[firsts], starts, numbers[tails], numbers[heads])


def _differs_from_last(values: Array) -> Array:
    differs = module_of(values).ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def _count_each(components: _Components) -> Array:
    """Return, as float64, the number of ways in which each component can be directed."""
    xp, (_, starts, tails, heads) = module_of(components.roots), components
    begins, ends = starts[:-1], starts[1:]
    sizes = heads[ends - 1] + 1
    counts, not_trees = sizes.astype(np.float64), ends - begins >= sizes

    small = xp.flatnonzero(not_trees & (sizes <= _SHAPE_NODES))
    if len(small):
        edge_bits = xp.where(heads < _SHAPE_NODES, _first_bit(heads) + tails, 0)
        # The running total may wrap round, but its differences are still right.
        totals = running_totals(xp, 1 << edge_bits)
        shapes = totals[ends[small]] - totals[begins[small]]
        distinct = xp.unique(shapes)
        table = np.array([_count_shape(shape) for shape in to_host(distinct).tolist()], np.float64)
        counts[small] = xp.asarray(table)[xp.searchsorted(distinct, shapes)]

    large = xp.flatnonzero(not_trees & (sizes > _SHAPE_NODES))
    if len(large):
        tails, heads = to_host(tails), to_host(heads)
        spans = map(slice, to_host(begins[large]), to_host(ends[large]))
        found = [_count_edges(tails[span].tolist(), heads[span].tolist()) for span in spans]
        counts[large] = xp.asarray(np.array(found, np.float64))
    return counts


def _first_bit(head: Array) -> Array:
    """Return the bit of a shape that stands for the edge from 0 to `head`. Other tails follow."""
    return head * (head - 1) // 2


@lru_cache(maxsize=2**14)
def _count_shape(shape: int) -> float:
    pairs = ((tail, head) for head in range(_SHAPE_NODES) for tail in range(head))
    edges = [(tail, head) for tail, head in pairs if shape >> _first_bit(head) + tail & 1]
    return _count_edges([tail for tail, _ in edges], [head for _, head in edges])


def _count_edges(tails: list[int], heads: list[int]) -> float:
    parents: list[list[int]] = [[] for _ in range(heads[-1] + 1)]
    for tail, head in zip(tails, heads, strict=True):
        parents[head].append(tail)
    return count_orientations(parents)
