"""Drawing data from a batch of networks, and scoring it.

`gpubn.model.networks.Networks` documents these for users. `forced` is checked uint8
(networks or 1, rows or 1, nodes), with MISSING where a cell is left free.
"""

import numpy as np

from gpubn.backends import backend_of
from gpubn.support.arrays import Array
from gpubn.support.memory import check_memory
from gpubn.tables.layout import NetworkArrays

MAX_ROWS = 2**34


def simulate(
    networks: NetworkArrays, key: int, serials: Array, rows: range, forced: Array | None
) -> Array:
    """Draw rows of data, as uint8 (networks, rows, nodes)."""
    backend, (count, nodes) = backend_of(networks.states), networks.states.shape
    cells = count * len(rows) * nodes
    check_memory(
        backend.free_bytes, cells, "the data needs", "take fewer networks or `rows` at a time"
    )
    if not cells:
        return backend.xp.zeros((count, len(rows), nodes), np.uint8)
    return backend.analysis.simulate(networks, key, serials, rows, forced)


def log_prob(networks: NetworkArrays, data: Array, forced: Array | None = None) -> Array:
    """Return float64 (networks, rows) for complete data: uint8 (networks or 1, rows, nodes)."""
    backend, count = backend_of(networks.states), len(networks.states)
    if not count or not data.size:
        return backend.xp.zeros((count, data.shape[1]), np.float64)
    return backend.analysis.log_prob(networks, data, forced)
