"""Launch code for drawing data, checking it and scoring it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.sources import source
from gpubn.backends.data_loops import Survey
from gpubn.backends.numpy.analysis import cell_draws
from gpubn.support.arrays import Array, slices
from gpubn.tables.layout import NetworkArrays

_MOST_SHARED_NODES = 256
"""Past this, so few tiles fit in shared memory that global memory is quicker."""
_FEW_ROWS = 12
"""Up to this many for each network, a warp is better filled with the rows of several."""
_SCRATCH_BYTES = 2**30
_SURVEYED_ROWS = 64


class Tiling(NamedTuple):
    """How rows are shared among warps; kernels/analysis/data.cu has the details."""

    one_network: bool = True
    lane_rows: int = 2

    @classmethod
    def of(cls, nodes: int, rows: int) -> "Tiling":
        return cls(rows > _FEW_ROWS or nodes > _MOST_SHARED_NODES, 1 if rows <= 32 else 2)

    @property
    def slots(self) -> int:
        return 32 * self.lane_rows

    def tiles(self, networks: int, rows: range) -> int:
        if self.one_network:  # a tile starts where a block of random words does
            return networks * -(-(rows.start % cell_draws.BLOCK_ROWS + len(rows)) // self.slots)
        return -(-networks * len(rows) // self.slots)


def data_source(
    nodes: int, on_grid: bool, forcing: bool = False, tiling: Tiling | None = None
) -> str:
    tiling = tiling or Tiling()
    return source(
        "analysis/data.cu",
        NODES=nodes,
        ONE_NETWORK=tiling.one_network,
        LANE_ROWS=tiling.lane_rows,
        IN_SHARED=nodes <= _MOST_SHARED_NODES,
        FORCING=forcing,
        ON_GRID=on_grid,
        COARSE_BITS=cell_draws.COARSE_BITS,
        FINE_BITS=cell_draws.FINE_BITS,
        SALT_PART=cell_draws.SALT_PART,
    )


def survey_source(nodes: int) -> str:
    return source("analysis/survey.cu", NODES=nodes, STRETCH=_SURVEYED_ROWS)


def _strided(cells: Array) -> tuple[Array, int, int]:
    """With the steps between networks and between rows, which are 0 if all share one."""
    count, rows, nodes = cells.shape
    return cells, rows * nodes * (count > 1), nodes * (rows > 1)


class CudaData:
    def __init__(self, gpu: Gpu, orders_of: Callable[[Array], Array]) -> None:
        """`orders_of` gives uint16 (graphs, nodes): a topological order of each."""
        self._gpu, self._xp, self._orders_of = gpu, gpu.xp, orders_of

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, forced: Array | None
    ) -> Array:
        xp, (count, nodes) = self._xp, networks.states.shape
        data = xp.empty((count, len(rows), nodes), np.uint8)
        ordered = Tiling.of(nodes, len(rows)).one_network
        orders = self._orders_of(networks.parent_sets) if ordered else xp.empty(1, np.uint16)
        factors = (
            xp.empty(1, np.uint64) if forced is None else xp.asarray(cell_draws.factors(nodes))
        )
        arguments = data, serials, orders, factors, key, rows.start
        self._over_tiles("simulate", arguments, networks, rows, forced)
        return data

    def log_prob(self, networks: NetworkArrays, data: Array, forced: Array | None) -> Array:
        scores = self._xp.empty((len(networks.states), data.shape[1]), np.float64)
        self._over_tiles("score", (scores, *_strided(data)), networks, range(data.shape[1]), forced)
        return scores

    def survey(self, cells: Array, limits: Array) -> Survey:
        (count, rows, nodes), found = cells.shape, self._xp.zeros(2, np.uint32)
        threads = count * -(-rows // _SURVEYED_ROWS) * nodes
        self._gpu.kernel(survey_source(nodes), "survey")(threads, found, cells, limits, count, rows)
        return Survey(*map(bool, found.get()))

    def _over_tiles(
        self,
        name: str,
        own_arguments: tuple[Array | int, ...],
        networks: NetworkArrays,
        rows: range,
        forced: Array | None,
    ) -> None:
        parent_sets, states, tables, ends = networks
        count, nodes = states.shape
        tiling = Tiling.of(nodes, len(rows))
        text = data_source(nodes, tables.on_grid, forced is not None, tiling)
        arguments = (
            *own_arguments,
            *_strided(self._xp.empty((1, 1, 1), np.uint8) if forced is None else forced),
            *(parent_sets, states, tables.probabilities, tables.offsets, ends, count, len(rows)),
        )
        scratch_each = nodes * (tiling.slots + 2) if nodes > _MOST_SHARED_NODES else 0
        room = min(_SCRATCH_BYTES, self._gpu.free_bytes() // 2) if scratch_each else 2**30
        launches = slices(tiling.tiles(count, rows), 2 * scratch_each, room)
        scratch = self._xp.empty(launches[0].stop * scratch_each + 1, np.uint16)
        for tiles in launches:
            threads = 32 * (tiles.stop - tiles.start)
            self._gpu.kernel(text, name)(threads, *arguments, scratch, tiles.start, block=32)
