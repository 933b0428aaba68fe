"""The hot loops that draw data and score it."""

from typing import Protocol

from gpubn.support.arrays import Array
from gpubn.tables.layout import NetworkArrays


class DataLoops(Protocol):
    """The callers check the arguments, and pass no empty batch."""

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, fixed: Array
    ) -> Array:
        """`rows` starts at a multiple of 16. `fixed` has each node's forced state, or MISSING."""

    def log_prob(self, networks: NetworkArrays, data: Array) -> Array:
        """`data` is uint8 (networks or 1, rows, nodes)."""
