"""What a backend provides: the hot loops, and nothing else."""

from collections.abc import Callable
from types import ModuleType
from typing import Protocol, TypeAlias

from gpubn.arrays import Array
from gpubn.plan import Plan

Progress: TypeAlias = Callable[[float], object]
"""Told how much more work is done."""


class ChainBatch(Protocol):
    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        """Continue from `first_step`, where the last call ended. Progress is in chain-steps."""

    def parent_rows(self) -> Array:
        """A copy of the graphs (see `gpubn.bits`), relabelled if the plan says so."""


class Backend(Protocol):
    name: str
    device: str
    xp: ModuleType
    batch_bytes: int
    """About the most that one batch should take."""

    def free_bytes(self) -> int: ...

    def chains_at_once(self, plan: Plan) -> int:
        """Enough chains to keep the device busy."""

    def start_chains(self, plan: Plan, networks: range) -> ChainBatch: ...

    def draw_states(self, plan: Plan, networks: range) -> Array:
        """uint8 (networks, nodes)."""

    def count_rows(self, plan: Plan, parent_rows: Array, states: Array) -> Array:
        """int64 (networks, nodes): the rows in each table, or 2^30 if more."""

    def draw_tables(
        self, plan: Plan, first: int, states: Array, rows: Array, starts: Array
    ) -> Array:
        """float32: the tables end to end. `starts` has their first entries, then the total."""
