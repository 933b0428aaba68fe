"""What a backend provides: the hot loops, and nothing else."""

from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Protocol

from numpy.typing import NDArray

from gpubn.backends.data_loops import DataLoops
from gpubn.backends.inference_loops import Solver
from gpubn.graphs.plan import GraphPlan
from gpubn.support.arrays import Array, Serials
from gpubn.support.progress import Progress
from gpubn.tables.layout import ListedTables, NetworkArrays
from gpubn.tables.prior import TablePrior

MISSING = 255
"""In data, a cell that is not observed. In an intervention, a node that is left free."""

TOO_MANY_ENTRIES = 2**30
"""Where `Backend.table_ends` stops counting. It is more than any network may hold."""


class ChainBatch(Protocol):
    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        """Continue from `first_step`, where the last call ended. Progress is in chain-steps."""

    def parent_sets(self) -> Array:
        """A copy of the graphs (see `gpubn.support.bits`), relabelled if the plan says so."""


class Tally(Protocol):
    def add(self, parent_sets: Array) -> None: ...

    def entries(self) -> tuple[Array, Array]:
        """The graphs' fingerprints and how often each was seen. Some counts may be 0."""


class Analysis(Protocol):
    """Work on finished graphs. The callers check the arguments, and pass no empty batch."""

    cells_to_plan: int
    """A solver is given about this many cells of evidence at a time."""

    @property
    def data(self) -> DataLoops: ...

    def acyclic(self, parent_sets: Array) -> Array: ...

    def heights(self, parent_sets: Array) -> Array:
        """int64 (graphs, nodes): the longest path from each node."""

    def count_arcs(self, parent_sets: Array) -> Array:
        """int64 (graphs,)."""

    def matrices(self, parent_sets: Array, both_ways: Array | None) -> Array:
        """bool adjacency matrices, with the arcs in `both_ways` also reversed."""

    def statistics(self, parent_sets: Array, with_width: bool) -> Array:
        """int64 (statistics, graphs), in the order of `gpubn.graphs.statistics.RAW_STATISTICS`."""

    def fingerprints(self, parent_sets: Array) -> Array:
        """int64: a hash of each graph."""

    def d_separated(self, parent_sets: Array, queries: Array) -> Array:
        """`queries` is (graphs or 1, 3, words): one side, the other side, and what is given."""

    def blankets(self, parent_sets: Array, node: int) -> Array:
        """One set for each graph."""

    def reversible(self, parent_sets: Array) -> Array:
        """For each node, the parents whose arcs are undirected in the CPDAG."""

    def mags(self, parent_sets: Array, hidden: Array, observed: int) -> Array:
        """As `gpubn.analysis.latents.mag`, where `observed` nodes of each graph are not hidden."""

    def solver(self, networks: NetworkArrays) -> Solver: ...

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

    def selected(self) -> AbstractContextManager[object]:
        """Inside it, `xp` works on this backend's device. The methods below need that."""

    def free_bytes(self, wanted: float = 0) -> int:
        """Bytes that can surely be had. It is at least `wanted`, if that many can be found."""

    def wait(self) -> None:
        """Until the work asked for so far is done."""

    def fetch(self, array: Array) -> NDArray[Any]:
        """A finished array on the host. Any thread may call it, and it holds up no other work."""

    def chains_at_once(self, plan: GraphPlan) -> int:
        """Enough to keep the device busy."""

    def start_chains(self, plan: GraphPlan, networks: range) -> ChainBatch: ...

    def draw_exactly(self, plan: GraphPlan, networks: range) -> Array:
        """Parent sets."""

    def draw_states(self, prior: TablePrior, key: int, serials: Serials, nodes: int) -> Array:
        """uint8 (networks, nodes)."""

    def table_ends(self, parent_sets: Array, states: Array) -> Array:
        """uint32 (networks, nodes): where each table ends among its network's probabilities."""

    def draw_tables(
        self,
        prior: TablePrior,
        key: int,
        serials: Serials,
        states: Array,
        ends: Array,
        offsets: Array,
        entries: int,
    ) -> Array:
        """float32: the tables end to end. `offsets` has each network's start, then `entries`."""

    def arc_strengths(self, tables: ListedTables, out: Array) -> None:
        """Into float32 (networks, nodes, nodes), at [network, parent, child], and only there."""

    def weakest_arcs(self, tables: ListedTables) -> Array:
        """float32: for each table, the strength of its weakest arc, or 1 if it has none."""

    def find_first(self, flags: Array) -> int | None:
        """The flat index of the first true flag."""

    def count_values(self, values: Array, lowest: int, bins: int) -> Array:
        """int64 (bins,): how many of the int64 values are `lowest`, `lowest + 1`, and so on."""

    def copy_spans(self, values: Array, begins: Array, offsets: Array) -> Array:
        """float32: span k, from `values[begins[k]:]`, at `offsets[k]` to `offsets[k + 1]`."""

    def list_arcs(self, parent_sets: Array) -> tuple[Array, Array]:
        """uint32: every arc in order, as child * nodes + parent; and each graph's offset."""
