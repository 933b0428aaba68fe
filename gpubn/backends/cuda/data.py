"""Launch code for drawing data and scoring it."""

from collections.abc import Callable

import numpy as np

from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.sources import source
from gpubn.support.arrays import Array
from gpubn.tables.layout import NetworkArrays

_TILE_ROWS = 128


def _arguments(networks: NetworkArrays) -> tuple[Array, ...]:
    """In the order in which kernels take them."""
    parent_sets, states, tables, ends = networks
    return parent_sets, states, tables.probabilities, tables.offsets, ends


def data_source(nodes: int, on_grid: bool) -> str:
    return source("analysis/data.cu", NODES=nodes, ON_GRID=on_grid)


class CudaData:
    def __init__(self, gpu: Gpu, orders_of: Callable[[Array], Array]) -> None:
        """`orders_of` gives uint16 (graphs, nodes): a topological order of each."""
        self._gpu, self._xp, self._orders_of = gpu, gpu.xp, orders_of

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, fixed: Array
    ) -> Array:
        count, nodes = networks.states.shape
        data = self._xp.empty((count, len(rows), nodes), np.uint8)
        orders = self._orders_of(networks.parent_sets)
        self._gpu.kernel(data_source(nodes, networks.tables.on_grid), "simulate")(
            32 * count * -(-len(rows) // _TILE_ROWS),
            *(data, serials, *_arguments(networks), orders, fixed, key, rows.start, len(rows)),
            block=32,
        )
        return data

    def log_prob(self, networks: NetworkArrays, data: Array) -> Array:
        count, (_, rows, nodes) = len(networks.states), data.shape
        scores, stride = self._xp.empty((count, rows), np.float64), rows * nodes * (len(data) > 1)
        score = self._gpu.kernel(data_source(nodes, networks.tables.on_grid), "score")
        score(scores.size, scores, data, *_arguments(networks), count, rows, stride)
        return scores
