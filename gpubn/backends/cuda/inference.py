"""Launch code for exact inference; kernels/analysis/buckets.cu says how the work is shared out."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gpubn.backends.base import Arithmetic, Evidence, Question
from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu, Kernel
from gpubn.backends.numpy.analysis import orders
from gpubn.backends.numpy.analysis.buckets import SCORE_UNIT
from gpubn.support.arrays import Array, end_within, running_totals, slices
from gpubn.tables.layout import NetworkArrays

_BLOCK = 128
_KINDS = 4
"""A bucket's arrays: a message, weights and two sums; see kernels/analysis/bucket_tree.cuh."""

# These keep a launch well under a second.
_THREADS_AT_ONCE = 2**26
_CELLS_AT_ONCE = 2**30
_WORDS_AT_ONCE = 2**26


def orders_source(nodes: int) -> str:
    return sources.source(
        "analysis/orders.cu",
        NODES=nodes,
        MOST_ENTRIES=orders.MOST_ENTRIES,
        CHEAP_ENTRIES=orders.CHEAP_ENTRIES,
        MOST_SCORED=orders.MOST_SCORED,
        **layouts.analysis_teams(nodes).macros,
    )


def buckets_source(axes: int, arithmetic: Arithmetic) -> str:
    """One text serves every number of nodes."""
    return sources.source(
        "analysis/buckets.cu",
        NODES=1,
        AXES=axes,
        ARITHMETIC=arithmetic,
        SCORE_UNIT=SCORE_UNIT,
    )


def _record_words(axes: int) -> tuple[int, int]:
    """The sizes of a `Bucket` and of a `Factor` in kernels/analysis/bucket_tree.cuh."""
    return 4 + 3 * axes // 4, 4 + axes


