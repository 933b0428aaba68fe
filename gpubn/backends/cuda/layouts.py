"""How work is laid out on the GPU: which threads share a graph, and where they keep it."""

from dataclasses import dataclass

from gpubn.bits import words_per_row
from gpubn.schedule import Move, stretch_of
from gpubn.space import Space

SHARED_BYTES = 47 * 1024
"""What a block's graphs may take of the 48 KiB of shared memory that every GPU allows it."""


@dataclass(frozen=True)
class Layout:
    """kernels/layout_<name>.cuh has the details."""

    name: str
    team: int = 32
    """The threads that share one graph."""
    block: int = 32
    spread_sets: bool = False
    records: int = 0
    shared_searches: bool = False
    extra: tuple[tuple[str, int], ...] = ()

    @property
    def macros(self) -> dict[str, int]:
        return {
            f"LAYOUT_{self.name.upper()}": True,
            "TEAM": self.team,
            "BLOCK": self.block,
            "SPREAD_SETS": self.spread_sets,
            "RECORDS": self.records,
            "SHARED_SEARCHES": self.shared_searches,
            **dict(self.extra),
        }


TINY = Layout("tiny", team=1, block=128)
REGISTERS = Layout("registers")
ROWS = Layout("rows", spread_sets=True)


def thread_layout(nodes: int) -> Layout:
    return Layout("thread", team=1, block=128 if nodes <= 16 else 64 if nodes <= 48 else 32)


def team_for(items: int) -> int:
    """The smallest team with a lane for each item, or else a whole warp."""
    return min(32, 1 << (items - 1).bit_length())


def list_records(space: Space) -> int:
    """The most records that any graph's lists need; see kernels/neighbour_lists.cuh.

    A node of degree d needs ceil((d - 4) / 3) spare ones, which is at most (d - 1) / 3.
    """
    by_degree = space.nodes * max(0, (space.max_degree - 2) // 3)
    by_arcs = (2 * space.max_arcs - space.nodes * space.connected) // 3 + 2
    return space.nodes + min(by_degree, by_arcs)


def lists_layout(space: Space, cycle: tuple[Move, ...], team: int) -> Layout | None:
    """None if the lists do not fit."""
    if cycle[0] in (Move.TOGGLE, Move.REGRAFT):  # the paper's moves are written for whole warps
        team = 32
    records, teams = list_records(space), 32 // team
    # A record, its place in the queue and two marks; a spare one also stands in a free list.
    list_bytes = 10.25 * records + 2 * (records - space.nodes) + 40
    # The members that lead to it, a count of one byte or two, and a bit for the core.
    table_bytes = (5.125 + (space.max_degree >= 128)) * records + 16
    if teams * list_bytes > SHARED_BYTES:
        return None
    shares = stretch_of(cycle) > 1 and teams * (list_bytes + table_bytes) <= SHARED_BYTES
    return Layout("lists", team, spread_sets=True, records=records, shared_searches=shares)


def layout_for(space: Space, cycle: tuple[Move, ...], chains_each: int) -> Layout:
    """The fastest layout when each multiprocessor has this many chains to run.

    Narrow teams do the least work in all, but need many chains to keep a multiprocessor busy.
    """
    nodes = space.nodes
    if nodes <= 64:
        return thread_layout(nodes) if nodes <= 8 or chains_each > 80 else REGISTERS
    if space.max_arcs <= 8 * nodes:
        team = team_for(max(4, words_per_row(nodes), 256 // chains_each))
        if lists := lists_layout(space, cycle, team):
            return lists
    return REGISTERS if nodes <= 192 else ROWS


def analysis_layout(nodes: int) -> Layout:
    return Layout("thread", team=1, block=128) if nodes <= 128 else ROWS


def table_ends_layout(nodes: int) -> Layout:
    """With a few tables to a lane, few lanes go without in the last round."""
    return Layout("rows", team_for(-(-nodes // 4)), block=256)


@dataclass(frozen=True)
class ExactLayout:
    """kernels/exact.cu has the details."""

    team: int
    graphs: int
    """How many a warp draws."""
    staged: bool

    @property
    def macros(self) -> dict[str, int]:
        team = {"TEAM": self.team, "BLOCK": 32, "SPREAD_SETS": self.team > 1}
        return team | {"GRAPHS": self.graphs, "STAGED": self.staged}


def exact_layout(nodes: int) -> ExactLayout:
    """A warp takes about 6 kB of shared memory, so that a multiprocessor can hold many."""
    if nodes <= 32:
        # The smallest graphs are often drawn again, and more to a warp evens that out.
        return ExactLayout(1, 32 * max(1, 32 // nodes), staged=True)
    return ExactLayout(32, max(1, min(32, 2048 // nodes)), staged=nodes <= 256)


def relabelled_at_once(nodes: int) -> int:
    """The most graphs whose labels one warp holds."""
    return max(1, min(32, 4096 // nodes))
