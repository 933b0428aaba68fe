"""Launch code for bucket elimination; kernels/analysis/buckets.cu says how the work is shared."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpubn.backends.cuda import sources
from gpubn.backends.cuda.gpu import Gpu, Kernel
from gpubn.backends.inference_loops import SCORE_UNIT, Arithmetic, CaseIndex, Evidence
from gpubn.support.arrays import Array, running_totals, slices
from gpubn.tables.layout import NetworkArrays

_BLOCK = 128
_KINDS = 4
"""A bucket has a message, weights and two sums; see kernels/analysis/bucket_tree.cuh."""

# These keep a launch well under a second.
THREADS_AT_ONCE = 2**26
_CELLS_AT_ONCE = 2**30


def buckets_source(axes: int, arithmetic: Arithmetic) -> str:
    """Return a text that serves every number of nodes."""
    return sources.source(
        "analysis/buckets.cu",
        NODES=1,
        AXES=axes,
        ARITHMETIC=arithmetic,
        SCORE_UNIT=SCORE_UNIT,
    )


def _record_words(axes: int) -> tuple[int, int]:
    """Return the sizes of a `Bucket` and of a `Factor` in kernels/analysis/bucket_tree.cuh."""
    return 4 + 3 * axes // 4, 4 + axes


class Trees(NamedTuple):
    """Some bucket trees are built from these. Each array has an item for each tree."""

    owners: Array
    """This int64 has the place of a network with the tree's graph."""
    steps: Array
    """This uint16 (trees, nodes) has the step at which each node goes."""
    step_states: Array
    """This uint8 (trees, nodes) has each node's number of states, or 0 if it is cut out."""
    solved: Array | None
    """This uint8 (trees, nodes) flags the tables to multiply, if the cases are cut."""

    def part(self, index: slice | Array) -> "Trees":
        return Trees(*(None if array is None else array[index] for array in self))


class CudaBuckets:
    """This solves a group of cases, of which each tree serves the same number."""

    def __init__(
        self,
        gpu: Gpu,
        networks: NetworkArrays,
        trees: Trees,
        axes: int,
        evidence: Evidence,
        cases: CaseIndex,
    ) -> None:
        self.cases, self._gpu, self._axes, self._steps = cases, gpu, axes, trees.steps
        self._arithmetic = Arithmetic.PLAIN
        xp, (count, nodes), cut = gpu.xp, trees.steps.shape, trees.solved is not None
        listed = xp.arange(cases.start, cases.stop) if isinstance(cases, slice) else cases
        self._count, self._nodes, self._width = len(listed), nodes, len(listed) // count
        self._cells = xp.ascontiguousarray(evidence.pick(evidence.cells, cases).swapaxes(0, 1))
        self._offsets = networks.tables.offsets[listed // evidence.rows]
        self._inputs = networks.tables.probabilities, self._offsets, self._cells
        self._weighting = (*self._kept(evidence, cut), *self._soft(evidence))

        bucket_words, factor_words = _record_words(axes)
        buckets = xp.empty(count * nodes * bucket_words, np.uint32)
        factors = xp.empty(2 * count * nodes * factor_words, np.uint32)
        sizes = xp.empty(_KINDS * count * nodes, np.uint32)
        graphs = trees.step_states, trees.owners, networks.parent_sets, cut, nodes, count
        solved = trees.solved if cut else trees.step_states
        self._kernel("fill_buckets")(
            count, buckets, factors, sizes, trees.steps, solved, *graphs, block=32
        )
        tables = self._cells, networks.states, networks.table_ends
        self._kernel("find_strides")(2 * count * nodes, factors, buckets, *tables, *graphs)
        starts = running_totals(xp, sizes)
        self._trees = buckets, factors, starts, nodes, count, self._width
        self._step_starts: list[int] = starts[::count].get().tolist()
        self._values = xp.empty(max(1, self._step_starts[-1] * self._width), np.float64)

    def _kept(self, evidence: Evidence, cut: bool) -> tuple[Array, int]:
        """Return the flags of the kept tables, node by node, and how many each node has."""
        xp, kept = self._gpu.xp, evidence.kept
        if cut:  # its tree holds no others
            return xp.ones(self._nodes, np.uint8), 1
        kept = kept[0] if kept.shape[:2] == (1, 1) else evidence.pick(kept, self.cases)
        return xp.ascontiguousarray(kept.swapaxes(0, 1)).view(np.uint8), len(kept)

    def _soft(self, evidence: Evidence) -> tuple[Array, Array, int]:
        """Return where each node's soft evidence is, the weights, and how many each case has."""
        xp, weights, slots = self._gpu.xp, evidence.log_weights, np.full(self._nodes, -1)
        if evidence.soft_nodes:
            slots[list(evidence.soft_nodes)] = np.arange(weights.shape[2]) * weights.shape[3]
            weights = xp.ascontiguousarray(evidence.pick(weights, self.cases))
        return xp.asarray(slots), weights, weights.size // len(weights)

    def _kernel(self, name: str) -> Kernel:
        return self._gpu.kernel(buckets_source(self._axes, self._arithmetic), name)

    def _launches(self) -> Iterator[tuple[int, int, int]]:
        """Yield a step, the first entry of a message, and threads, in the order of elimination."""
        for step, (start, end) in enumerate(pairwise(self._step_starts[: self._nodes + 1])):
            for part in slices(end - start, self._width, THREADS_AT_ONCE):
                yield step, start + part.start, (part.stop - part.start) * self._width

    def eliminate(self, arithmetic: Arithmetic, only: Array | None = None) -> Array:
        xp, self._arithmetic = self._gpu.xp, arithmetic
        logs = xp.zeros(self._count, np.float64)  # as it stays for a case with no free node
        flags = (~xp.zeros(self._count, bool) if only is None else only).view(np.uint8)
        arguments = self._values, logs, flags, *self._inputs, *self._weighting, *self._trees
        kernel = self._kernel("eliminate_step")
        for step, first, threads in self._launches():
            kernel(threads, *arguments, step, first, threads, block=_BLOCK)
        return logs

    def marginals(self, out: Array, nodes: Sequence[int] | None) -> None:
        (cases, columns, most_states), kernel = out.shape, self._kernel("spread_step")
        self._values[self._step_starts[2 * self._nodes] * self._width :] = 0  # the sums
        for step, first, threads in reversed(list(self._launches())):
            kernel(threads, self._values, *self._trees, step, first, threads, block=_BLOCK)
        asked = self._gpu.xp.asarray(np.array(range(columns) if nodes is None else nodes, np.int64))
        solved = self._steps, self._cells, self._values, *self._trees
        self._kernel("normalise")(cases * columns, out, asked, columns, most_states, *solved)

    def best(self, out: Array) -> None:
        self._trace_back(out, False, 0, self._offsets, range(1))

    def draw(self, out: Array, key: int, serials: Array, draws: range) -> None:
        self._trace_back(out, True, key, serials, draws)

    def _trace_back(self, out: Array, random: bool, key: int, serials: Array, draws: range) -> None:
        arguments = out, self._cells, self._values, *self._trees
        numbers = random, key, serials, draws.start, len(draws)
        for part in slices(self._count * len(draws), self._nodes, _CELLS_AT_ONCE):
            threads = part.stop - part.start
            self._kernel("trace_back")(threads, *arguments, *numbers, part.start, threads)
