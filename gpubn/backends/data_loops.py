"""The hot loops that draw data, check it and score it."""

from typing import NamedTuple, Protocol

from gpubn.support.arrays import Array
from gpubn.tables.layout import NetworkArrays


class CellFindings(NamedTuple):
    """These say what some cells hold besides states."""

    any_missing: bool
    any_wrong: bool


class DataLoops(Protocol):
    """These loops run over rows of data. Callers check the arguments, and pass no empty batch.

    `forced` is uint8 (networks or 1, rows or 1, nodes), with MISSING where a cell is left free.
    """

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, forced: Array | None
    ) -> Array:
        """Draw rows of data, as uint8 (networks, rows, nodes)."""

    def log_prob(self, networks: NetworkArrays, data: Array, forced: Array | None) -> Array:
        """Score `data`, which is uint8 (networks or 1, rows, nodes) with no MISSING cell."""

    def survey(self, cells: Array, limits: Array) -> CellFindings:
        """Check uint8 (sets, rows, nodes), whose states must be below `limits`: (sets, nodes)."""
