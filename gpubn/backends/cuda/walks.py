"""Launching exact draws by walks."""

import numpy as np

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.serials import KernelSerials
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.walk_windows import walk_table
from gpubn.graphs.walks import NodeLimits
from gpubn.support.arrays import Array, Ids
from gpubn.support.bits import words_per_set


def draw_by_walks(gpu: Gpu, plan: GraphPlan, networks: Ids) -> Array:
    """Return the networks' parent sets."""
    xp, count, nodes = gpu.xp, len(networks), plan.space.nodes
    limits = NodeLimits.of(plan.space)

    def arrays_of_table() -> list[Array]:
        table = walk_table(limits, nodes)
        return [table.weights, table.origins, table.widths, table.factors, table.factor_origins]

    table = gpu.kept((limits, nodes), arrays_of_table)
    layout = layouts.walk_layout(limits, nodes)
    graphs_each = layout.graphs_each(-(-count // gpu.multiprocessors))
    threads = 32 * -(-count // graphs_each)
    lists = xp.empty(1 if layout.in_shared else threads * layout.lane_words, np.uint32)
    parent_sets = xp.zeros((count, nodes, words_per_set(nodes)), np.uint32)
    listed, first, listing = KernelSerials.of(xp, networks)
    gpu.kernel(sources.walks_source(plan.space, listed), "draw_by_walks")(
        threads,
        *(parent_sets, lists, *table),
        *(plan.key, first, listing, count, graphs_each),
        block=32,
    )
    return parent_sets
