"""Questions that set a batch's graphs beside others: learned ones, or those with nodes hidden.

Call them inside `batch.selected()`.
"""

from collections.abc import Sized
from typing import Any

import numpy as np

from gpubn.analysis import latents, queries, scores
from gpubn.backends import backend_of
from gpubn.inputs.graphs import checked_parent_sets, graphs_from
from gpubn.inputs.node_sets import Nodes, node_mask
from gpubn.model.batch import Batch
from gpubn.support.arrays import Array, to_device, to_host


def mag(batch: Batch, hidden: Nodes) -> Array:
    mask = to_device(batch.xp, node_mask(batch, hidden, "hidden"))
    if len(mask) > 1 and np.ptp(to_host(mask.sum(axis=1))):
        raise ValueError("`hidden` must have the same number of nodes for every network")
    return latents.mag(batch.parent_sets, mask)


def compare(batch: Batch, learned: Any, against: str) -> dict[str, Array]:
    if not len(batch) and _is_empty(learned):
        learned = np.zeros((batch.nodes, batch.nodes), bool)
    matrices = graphs_from(learned, batch.names, "the true graph").matrices
    if len(matrices) not in (1, len(batch)):
        raise ValueError(f"there are {len(batch):,} networks, and {len(matrices):,} learned graphs")
    matrices = to_host(matrices) if batch.xp is np else matrices
    checked = checked_parent_sets(backend_of(batch.states), matrices, batch.names)
    return scores.compare(batch.parent_sets, queries.adjacency(checked), against)


def _is_empty(graphs: Any) -> bool:
    if hasattr(graphs, "shape"):  # a sparse matrix refuses `len`
        return 0 in graphs.shape
    return isinstance(graphs, Sized) and not len(graphs)
