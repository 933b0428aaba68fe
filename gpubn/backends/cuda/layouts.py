"""How work is laid out on the GPU: which threads share a graph, and where they keep it.

No choice here changes a result. The thresholds are where one layout overtakes another on an H100.
"""

import math
from dataclasses import dataclass

from gpubn.graphs.moves import Move, stretch_of
from gpubn.graphs.space import Space
from gpubn.graphs.walks import NodeLimits
from gpubn.support.bits import words_per_set

_BLOCK_BYTES = 47 * 1024
"""A block's graphs may take this much of the 48 KiB of shared memory that every GPU allows it."""

_WARP_BYTES = 16 * 1024
"""If each warp took more, a multiprocessor would hold too few to hide their waits."""


@dataclass(frozen=True)
class Teams:
    """Threads work on graphs in teams; kernels/common/team.cuh has the details."""

    team: int
    """This many threads share one graph."""
    block: int = 32
    spread_sets: bool = False
    """If this is true, each thread holds only a slice of a set (kernels/common/node_set.cuh)."""

    @property
    def macros(self) -> dict[str, int]:
        return {"TEAM": self.team, "BLOCK": self.block, "SPREAD_SETS": self.spread_sets}


WARPS = Teams(32, spread_sets=True)


def _team_for(lanes: int) -> int:
    """Return the smallest team with that many lanes, or else a whole warp."""
    return min(32, 1 << (lanes - 1).bit_length())


@dataclass(frozen=True)
class Layout:
    """This says how a chain is held; kernels/chain/layout_<name>.cuh has the details.

    The last three fields are for the layout `lists` alone.
    """

    name: str
    teams: Teams
    slots: int = 0
    records: int = 0
    shared_searches: bool = False

    @property
    def macros(self) -> dict[str, int]:
        return self.teams.macros | {
            f"LAYOUT_{self.name.upper()}": True,
            "SLOTS": self.slots,
            "RECORDS": self.records,
            "SHARED_SEARCHES": self.shared_searches,
        }


REGISTERS = Layout("registers", Teams(32))
ROWS = Layout("rows", WARPS)
SHARED_ROWS = Layout("rows", Teams(4, spread_sets=True))
"""This layout serves up to 128 nodes."""


def thread_layout(nodes: int) -> Layout:
    return Layout("thread", Teams(1, block=128 if nodes <= 16 else 64 if nodes <= 32 else 32))


