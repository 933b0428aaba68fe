"""Launch code for drawing networks. Arrays stay on the GPU throughout."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.cuda import exact, sources
from gpubn.backends.cuda.analysis import CudaAnalysis
from gpubn.backends.cuda.chains import CudaChains
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.tables import CudaTables
from gpubn.graphs.exact import recipe_for
from gpubn.graphs.plan import GraphPlan
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support.arrays import Array, Ids, running_totals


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
        # Take many times what a multiprocessor holds at once, so that the last, part-empty turn is
        # a small share of the time.
        nodes = plan.space.nodes
        each = 2**19 // nodes if plan.method == "exact" or nodes <= 64 else 2**17 // nodes
        if plan.space.max_width is not None and not plan.rejects:  # a warp each, for a long time
            each = 2**14 // nodes
        elif plan.method == "exact":  # a short launch
            tried = 2**27 if recipe_for(plan.space).weighted else 2**25
            each = min(each, int(tried / (nodes * plan.attempts)))
        return self._gpu.multiprocessors * max(128, each)

    def start_chains(self, plan: GraphPlan, networks: Ids) -> CudaChains:
        return CudaChains(self._gpu, plan, networks)

    def draw_exactly(self, plan: GraphPlan, networks: Ids) -> Array:
        return exact.draw_exactly(self._gpu, plan, networks)

    def measure_widths(self, parent_sets: Array) -> Array:
        return self.analysis.statistics(parent_sets, True)[RAW_STATISTICS.index("induced_width")]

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
