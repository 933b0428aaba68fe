"""Launch code for work on finished graphs."""

import math
from functools import partial

import numpy as np

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.data import CudaData
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.graph_teams import per_graph, sort_nodes
from gpubn.backends.cuda.solver import CudaSolver
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.support.arrays import Array, slices
from gpubn.tables.layout import NetworkArrays

# Even if every graph is as hard as can be, these limits keep a launch to a fraction of a second
# on a small card, whose display would end a launch of two seconds.
_SETS_IN_TURN = 2**19
"""One team reads at most this many sets, each after the last."""
_WORDS_IN_ALL = 2**33


def _matrix_layout(nodes: int) -> dict[str, int]:
    cells = math.gcd(nodes, 4)  # as many as keep a thread's stores aligned
    threads = nodes // cells
    # A long row has whole warps to itself. Memory is written 32 bytes at a time, and two warps that
    # shared a row would both pay for the bytes where they meet.
    return {"CELLS": cells, "THREADS_A_ROW": threads if threads <= 16 else 32 * -(-threads // 32)}


def matrices_source(nodes: int) -> str:
    return sources.source("analysis/matrices.cu", NODES=nodes, **_matrix_layout(nodes))


def statistics_source(nodes: int) -> str:
    teams = layouts.statistics_teams(nodes)
    layout = "rows" if teams.spread_sets else "registers"
    return sources.source(f"analysis/statistics_{layout}.cu", NODES=nodes, **teams.macros)


def latents_source(nodes: int) -> str:
    teams = layouts.analysis_teams(nodes)
    return sources.source("analysis/latents.cu", NODES=nodes, **teams.macros)


class CudaTally:
    def __init__(self, gpu: Gpu, most_graphs: int) -> None:
        self._gpu = gpu
        self._slots = gpu.xp.zeros((most_graphs * 3 // 2 + 64, 2), np.uint64)

    def add(self, parent_sets: Array) -> None:
        count, nodes, _ = parent_sets.shape
        tally = self._gpu.kernel(sources.source("analysis/tally.cu", NODES=nodes), "tally")
        tally(count, self._slots, len(self._slots), parent_sets, count)

    def entries(self) -> tuple[Array, Array]:
        return self._slots[:, 0], self._slots.view(np.int64)[:, 1]


class CudaAnalysis(CudaData):
    cells_to_plan = 2**28

    def acyclic(self, parent_sets: Array) -> Array:
        return sort_nodes(self._gpu, parent_sets)[1]

    def heights(self, parent_sets: Array) -> Array:
        found = self._xp.empty(parent_sets.shape[:2], np.int64)
        orders, _ = sort_nodes(self._gpu, parent_sets)
        per_graph(self._gpu, "find_heights", parent_sets, found, parent_sets, orders)
        return found

    def count_arcs(self, parent_sets: Array) -> Array:
        count, nodes, _ = parent_sets.shape
        counts = self._xp.empty(count, np.int64)
        kernel = self._gpu.kernel(sources.arc_lists_source(nodes), "count_arcs")
        kernel(32 * count, counts, parent_sets, block=32)
        return counts

    def matrices(self, parent_sets: Array, both_ways: Array | None) -> Array:
        count, nodes, words = parent_sets.shape
        found = self._xp.empty((count, nodes, nodes), np.uint8)
        write = self._gpu.kernel(matrices_source(nodes), "write_matrices")
        turned = parent_sets if both_ways is None else both_ways
        threads = count * words * _matrix_layout(nodes)["THREADS_A_ROW"]
        write(threads, found, parent_sets, turned, both_ways is not None, count)
        return found.view(np.bool_)

    def statistics(self, parent_sets: Array, with_width: bool) -> Array:
        count, nodes, _ = parent_sets.shape
        teams = layouts.statistics_teams(nodes)
        if teams.spread_sets:
            return self._statistics_by_rows(parent_sets, with_width)
        found = self._xp.empty((len(RAW_STATISTICS), count), np.int64)
        measure = self._gpu.kernel(statistics_source(nodes), "measure")
        measure(count * teams.team, found, parent_sets, count, with_width, block=teams.block)
        return found

    def _statistics_by_rows(self, parent_sets: Array, with_width: bool) -> Array:
        xp, (count, nodes, words) = self._xp, parent_sets.shape
        kernel = partial(self._gpu.kernel, statistics_source(nodes))
        found = xp.zeros((len(RAW_STATISTICS), count), np.int64)
        planes = xp.zeros(2 * parent_sets.size, np.uint32)
        sharing = {
            "find_children": (planes, parent_sets),
            "measure_families": (found, planes, parent_sets, count),
        }
        for name, arguments in sharing.items():
            for part in slices(count * words, 32 * nodes * words, _WORDS_IN_ALL):
                kernel(name)(32 * (part.stop - part.start), *arguments, part.start, block=32)

        turns, saved = (2 + with_width) * nodes, xp.empty((count, nodes), np.uint16)
        inputs = found, planes, saved, parent_sets, sort_nodes(self._gpu, parent_sets)[0], count
        for part in slices(turns, nodes, min(_SETS_IN_TURN, _WORDS_IN_ALL // (count * words))):
            kernel("measure_in_order")(32 * count, *inputs, part.start, part.stop, turns, block=32)
        return found

    def fingerprints(self, parent_sets: Array) -> Array:
        count, nodes, _ = parent_sets.shape
        found = self._xp.empty(count, np.int64)
        source = sources.source("analysis/tally.cu", NODES=nodes)
        self._gpu.kernel(source, "find_fingerprints")(count, found, parent_sets, count)
        return found

    def d_separated(self, parent_sets: Array, queries: Array) -> Array:
        count, _, words = parent_sets.shape
        separated, stride = self._xp.empty(count, np.uint8), 3 * words * (len(queries) > 1)
        per_graph(self._gpu, "d_separate", parent_sets, separated, parent_sets, queries, stride)
        return separated.view(np.bool_)

    def blankets(self, parent_sets: Array, node: int) -> Array:
        count, _, words = parent_sets.shape
        blankets = self._xp.empty((count, words), np.uint32)
        per_graph(self._gpu, "find_blankets", parent_sets, blankets, parent_sets, node)
        return blankets

    def reversible(self, parent_sets: Array) -> Array:
        found = self._xp.empty(parent_sets.shape, np.uint32)
        orders, _ = sort_nodes(self._gpu, parent_sets)
        per_graph(self._gpu, "find_reversible", parent_sets, found, parent_sets, orders)
        return found

    def mags(self, parent_sets: Array, hidden: Array, observed: int) -> Array:
        xp, (count, nodes, words) = self._xp, parent_sets.shape
        found = xp.zeros((count, observed, observed), np.uint8)
        teams = layouts.analysis_teams(nodes)
        known = xp.empty(4 * parent_sets.size, np.uint32), xp.empty((count, nodes), np.uint16)
        flags = hidden.view(np.uint8), nodes * (len(hidden) > 1)

        def launch(name: str, teams_each: int, sets_each: int, *arguments: Array | int) -> None:
            kernel = self._gpu.kernel(latents_source(nodes), name)
            for part in slices(count * teams_each, sets_each * words, _WORDS_IN_ALL):
                threads = (part.stop - part.start) * teams.team
                kernel(threads, *arguments, part.start, part.stop, block=teams.block)

        if observed:
            orders = sort_nodes(self._gpu, parent_sets)[0]
            for part in slices(nodes, nodes, _SETS_IN_TURN):
                inputs = *known, parent_sets, orders, *flags, part.start, part.stop
                launch("find_links", 1, nodes * (part.stop - part.start), *inputs)
            launch("find_arrows", nodes, 2 * nodes, found, observed, *known, parent_sets)
            launch("find_pairs", nodes * words, 32 * nodes, found, observed, *known, parent_sets)
        return found.view(np.bool_)

    def solver(self, networks: NetworkArrays) -> CudaSolver:
        return CudaSolver(self._gpu, networks)

    def new_tally(self, most_graphs: int) -> CudaTally:
        return CudaTally(self._gpu, most_graphs)