def list_records(space: Space, slots: int) -> int:
    """Return the most records that any graph's lists need; see kernels/chain/neighbour_lists.cuh.

    A node of degree d > 1 needs (d - 2) // (slots - 1) spare ones. Summed over a connected graph,
    d - 1 comes to 2 * arcs - nodes; two more records cover a graph that is split in mid-move.
    """
    by_degree = space.nodes * max(0, (space.max_degree - 2) // (slots - 1))
    by_arcs = (2 * space.max_arcs - space.nodes * space.connected) // (slots - 1) + 2
    return space.nodes + min(by_degree, by_arcs)


def lists_layout(space: Space, cycle: tuple[Move, ...], narrowest: int) -> Layout | None:
    """Lay out neighbour lists for a team of at least `narrowest`. Return None if too large."""
    slots = 4 if space.max_degree <= 4 or space.max_arcs < 1.6 * space.nodes else 8
    records = list_records(space, slots)
    # Count a record, its entry in the queue and two marks. A spare one is also in a free list.
    size = (2 * slots + 2.25) * records + 2 * (records - space.nodes) + 64
    # Add the members that lead to it, and a count of one byte or two.
    with_tables = size + (5 + (space.max_degree >= 128)) * records + 16
    shares = stretch_of(cycle) > 1 and with_tables <= _BLOCK_BYTES
    size = with_tables if shares else size
    if size > _BLOCK_BYTES:
        return None
    lanes = max(narrowest, slots, words_per_set(space.nodes))
    # A lane for each slot lets a shared search do without atomics, which is worth a fuller warp.
    if not (shares and lanes == slots and records == space.nodes):
        lanes = max(lanes, math.ceil(32 * size / _WARP_BYTES), 0 if shares else 16)
    teams = Teams(32 if _is_papers(cycle) else _team_for(lanes), spread_sets=True)
    return Layout("lists", teams, slots, records, shares)


def layout_for(space: Space, cycle: tuple[Move, ...], chains_each: int) -> Layout:
    """Choose the fastest layout when each multiprocessor has this many chains to run.

    Narrow teams do the least work in all, but need many chains to keep a multiprocessor busy.
    """
    nodes = space.nodes
    if space.has_global_limit:  # its test takes a lane for each node
        return REGISTERS
    if nodes <= 64:
        return thread_layout(nodes) if chains_each > 96 else REGISTERS
    lists = lists_layout(space, cycle, 192 // chains_each) if space.max_arcs <= 8 * nodes else None
    never_overflow = lists is not None and lists.records == nodes
    if nodes <= 128:
        if lists and never_overflow and lists.shared_searches and chains_each > 64:
            return lists
        busy = chains_each > (24 if space.degree_binds and space.max_degree <= 16 else 64)
        return SHARED_ROWS if busy and not _is_papers(cycle) else REGISTERS
    # Searches through long lists are slower than through sets, unless they are shared.
    if lists and (never_overflow or (nodes > 192 and (lists.shared_searches or lists.slots == 4))):
        return lists
    return REGISTERS if nodes <= 256 else ROWS


def _is_papers(cycle: tuple[Move, ...]) -> bool:
    """Say whether these are the paper's moves, which need single threads or whole warps."""
    return cycle[0] in (Move.TOGGLE, Move.REGRAFT)


def analysis_teams(nodes: int) -> Teams:
    return Teams(1, block=128) if nodes <= 128 else WARPS


def statistics_teams(nodes: int) -> Teams:
    """Give a lane about a dozen words of a graph, until a whole warp's registers cannot hold it."""
    if nodes > 320:
        return WARPS
    return Teams(_team_for(-(-nodes * words_per_set(nodes) // 12)), block=128)


def table_ends_teams(nodes: int) -> Teams:
    """Give a lane a few tables, so that few lanes go without in the last round."""
    return Teams(_team_for(-(-nodes // 4)), block=256)


@dataclass(frozen=True)
class ExactLayout:
    """This says how layers and trees are drawn; kernels/exact/exact.cu has the details."""

    teams: Teams
    graphs: int
    """A warp draws this many graphs."""
    staged: bool

    @property
    def macros(self) -> dict[str, int]:
        return self.teams.macros | {"GRAPHS": self.graphs, "STAGED": self.staged}


def exact_layout(nodes: int) -> ExactLayout:
    """Give a warp 5 to 15 kB of shared memory, so that a multiprocessor can hold many."""
    if nodes <= 32:
        # The smallest graphs are often drawn again, and more to a warp evens that out.
        return ExactLayout(Teams(1), 32 * max(1, 32 // nodes), staged=True)
    return ExactLayout(WARPS, max(1, min(32, 2048 // nodes)), staged=nodes <= 256)


@dataclass(frozen=True)
class WalkLayout:
    """This says how walks are drawn; kernels/exact/walks.cu has the details."""

    lane_words: int
    """A lane needs this many words for its list of ends, and a number for each node."""

    @property
    def in_shared(self) -> bool:
        return 128 * self.lane_words <= _WARP_BYTES

    def graphs_each(self, graphs_per_multiprocessor: int) -> int:
        """Say how many graphs a warp draws. More waste fewer attempts on the last ones."""
        # In global memory, the lists of a warp should take little more room than its graphs do.
        return max(1 if self.in_shared else 8, min(256, -(-graphs_per_multiprocessor // 32)))

    @property
    def macros(self) -> dict[str, int]:
        return {"LANE_WORDS": self.lane_words, "IN_SHARED": self.in_shared}


def walk_layout(limits: NodeLimits, nodes: int) -> WalkLayout:
    numbers = limits.most_ends(nodes) + limits.children + nodes
    return WalkLayout(-(-numbers // (4 if nodes <= 128 else 2)) | 1)


def relabelled_at_once(nodes: int) -> int:
    """Return the most graphs whose labels one warp holds."""
    return max(1, min(32, 4096 // nodes))
