"""Launch code for drawing networks. Arrays stay on the GPU throughout."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.analysis import CudaAnalysis
from gpubn.backends.cuda.chains import CudaChains, measure_widths
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.serials import KernelSerials
from gpubn.backends.cuda.tables import CudaTables
from gpubn.backends.cuda.walks import draw_by_walks
from gpubn.backends.rejection import replace_wide
from gpubn.graphs import exact
from gpubn.graphs.arc_tuning import tuned
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.space import Space
from gpubn.support.arrays import Array, Ids, running_totals
from gpubn.support.bits import words_per_set


def _layer_tables(space: Space) -> Iterable[Array]:
    """The kernel takes the tables of every family, and reads only those of its own."""
    recipe, tables = exact.recipe_for(space), {}
    if recipe.weighted:
        tables = vars(tuned(space).tables)
    elif recipe.family == exact.Family.LAYERS:
        tables = vars(exact.layer_tables(space.nodes, recipe.max_parents))
    unread: dict[str, Array] = dict.fromkeys(
        ("share", "weight", "total", "missing", "at_most", "keep"), np.zeros(1)
    )
    unread["count_thresholds"] = np.zeros(1, np.uint32)
    return (unread | tables).values()


class CudaBackend(CudaTables):
    name = "cuda"
    why_not_gpu: str | None = None

    def __init__(self, gpu: Gpu) -> None:
        super().__init__(gpu)
        self.device = gpu.name
        self.analysis = CudaAnalysis(gpu)
        self.batch_bytes = gpu.free_bytes() // 4

    def selected(self) -> AbstractContextManager[object]:
        return self._gpu.selected()

    def free_bytes(self, wanted: float = 0) -> int:
        return self._gpu.free_bytes(wanted)

    def wait(self) -> None:
        self._gpu.wait()

    def fetch(self, array: Array) -> NDArray[Any]:
        return self._gpu.fetch(array)

    def chains_at_once(self, plan: GraphPlan) -> int:
        # Many times what a multiprocessor holds at once, so that the last, part-empty turn is a
        # small share of the time.
        nodes = plan.space.nodes
        each = 2**19 // nodes if plan.method == "exact" or nodes <= 64 else 2**17 // nodes
        if plan.space.max_width is not None and not plan.rejects:  # a warp each, for a long time
            each = 2**14 // nodes
        elif plan.method == "exact":  # a short launch
            tried = 2**27 if exact.recipe_for(plan.space).weighted else 2**25
            each = min(each, int(tried / (nodes * plan.attempts)))
        return self._gpu.multiprocessors * max(128, each)

    def start_chains(self, plan: GraphPlan, networks: range) -> CudaChains:
        return CudaChains(self._gpu, plan, networks)

    def draw_exactly(self, plan: GraphPlan, networks: range) -> Array:
        graphs = self._draw_any_width(plan.for_attempt(0), networks)
        widths = partial(measure_widths, self._gpu)
        return replace_wide(self.xp, plan, networks, graphs, self._draw_any_width, widths)

    def _draw_any_width(self, plan: GraphPlan, networks: Ids) -> Array:
        if exact.recipe_for(plan.space).family == exact.Family.WALKS:
            return draw_by_walks(self._gpu, plan, networks)
        count, nodes = len(networks), plan.space.nodes
        graphs_each = layouts.exact_layout(nodes).graphs
        graphs = self.xp.empty((count, nodes, words_per_set(nodes)), np.uint32)
        tables = self._gpu.kept(plan.space, partial(_layer_tables, plan.space))
        listed, first, listing = KernelSerials.of(self.xp, networks)
        self._gpu.kernel(sources.exact_source(plan.space, listed), "draw_exactly")(
            32 * -(-count // graphs_each),
            *(graphs, *tables, plan.key, first, listing, count),
            block=32,
        )
        return graphs

    def find_first(self, flags: Array) -> int | None:
        if not flags.size:
            return None
        first = self.xp.asarray(np.array([flags.size], np.uint64))
        flat = self.xp.ascontiguousarray(flags).view(np.uint8)
        find = self._gpu.kernel(sources.source("common/gather.cu", NODES=1), "find_first")
        find(32 * -(-flags.size // 512), first, flat, flags.size)
        found = int(first[0])
        return found if found < flags.size else None

    def count_values(self, values: Array, lowest: int, bins: int) -> Array:
        counts = self.xp.zeros(bins, np.uint64)
        count = self._gpu.kernel(sources.source("common/gather.cu", NODES=1), "count_values")
        count(32 * -(-len(values) // 4096), counts, values, len(values), lowest, block=32)
        return counts.view(np.int64)

    def copy_spans(self, values: Array, begins: Array, offsets: Array) -> Array:
        copied = self.xp.empty(int(offsets[-1]), np.float32)
        if copied.size:
            copy = self._gpu.kernel(sources.source("common/gather.cu", NODES=1), "copy_spans")
            copy(32 * -(-copied.size // 256), copied, values, begins, offsets, len(begins))
        return copied

    def list_arcs(self, parent_sets: Array) -> tuple[Array, Array]:
        count, nodes, _ = parent_sets.shape
        source = sources.arc_lists_source(nodes)
        offsets = running_totals(self.xp, self.analysis.count_arcs(parent_sets))
        arcs = self.xp.empty(int(offsets[-1]), np.uint32)
        self._gpu.kernel(source, "list_arcs")(32 * count, arcs, offsets, parent_sets, block=32)
        return arcs, offsets
