"""Launch code for work on finished graphs."""

import numpy as np

from gpubn.backends.base import Tabled
from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support.arrays import Array

_TILE_ROWS = 128


class CudaTally:
    def __init__(self, gpu: Gpu, most_graphs: int) -> None:
        self._gpu = gpu
        self._slots = gpu.xp.zeros((most_graphs * 3 // 2 + 64, 2), np.uint64)

    def add(self, parent_rows: Array) -> None:
        count, nodes, _ = parent_rows.shape
        tally = self._gpu.kernel(sources.source("analysis/tally.cu", NODES=nodes), "tally")
        tally(count, self._slots, len(self._slots), parent_rows, count)

    def entries(self) -> tuple[Array, Array]:
        return self._slots[:, 0], self._slots.view(np.int64)[:, 1]


class CudaAnalysis:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._xp = gpu, gpu.xp

    def _per_graph(self, name: str, parent_rows: Array, *arguments: Array | int) -> None:
        count, nodes, _ = parent_rows.shape
        teams = layouts.analysis_teams(nodes)
        kernel = self._gpu.kernel(sources.analysis_source(nodes), name)
        kernel(count * teams.team, *arguments, block=teams.block)

    def _sort(self, rows: Array) -> tuple[Array, Array]:
        orders, acyclic = (
            self._xp.empty(rows.shape[:2], np.uint16),
            self._xp.empty(len(rows), np.uint8),
        )
        self._per_graph("sort_nodes", rows, orders, acyclic, rows, len(rows))
        return orders, acyclic.view(np.bool_)

    def acyclic(self, parent_rows: Array) -> Array:
        return self._sort(parent_rows)[1]

    def statistics(self, parent_rows: Array, with_width: bool) -> Array:
        count, nodes, _ = parent_rows.shape
        found = self._xp.empty((len(RAW_STATISTICS), count), np.int64)
        in_local_memory = layouts.analysis_teams(nodes).team == 1
        scratch = self._xp.empty(1 if in_local_memory else 2 * parent_rows.size, np.uint32)
        orders, _ = self._sort(parent_rows)
        self._per_graph(
            "measure", parent_rows, found, scratch, parent_rows, orders, count, with_width
        )
        return found

    def d_separated(self, parent_rows: Array, query: Array) -> Array:
        separated = self._xp.empty(len(parent_rows), np.uint8)
        self._per_graph("d_separate", parent_rows, separated, parent_rows, query, len(parent_rows))
        return separated.view(np.bool_)

    def blankets(self, parent_rows: Array, node: int) -> Array:
        count, _, words = parent_rows.shape
        blankets = self._xp.empty((count, words), np.uint32)
        self._per_graph("find_blankets", parent_rows, blankets, parent_rows, node, count)
        return blankets

    def reversible(self, parent_rows: Array) -> Array:
        found, (orders, _) = self._xp.empty(parent_rows.shape, np.uint32), self._sort(parent_rows)
        self._per_graph("find_reversible", parent_rows, found, parent_rows, orders, len(found))
        return found

    def simulate(self, networks: Tabled, seed: int, rows: range, fixed: Array) -> Array:
        count, nodes = networks.states.shape
        data = self._xp.empty((count, len(rows), nodes), np.uint8)
        orders, _ = self._sort(networks.parent_rows)
        self._gpu.kernel(sources.source("analysis/data.cu", NODES=nodes), "simulate")(
            32 * count * -(-len(rows) // _TILE_ROWS),
            *(data, *networks, orders, fixed, seed, rows.start, len(rows)),
            block=32,
        )
        return data

    def log_prob(self, networks: Tabled, data: Array) -> Array:
        count, (_, rows, nodes) = len(networks.ids), data.shape
        scores = self._xp.empty((count, rows), np.float64)
        score = self._gpu.kernel(sources.source("analysis/data.cu", NODES=nodes), "score")
        score(scores.size, scores, data, *networks[1:], count, rows, rows * nodes * (len(data) > 1))
        return scores

    def new_tally(self, most_graphs: int) -> CudaTally:
        return CudaTally(self._gpu, most_graphs)
