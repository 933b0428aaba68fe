"""The maximal ancestral graph (MAG): what a DAG says about its nodes when some are hidden.

Two observed nodes are joined if no set of the others d-separates them. The edge is i → j if i is an
ancestor of j, and i ↔ j if neither is an ancestor of the other (Richardson and Spirtes 2002,
"Ancestral graph Markov models").

No search over sets is needed. Call an arc out of a hidden node a *link*, and follow links either
way. Then, after Hu and Evans (2020, "Faster algorithms for Markov equivalence"):

- i → j if links among the ancestors of j lead from j to i, or to a child of i.
- i ↔ j if neither is an ancestor of the other, and links among their ancestors lead from i to j.

A node counts among its own ancestors.

>>> fork = np.array([[[0b000], [0b001], [0b001]]], np.uint32)  # 1 ← 0 → 2
>>> mag(fork, np.array([[True, False, False]]))[0]
array([[False,  True],
       [ True, False]])
"""

import numpy as np

from gpubn.analysis.batch_parts import in_parts, joined
from gpubn.support.arrays import Array, module_of, to_host


def mag(parent_sets: Array, hidden: Array) -> Array:
    """Return bool (graphs, observed, observed): adjacency matrices, with i ↔ j set both ways.

    `hidden` is bool (graphs or 1, nodes), with as many hidden in each graph.
    """
    xp, nodes = module_of(parent_sets), parent_sets.shape[1]
    scratch = 16 * nodes * (nodes + 8)
    parts = (
        analysis.mags(some, xp.ascontiguousarray(own), nodes - np.count_nonzero(to_host(own[0])))
        for analysis, some, own in in_parts(parent_sets, hidden, scratch_bytes=scratch)
    )
    return joined(parts, len(parent_sets))
