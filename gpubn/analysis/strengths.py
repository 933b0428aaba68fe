"""The strength of an arc: how far the parent moves the child, from 0 to 1.

Fix a setting of the child's other parents. That leaves a table row for each state of this parent;
take the largest total-variation distance between two of them, which is half the sum of their
entries' differences. The strength is the mean of that over all the settings, each counted once,
however likely it is. An arc that changes nothing has strength 0, as has one with a one-state end.

>>> import gpubn
>>> tables = [[0.5, 0.5], [[0.75, 0.25], [0.125, 0.875]]]
>>> arc_strengths(gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables).batch.arrays())
array([[[0.   , 0.625],
        [0.   , 0.   ]]], dtype=float32)

The sums are of whole numbers: entries in steps of 2^-29, which is exact for drawn tables. So the
backends agree bit for bit, and a table's strengths do not depend on what it is measured with.
"""

import numpy as np

from gpubn.backends import backend_of
from gpubn.support.arrays import Array, aligned_empty
from gpubn.tables.layout import ListedTables, NetworkArrays, table_starts


def arc_strengths(networks: NetworkArrays) -> Array:
    """Return float32 (count, nodes, nodes), with [k, i, j] for the arc i → j, or 0 if none."""
    parent_sets, states, tables, ends = networks
    backend, (count, nodes) = backend_of(states), states.shape
    strengths = aligned_empty(backend.xp, (count, nodes, nodes), np.float32)
    strengths[...] = 0
    if count:
        owners = backend.xp.arange(states.size, dtype=np.int64)
        starts = table_starts(ends, tables.offsets)
        listed = ListedTables(parent_sets, states, owners, tables.probabilities, starts)
        backend.arc_strengths(listed, strengths)
    return strengths
