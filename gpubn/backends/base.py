"""What a backend provides: the hot loops, and nothing else."""

from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from gpubn.backends.inference_loops import Solver
from gpubn.graphs.plan import GraphPlan
from gpubn.support.arrays import Array, Ids, Serials
from gpubn.support.progress import Progress
from gpubn.tables.layout import ListedTables, NetworkArrays
from gpubn.tables.prior import TablePrior

MISSING = 255
"""It marks a cell of data that is not observed, and a node that an intervention leaves free."""

TOO_MANY_ENTRIES = 2**30
"""`Backend.table_ends` stops counting here, which is more than any network may hold."""


class ChainBatch(Protocol):
    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        """Continue from `first_step`, where the last call ended. Progress is in chain-steps."""

    def parent_sets(self) -> Array:
        """Return a copy of the graphs (see `gpubn.support.bits`), relabelled if the plan asks."""


class Tally(Protocol):
    def add(self, parent_sets: Array) -> None: ...

    def entries(self) -> tuple[Array, Array]:
        """Return the graphs' fingerprints and how often each was seen. Some counts may be 0."""


class CellFindings(NamedTuple):
    """These say what some cells hold besides states."""

    any_missing: bool
    any_wrong: bool


class Analysis(Protocol):
    """These loops work on finished networks. Callers check the arguments, and pass no empty batch.

    `forced` is uint8 (networks or 1, rows or 1, nodes), with MISSING where a cell is left free.
    """

    cells_to_plan: int
    """A solver is given about this many cells of evidence at a time."""

    def simulate(
        self, networks: NetworkArrays, key: int, serials: Array, rows: range, forced: Array | None
    ) -> Array:
        """Draw rows of data, as uint8 (networks, rows, nodes)."""

    def log_prob(self, networks: NetworkArrays, data: Array, forced: Array | None) -> Array:
        """Score `data`, which is uint8 (networks or 1, rows, nodes) with no MISSING cell."""

    def check_cells(self, cells: Array, limits: Array) -> CellFindings:
        """Check uint8 (sets, rows, nodes), whose states must be below `limits`: (sets, nodes)."""

    def acyclic(self, parent_sets: Array) -> Array: ...

    def heights(self, parent_sets: Array) -> Array:
        """Return int64 (graphs, nodes), with the length of the longest path from each node."""

    def count_arcs(self, parent_sets: Array) -> Array:
        """Return the number of arcs of each graph, as int64."""

    def matrices(self, parent_sets: Array, both_ways: Array | None) -> Array:
        """Return bool adjacency matrices, with the arcs in `both_ways` also reversed."""

    def statistics(self, parent_sets: Array, with_width: bool) -> Array:
        """Return int64 (statistics, graphs), in the order of `RAW_STATISTICS`."""

    def fingerprints(self, parent_sets: Array) -> Array:
        """Return an int64 hash of each graph."""

    def d_separated(self, parent_sets: Array, queries: Array) -> Array:
        """Test the `queries`, which are sets (graphs or 1, 3, words): two sides and the given."""

    def blankets(self, parent_sets: Array, node: int) -> Array:
        """Return the node's Markov blanket in each graph, as a set."""

    def reversible(self, parent_sets: Array) -> Array:
        """Return each node's set of the parents whose arcs are undirected in the CPDAG."""

    def mags(self, parent_sets: Array, hidden: Array, observed: int) -> Array:
        """Return what `gpubn.analysis.latents.mag` does. Each graph has `observed` nodes left."""

    def solver(self, networks: NetworkArrays) -> Solver: ...

    def new_tally(self, most_graphs: int) -> Tally: ...


class Backend(Protocol):
    name: str
    device: str
    why_not_gpu: str | None
    xp: ModuleType

    @property
    def batch_bytes(self) -> int:
        """One batch should take about this many bytes at most."""

    @property
    def analysis(self) -> Analysis: ...

    def selected(self) -> AbstractContextManager[object]:
        """Return a context in which `xp` works on this device, as the methods below need."""

    def free_bytes(self, wanted: float = 0) -> int:
        """Return how many bytes can surely be had: at least `wanted`, if that many can be found."""

    def wait(self) -> None:
        """Wait until the work asked for so far is done."""

    def fetch(self, array: Array) -> NDArray[Any]:
        """Copy a finished array to the host. Any thread may, and it holds up no other work."""

    def chains_at_once(self, plan: GraphPlan) -> int:
        """Return how many chains keep the device busy."""

    def start_chains(self, plan: GraphPlan, networks: Ids) -> ChainBatch:
        """Start a chain for each network. Use `gpubn.backends.drawing` for a plan that rejects."""

    def draw_exactly(self, plan: GraphPlan, networks: Ids) -> Array:
        """Draw the networks' parent sets without a chain, for a plan with no limit on width."""

    def measure_widths(self, parent_sets: Array) -> Array:
        """Return the induced width of each graph."""

    def draw_states(self, prior: TablePrior, key: int, serials: Serials, nodes: int) -> Array:
        """Draw each node's number of states, as uint8 (networks, nodes)."""

    def table_ends(self, parent_sets: Array, states: Array) -> Array:
        """Return uint32 (networks, nodes): where each table ends among its network's entries."""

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
        """Draw float32 tables end to end. `offsets` has each network's start, then `entries`."""

    def arc_strengths(self, tables: ListedTables, out: Array) -> None:
        """Write each arc's strength at `out[network, parent, child]`, and nothing elsewhere."""

    def weakest_arcs(self, tables: ListedTables) -> Array:
        """Return the float32 strength of each table's weakest arc, or 1 if it has none."""

    def find_first(self, flags: Array) -> int | None:
        """Return the flat index of the first true flag, if there is one."""

    def count_values(self, values: Array, lowest: int, bins: int) -> Array:
        """Count how many of the int64 values are `lowest`, `lowest + 1`, and so on."""

    def copy_spans(self, values: Array, begins: Array, offsets: Array) -> Array:
        """Copy float32 span k, from `values[begins[k]:]`, to `offsets[k]` to `offsets[k + 1]`."""

    def list_arcs(self, parent_sets: Array) -> tuple[Array, Array]:
        """Return every arc in order, as uint32 child * nodes + parent, and each graph's offset."""
