"""Scoring learned graphs against the true ones.

Observations cannot tell equivalent DAGs apart, so by default both sides are compared as CPDAGs, as
in Tsamardinos, Brown and Aliferis (2006, "The max-min hill-climbing Bayesian network structure
learning algorithm"). Interventions can, so a learner that has those is scored against the DAG.

>>> import numpy as np
>>> collider = np.array([[[0b000], [0b000], [0b011]]], np.uint32)  # 0 → 2 ← 1
>>> one_arc = np.array([[[0b000], [0b000], [0b001]]], np.uint32)  # as a CPDAG, 0 - 2
>>> scores = compare(collider, one_arc)
>>> scores["shd"], scores["precision"], scores["recall"], scores["direction_recall"]
(array([2]), array([1.]), array([0.5]), array([0.]))
"""

from gpubn.analysis.batch_parts import in_parts, joined
from gpubn.backends.base import Analysis
from gpubn.support import bits
from gpubn.support.arrays import Array, aligned_copy, module_of
from gpubn.support.values import one_of

AGAINST_CHOICES = ("cpdag", "dag")


def compare(parent_sets: Array, learned: Array, against: str = "cpdag") -> dict[str, Array]:
    """Score `learned`: parent sets for each graph or for all, with undirected edges both ways.

    Against "cpdag", a learned DAG is scored as its CPDAG, and a graph with an undirected edge or a
    cycle is scored as it is. Against "dag", both graphs are scored as they are. Each score is
    (graphs,):

    - `shd`: the pairs of nodes whose edge is missing, extra, or directed differently.
    - `precision`, `recall`: the share of the learned edges that are true, and of the true edges
      that are learned, whatever their directions.
    - `direction_precision`, `direction_recall`: the same for the directed edges alone, each of
      which must be directed the same way in the other graph.
    - `f1`, `direction_f1`: the harmonic mean of each precision and its recall.

    A share of nothing is 1, as nothing in it is wrong.
    """
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    as_dags = one_of("against", against, AGAINST_CHOICES) == "dag"
    parts = in_parts(parent_sets, learned, scratch_bytes=4 * nodes * (nodes + 32))
    tallies = (_tally(analysis, some, own, as_dags) for analysis, some, own in parts)
    counts = joined(tallies, len(parent_sets), axis=1)
    true, found, shared, same, true_directed, found_directed, same_directed = (
        counts[at] for at in range(len(counts))
    )
    scores = {
        "shd": true + found - shared - same,
        "precision": _share(shared, found),
        "recall": _share(shared, true),
        "direction_precision": _share(same_directed, found_directed),
        "direction_recall": _share(same_directed, true_directed),
        "f1": _share(2 * shared, found + true),
        "direction_f1": _share(2 * same_directed, found_directed + true_directed),
    }
    return {name: aligned_copy(xp, values) for name, values in scores.items()}


def _both_ways(matrices: Array) -> tuple[Array, Array]:
    """Return two sets for each node: those that it has an edge to, and those it has one from."""
    xp = module_of(matrices)
    return bits.pack_sets(xp, matrices), bits.pack_sets(xp, matrices.swapaxes(1, 2))


def _tally(analysis: Analysis, true: Array, found: Array, as_dags: bool) -> Array:
    """Return int64 (7, graphs): the numbers of edges that `compare` names."""
    xp, true_reversible, found_reversible = module_of(true), None, None
    if not as_dags:
        true_reversible = analysis.reversible(true)
        # An undirected edge is a cycle too. Graphs with cycles are emptied, and so gain nothing.
        found_reversible = analysis.reversible(found * analysis.acyclic(found)[:, None, None])
    true_to, true_from = _both_ways(analysis.matrices(true, true_reversible))
    found_to, found_from = _both_ways(analysis.matrices(found, found_reversible))
    true_edges, found_edges = true_to | true_from, found_to | found_from
    true_directed, found_directed = true_to & ~true_from, found_to & ~found_from
    same = true_edges & ~(true_to ^ found_to) & ~(true_from ^ found_from)

    def count(sets: Array) -> Array:
        return xp.broadcast_to(analysis.count_arcs(sets), (len(true),))

    at_both_ends = [true_edges, found_edges, true_edges & found_edges, same]
    at_one_end = [true_directed, found_directed, true_directed & found_directed]
    return xp.stack([*(count(sets) // 2 for sets in at_both_ends), *map(count, at_one_end)])


def _share(part: Array, whole: Array) -> Array:
    nothing = whole == 0
    return (part + nothing) / (whole + nothing)
