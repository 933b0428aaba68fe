"""Launch code for exact draws."""

from collections.abc import Iterable

import numpy as np

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu, KernelSerials
from gpubn.graphs.exact import Family, layer_tables, recipe_for
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space
from gpubn.graphs.walk_windows import walk_table
from gpubn.graphs.walks import NodeLimits
from gpubn.graphs.weight_search import tuned
from gpubn.support.arrays import Array, Ids
from gpubn.support.bits import words_per_set


def draw_exactly(gpu: Gpu, plan: GraphPlan, networks: Ids) -> Array:
    if recipe_for(plan.space).family == Family.WALKS:
        return _draw_by_walks(gpu, plan, networks)
    count, nodes = len(networks), plan.space.nodes
    parent_sets = gpu.xp.empty((count, nodes, words_per_set(nodes)), np.uint32)
    tables = gpu.kept(_layer_tables, plan.space)
    listed, first, listing = KernelSerials.of(gpu.xp, networks)
    gpu.kernel(sources.exact_source(plan.space, listed), "draw_exactly")(
        32 * -(-count // layouts.exact_layout(nodes).graphs),
        *(parent_sets, *tables, plan.key, first, listing, count),
        block=32,
    )
    return parent_sets


def _layer_tables(space: Space) -> Iterable[Array]:
    """List the kernel's tables. It takes those of every family, and reads only its own."""
    recipe, tables = recipe_for(space), {}
    if recipe.weighted:
        tables = vars(tuned(space).tables)
    elif recipe.family == Family.LAYERS:
        tables = vars(layer_tables(space.nodes, recipe.max_parents))
    unread: dict[str, Array] = dict.fromkeys(
        ("share", "weight", "total", "missing", "at_most", "keep"), np.zeros(1)
    )
    unread["count_thresholds"] = np.zeros(1, np.uint32)
    return (unread | tables).values()


def _walk_table(limits: NodeLimits, nodes: int) -> Iterable[Array]:
    table = walk_table(limits, nodes)
    return table.weights, table.origins, table.widths, table.factors, table.factor_origins


def _draw_by_walks(gpu: Gpu, plan: GraphPlan, networks: Ids) -> Array:
    xp, count, nodes = gpu.xp, len(networks), plan.space.nodes
    limits = NodeLimits.of(plan.space)
    table = gpu.kept(_walk_table, limits, nodes)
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
