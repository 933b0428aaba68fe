"""Launch code for state counts, tables, and the strengths of their arcs."""

from functools import partial

import numpy as np

from gpubn.backends.base import TOO_MANY_ENTRIES
from gpubn.backends.cuda import layouts
from gpubn.backends.cuda.gpu import Gpu, KernelSerials
from gpubn.backends.cuda.sources import source
from gpubn.support.arrays import Array, Serials
from gpubn.tables.layout import STRENGTH_GRID, ListedTables
from gpubn.tables.prior import TablePrior

_ENTRIES_PER_WARP = (256, 16384)
"""A warp draws from so few to so many entries. More amortise its search; fewer fill the GPU."""

_HUGE_WORK = 2**22
"""A table with more differences to sum than this is shared among `_SHARES` warps."""
_SHARES = 256


def table_ends_source(nodes: int) -> str:
    teams = layouts.table_ends_teams(nodes)
    return source("tables/table_ends.cu", NODES=nodes, TOO_MANY=TOO_MANY_ENTRIES, **teams.macros)


def tables_source(prior: TablePrior, nodes: int, serials_listed: bool = False) -> str:
    return source(
        "tables/tables.cu",
        NODES=nodes,
        SERIALS_LISTED=serials_listed,
        MAX_STATES=prior.most_states,
        ALPHA_SIGN=(prior.alpha > 1) - (prior.alpha < 1),
        ALPHA_IS_SMALL=prior.alpha < 0.25,
        BY_CUTS=prior.by_cuts,
        HAS_ZEROS=bool(prior.zeros),
        ROWS_PER_DRAW=prior.rows_per_draw,
        **layouts.WARPS.macros,
    )


def strengths_source(nodes: int, every_arc: bool) -> str:
    return source(
        "tables/strengths.cu",
        NODES=nodes,
        EVERY_ARC=every_arc,
        STRENGTH_GRID=STRENGTH_GRID,
        HUGE_WORK=_HUGE_WORK,
        SHARES=_SHARES,
        **layouts.Teams(32, block=128).macros,
    )


class CudaTables:
    """This is the part of `CudaBackend` that draws tables."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self.xp = gpu, gpu.xp

    def draw_states(self, prior: TablePrior, key: int, serials: Serials, nodes: int) -> Array:
        count, choices = len(serials), prior.most_states - prior.fewest_states + 1
        states = self.xp.empty((count, nodes), np.uint8)
        listed, first, listing = KernelSerials.of(self.xp, serials)
        text = source("tables/states.cu", NODES=nodes, SERIALS_LISTED=listed)
        if choices == 1:
            fill = self._gpu.kernel(text, "fill_states")
            fill(-(-states.size // 16), states, states.size, prior.fewest_states)
        else:
            self._gpu.kernel(text, "draw_states")(
                count * -(-nodes // 4),
                *(states, key, first, listing, count, prior.fewest_states, choices),
            )
        return states

    def table_ends(self, parent_sets: Array, states: Array) -> Array:
        count, nodes = states.shape
        ends, teams = self.xp.empty((count, nodes), np.uint32), layouts.table_ends_teams(nodes)
        self._gpu.kernel(table_ends_source(nodes), "find_table_ends")(
            count * teams.team, ends, parent_sets, states, count, block=teams.block
        )
        return ends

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
        probabilities = self.xp.empty(entries, np.float32)
        fewest, most = _ENTRIES_PER_WARP
        share = min(max(fewest, entries // (256 * self._gpu.multiprocessors)), most)
        listed, first, listing = KernelSerials.of(self.xp, serials)
        self._gpu.kernel(tables_source(prior, states.shape[1], listed), "draw_tables")(
            32 * -(-entries // share),
            *(probabilities, states, ends, offsets, len(states), share, key, first, listing),
            *(1 / prior.alpha, *prior.gamma_constants, prior.floor, prior.zeros_below),
            block=32,
        )
        return probabilities

    def arc_strengths(self, tables: ListedTables, out: Array) -> None:
        self._measure(tables, out, every_arc=True)

    def weakest_arcs(self, tables: ListedTables) -> Array:
        weakest = self.xp.empty(len(tables.owners), np.float32)
        self._measure(tables, weakest, every_arc=False)
        return weakest

    def _measure(self, tables: ListedTables, out: Array, every_arc: bool) -> None:
        nodes, count = tables.states.shape[1], len(tables.owners)
        kernel = partial(self._gpu.kernel, strengths_source(nodes, every_arc))
        # A short list may be of large tables, so it is spread thinly, to fill the GPU.
        per_warp = min(32, 1 + count // (64 * self._gpu.multiprocessors))
        # Only a table of over 256 entries is ever huge.
        huge = self.xp.zeros(1 + min(count, len(tables.probabilities) // 256), np.uint64)
        warps = -(-count // per_warp)
        kernel("measure_arcs")(32 * warps, out, *tables, huge, count, per_warp, block=128)
        if found := int(huge[0]):
            gaps = self.xp.zeros((found, nodes), np.uint64)
            kernel("share_huge")(32 * _SHARES * found, gaps, *tables, huge, block=128)
            kernel("finish_huge")(found, out, *tables[:3], gaps, huge)