class CudaBucketTrees:
    def __init__(self, gpu: Gpu, networks: NetworkArrays) -> None:
        self._gpu, self._networks = gpu, networks
        xp, parent_sets, states = gpu.xp, networks.parent_sets, networks.states
        count, nodes = states.shape
        self._shared = _all_alike(parent_sets) and _all_alike(states)
        graphs = 1 if self._shared else count
        self._steps = xp.empty((graphs, nodes), np.uint16)
        self._entries = xp.empty(graphs, np.int64)
        choose = gpu.kernel(orders_source(nodes), "choose_orders")
        teams = layouts.analysis_teams(nodes)
        words = parent_sets.size // count
        for part in slices(graphs, words, min(_WORDS_AT_ONCE, gpu.free_bytes() // 16)):
            some = part.stop - part.start
            scratch = xp.empty(1 if teams.team == 1 else some * words, np.uint32)
            choose(
                some * teams.team,
                *(self._steps[part], self._entries[part], scratch),
                *(parent_sets[part], states[part], some),
                block=teams.block,
            )
        self._most_entries = int(self._entries.max())

    def first_too_wide(self, most_entries: int) -> int | None:
        if self._most_entries <= most_entries:
            return None
        return int(np.argmax((self._entries > most_entries).get()))

    def groups(
        self, evidence: Evidence, question: Question, most_entries: int
    ) -> Iterator["CudaBuckets"]:
        xp, (count, nodes), rows = self._gpu.xp, self._networks.states.shape, evidence.rows
        # Each axis at least doubles a bucket, so the smaller kernels serve most batches.
        axes = 16 if self._most_entries < 2**18 else 32
        # In entries: a case also has its evidence, and a graph has its tree.
        case_entries, tree_entries = self._entries + nodes, nodes * (4 + axes)
        most_cases = _THREADS_AT_ONCE // nodes

        def group(graphs: slice, cases: range) -> CudaBuckets:
            steps = self._steps[graphs]
            return CudaBuckets(self._gpu, self._networks, graphs, steps, axes, evidence, cases)

        def cut_up(graph: int, cases: range) -> Iterator[CudaBuckets]:
            at_once = min(most_entries // int(case_entries[graph]), most_cases)
            for part in slices(len(cases), 1, at_once):
                yield group(slice(graph, graph + 1), cases[part])

        if self._shared:
            yield from cut_up(0, range(count * rows))
            return
        # The bounds change no cut, and keep the totals within 64 bits.
        costs = xp.minimum(case_entries * min(rows, most_cases + 1) + tree_entries, most_entries)
        totals, first = running_totals(xp, costs), 0
        while first < count:
            end = min(end_within(xp, totals, first, most_entries), first + most_cases // rows)
            if end > first + 1:
                yield group(slice(first, end), range(first * rows, end * rows))
            else:
                yield from cut_up(first, range(first * rows, (first + 1) * rows))
            first = max(end, first + 1)


def _all_alike(array: Array) -> bool:
    """The last item is tried first, as it settles most batches."""
    count = len(array)
    parts = [slice(count - 1, count), *slices(count, array.size // count, _WORDS_AT_ONCE)]
    differences = ((array[part] != array[:1]).view(np.uint8) for part in parts)
    return count == 1 or not any(int(flags.max()) for flags in differences)


class CudaBuckets:
    """Some cases: all the rows of several networks, or any run of cases that share one graph."""

    def __init__(
        self,
        gpu: Gpu,
        networks: NetworkArrays,
        graphs: slice,
        steps: Array,
        axes: int,
        evidence: Evidence,
        cases: range,
    ) -> None:
        self.cases, self._gpu, self._axes, self._rows = cases, gpu, axes, evidence.rows
        self._arithmetic = Arithmetic.PLAIN
        xp, (count, nodes) = gpu.xp, steps.shape
        self._nodes, self._width = nodes, len(cases) // count
        bucket_words, factor_words = _record_words(axes)
        buckets = xp.empty(count * nodes * bucket_words, np.uint32)
        factors = xp.empty(2 * count * nodes * factor_words, np.uint32)
        sizes = xp.empty(_KINDS * count * nodes, np.uint32)
        structure = networks.parent_sets[graphs], networks.states[graphs]
        intervened = xp.asarray(evidence.intervened.astype(np.uint8))
        self._kernel("fill_buckets")(
            count, buckets, factors, sizes, steps, *structure, intervened, nodes, count, block=32
        )
        self._kernel("find_strides")(
            2 * count * nodes,
            factors,
            buckets,
            *structure,
            networks.table_ends[graphs],
            nodes,
            count,
        )
        starts = running_totals(xp, sizes)
        self._trees = buckets, factors, starts, nodes, count, self._width
        self._step_starts: list[int] = starts[::count].get().tolist()

        self._values = xp.empty(self._step_starts[-1] * self._width, np.float64)
        self._cells, self._probabilities = evidence.of(cases), networks.tables.probabilities
        self._offsets = networks.tables.offsets[xp.arange(cases.start, cases.stop) // self._rows]

    def _kernel(self, name: str) -> Kernel:
        return self._gpu.kernel(buckets_source(self._axes, self._arithmetic), name)

    def _launches(self) -> Iterator[tuple[int, int, int]]:
        """In the order of elimination: a step, the first entry of a message, and threads."""
        for step, (start, end) in enumerate(pairwise(self._step_starts[: self._nodes + 1])):
            for part in slices(end - start, self._width, _THREADS_AT_ONCE):
                yield step, start + part.start, (part.stop - part.start) * self._width

    def eliminate(self, arithmetic: Arithmetic, only: Array | None = None) -> Array:
        xp, self._arithmetic = self._gpu.xp, arithmetic
        logs, kernel = xp.empty(len(self.cases), np.float64), self._kernel("eliminate_step")
        flags = (~xp.zeros(len(self.cases), bool) if only is None else only).view(np.uint8)
        given = self._values, logs, self._cells, flags, self._probabilities, self._offsets
        for step, first, threads in self._launches():
            kernel(threads, *given, *self._trees, step, first, threads, block=_BLOCK)
        return logs

    def marginals(self, out: Array) -> None:
        (cases, nodes, most_states), kernel = out.shape, self._kernel("spread_step")
        self._values[self._step_starts[2 * nodes] * self._width :] = 0  # the sums
        for step, first, threads in reversed(list(self._launches())):
            kernel(threads, self._values, *self._trees, step, first, threads, block=_BLOCK)
        self._kernel("normalise")(cases * nodes, out, most_states, self._values, *self._trees)

    def best(self, out: Array) -> None:
        self._trace_back(out, False, 0, self._offsets, range(1))

    def draw(self, out: Array, key: int, serials: Array, draws: range) -> None:
        self._trace_back(out, True, key, serials, draws)

    def _trace_back(self, out: Array, random: bool, key: int, serials: Array, draws: range) -> None:
        numbers = key, serials, draws.start, len(draws)
        for part in slices(len(self.cases) * len(draws), self._nodes, _CELLS_AT_ONCE):
            threads = part.stop - part.start
            self._kernel("trace_back")(
                threads, out, self._values, *self._trees, random, *numbers, part.start, threads
            )
