"""What a backend provides: the hot loops, and nothing else."""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple, Protocol, TypeAlias

from gpubn.arrays import Array
from gpubn.plan import Plan, Tables

Progress: TypeAlias = Callable[[float], object]
"""Told how much more work is done."""

FREE = 255
"""In `Analysis.simulate`, the state of a node that is not intervened on."""


class ChainBatch(Protocol):
    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        """Continue from `first_step`, where the last call ended. Progress is in chain-steps."""

    def parent_rows(self) -> Array:
        """A copy of the graphs (see `gpubn.bits`), relabelled if the plan says so."""


class Tally(Protocol):
    def add(self, parent_rows: Array) -> None: ...

    def entries(self) -> tuple[Array, Array]:
        """The graphs' fingerprints and how often each was seen. Some counts may be 0."""


class Tabled(NamedTuple):
    """Networks as simulation and scoring read them."""

    ids: Array
    parent_rows: Array
    states: Array
    probabilities: Array
    table_starts: Array


class Analysis(Protocol):
    """Work on finished graphs. The callers check the arguments, and pass no empty batch."""

    def acyclic(self, parent_rows: Array) -> Array: ...

    def statistics(self, parent_rows: Array, with_width: bool) -> Array:
        """int64 (statistics, graphs), in the order of `gpubn.statistics.RAW_STATISTICS`."""

    def d_separated(self, parent_rows: Array, query: Array) -> Array:
        """`query` is three rows: one side, the other side, and what is given."""

    def blankets(self, parent_rows: Array, node: int) -> Array:
        """One row for each graph."""

    def reversible(self, parent_rows: Array) -> Array:
        """Rows of the parents whose arcs are undirected in the CPDAG."""

    def simulate(self, networks: Tabled, seed: int, rows: range, fixed: Array) -> Array:
        """`rows` starts at a multiple of 16. `fixed` has each node's forced state, or FREE."""

    def log_prob(self, networks: Tabled, data: Array) -> Array:
        """`data` is uint8 (networks or 1, rows, nodes)."""

    def new_tally(self, most_graphs: int) -> Tally: ...


class Backend(Protocol):
    name: str
    device: str
    why_not_gpu: str | None
    xp: ModuleType
    batch_bytes: int
    """About the most that one batch should take."""

    @property
    def analysis(self) -> Analysis: ...

    def free_bytes(self) -> int: ...

    def chains_at_once(self, plan: Plan) -> int:
        """Enough to keep the device busy."""

    def start_chains(self, plan: Plan, networks: range) -> ChainBatch: ...

    def draw_exactly(self, plan: Plan, networks: range) -> Array:
        """Rows of parents."""

    def draw_states(self, tables: Tables, seed: int, networks: range, nodes: int) -> Array:
        """uint8 (networks, nodes)."""

    def count_rows(self, parent_rows: Array, states: Array) -> Array:
        """int64 (networks, nodes): the rows in each table, or 2^30 if more."""

    def draw_tables(
        self, tables: Tables, seed: int, first: int, states: Array, rows: Array, starts: Array
    ) -> Array:
        """float32: the tables end to end. `starts` has their first entries, then the total."""
