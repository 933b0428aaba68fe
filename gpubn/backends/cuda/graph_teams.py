"""Launch code for kernels/analysis/analysis.cu, whose kernels give a team to each graph."""

import numpy as np

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu
from gpubn.support.arrays import Array


def per_graph(gpu: Gpu, name: str, parent_sets: Array, *arguments: Array | int) -> None:
    """Launch a kernel with these arguments, and then the number of graphs."""
    count, nodes, _ = parent_sets.shape
    teams = layouts.analysis_teams(nodes)
    kernel = gpu.kernel(sources.analysis_source(nodes), name)
    kernel(count * teams.team, *arguments, count, block=teams.block)


def sort_nodes(gpu: Gpu, parent_sets: Array) -> tuple[Array, Array]:
    """Return each graph's topological order, as uint16 (graphs, nodes), and whether it has one."""
    orders = gpu.xp.empty(parent_sets.shape[:2], np.uint16)
    acyclic = gpu.xp.empty(len(parent_sets), np.uint8)
    per_graph(gpu, "sort_nodes", parent_sets, orders, acyclic, parent_sets)
    return orders, acyclic.view(np.bool_)
