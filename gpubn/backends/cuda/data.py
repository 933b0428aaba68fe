"""Launch code for drawing data, checking it and scoring it."""

from typing import NamedTuple

import numpy as np

from gpubn.backends import cell_draws
from gpubn.backends.base import CellFindings
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.graph_teams import sort_nodes
from gpubn.backends.cuda.sources import source
from gpubn.support.arrays import Array, slices
from gpubn.tables.layout import NetworkArrays

_MOST_SHARED_BYTES = 28_000
"""Past this, so few tiles fit in shared memory that global memory is quicker."""
_FEW_ROWS = 10
"""With up to this many rows for each network, a warp is better filled with those of several."""
_MOST_NODES_FOR_FEW_ROWS = 256
"""A lane then keeps a stack of nodes, a byte for each."""
_SCRATCH_BYTES = 2**30
_MOST_BLOCKS = 2**31 - 1
_CHECKED_ROWS = 64


class Tiling(NamedTuple):
    """This says how warps share the rows; kernels/analysis/data_tile.cuh has the details."""

    nodes: int
    one_network: bool
    lane_rows: int
    layers: int
    """There are two if a tile holds forced states beside the data."""

    @classmethod
    def of(cls, kernel: str, nodes: int, rows: int, forcing: bool) -> "Tiling":
        one_network = rows > _FEW_ROWS or nodes > _MOST_NODES_FOR_FEW_ROWS
        layers = 2 if kernel == "score" and forcing else 1
        return cls(nodes, one_network, 1 if rows <= 32 else 4, layers)

    @property
    def slots(self) -> int:
        return 32 * self.lane_rows

    @property
    def scratch_bytes(self) -> int:
        """Return the global memory that a tile takes, which is 0 if it is in shared memory."""
        size = self.layers * self.nodes * (self.slots + 4)
        return size if size > _MOST_SHARED_BYTES else 0

    def tiles(self, networks: int, rows: range) -> int:
        if self.one_network:  # a tile starts where a block of random words does
            return networks * -(-(rows.start % cell_draws.BLOCK_ROWS + len(rows)) // self.slots)
        return -(-networks * len(rows) // self.slots)


def data_source(
    nodes: int, on_grid: bool, kernel: str = "simulate", rows: int = 1000, forcing: bool = False
) -> str:
    """Return the text of the kernel "simulate" or "score", for `rows` of each network."""
    tiling = Tiling.of(kernel, nodes, rows, forcing)
    return source(
        f"analysis/{kernel}.cu",
        NODES=nodes,
        ONE_NETWORK=tiling.one_network,
        LANE_ROWS=tiling.lane_rows,
        IN_SHARED=not tiling.scratch_bytes,
        LAYERS=tiling.layers,
        FORCING=forcing,
        ON_GRID=on_grid,
        COARSE_BITS=cell_draws.COARSE_BITS,
        FINE_BITS=cell_draws.FINE_BITS,
        SALT_PART=cell_draws.SALT_PART,
    )


def cell_check_source(nodes: int) -> str:
    return source("analysis/check_cells.cu", NODES=nodes, STRETCH=_CHECKED_ROWS)


def strided(cells: Array) -> tuple[Array, int, int]:
    """Return the cells, and the steps between networks and rows, which are 0 if all share one."""
    count, rows, nodes = cells.shape
    return cells, rows * nodes * (count > 1), nodes * (rows > 1)


class CudaData:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._xp = gpu, gpu.xp

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, forced: Array | None
    ) -> Array:
        xp, (count, nodes) = self._xp, networks.states.shape
        data = xp.empty((count, len(rows), nodes), np.uint8)
        orders, factors = xp.empty(1, np.uint16), xp.empty(1, np.uint64)  # unless they are read
        if Tiling.of("simulate", nodes, len(rows), forced is not None).one_network:
            orders, _ = sort_nodes(self._gpu, networks.parent_sets)
        if forced is not None:
            factors = xp.asarray(cell_draws.factors(nodes))
        arguments = data, serials, orders, factors, key, rows.start
        self._over_tiles("simulate", arguments, networks, rows, forced)
        return data

    def log_prob(self, networks: NetworkArrays, data: Array, forced: Array | None) -> Array:
        scores = self._xp.empty((len(networks.states), data.shape[1]), np.float64)
        self._over_tiles("score", (scores, *strided(data)), networks, range(data.shape[1]), forced)
        return scores

    def check_cells(self, cells: Array, limits: Array) -> CellFindings:
        (count, rows, nodes), found = cells.shape, self._xp.zeros(2, np.uint32)
        threads = count * -(-rows // _CHECKED_ROWS) * nodes
        self._gpu.kernel(cell_check_source(nodes), "check_cells")(
            threads, found, cells, limits, count, rows
        )
        return CellFindings(*map(bool, found.get()))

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
        tiling = Tiling.of(name, nodes, len(rows), forced is not None)
        text = data_source(nodes, tables.on_grid, name, len(rows), forced is not None)
        arguments = (
            *own_arguments,
            *strided(self._xp.empty((1, 1, 1), np.uint8) if forced is None else forced),
            *(parent_sets, states, tables.probabilities, tables.offsets, ends, count, len(rows)),
        )
        each = tiling.scratch_bytes
        most = min(_SCRATCH_BYTES, self._gpu.free_bytes() // 2) // each if each else _MOST_BLOCKS
        launches = slices(tiling.tiles(count, rows), 1, most)
        scratch = self._xp.empty(launches[0].stop * each + 1, np.uint8)
        kernel = self._gpu.kernel(text, name)
        for part in launches:
            kernel(32 * (part.stop - part.start), *arguments, scratch, part.start, block=32)
