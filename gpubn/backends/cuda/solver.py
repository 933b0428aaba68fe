"""Launch code that plans exact inference: what each case needs, its order, and its group."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpubn.backends import orders
from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.buckets import THREADS_AT_ONCE, CudaBuckets, Trees
from gpubn.backends.cuda.data import strided
from gpubn.backends.cuda.gpu import Gpu
from gpubn.backends.cuda.graph_teams import sort_nodes
from gpubn.backends.inference_loops import CaseIndex, Evidence, Question
from gpubn.support.arrays import Array, end_within, module_of, running_totals, slices
from gpubn.tables.layout import NetworkArrays

# These keep a launch well under a second.
_WORDS_AT_ONCE = 2**26
_WORDS_WALKED_AT_ONCE = 2**32


def orders_source(nodes: int) -> str:
    return sources.source(
        "analysis/orders.cu",
        NODES=nodes,
        MOST_ENTRIES=orders.MOST_ENTRIES,
        CHEAP_ENTRIES=orders.CHEAP_ENTRIES,
        COSTLY_ENTRIES=orders.COSTLY_ENTRIES,
        MOST_SCORED=orders.MOST_SCORED,
        **layouts.analysis_teams(nodes).macros,
    )


def relevance_source() -> str:
    """Return the one text that serves every number of nodes."""
    return sources.source("analysis/relevance.cu", NODES=1)


class CudaSolver:
    def __init__(self, gpu: Gpu, networks: NetworkArrays) -> None:
        self._gpu, self._networks = gpu, networks
        xp, parent_sets, states = gpu.xp, networks.parent_sets, networks.states
        self._count, self._nodes = states.shape
        self._words = parent_sets.size // self._count
        self._shared = _all_alike(parent_sets) and _all_alike(states)
        graphs = 1 if self._shared else self._count
        self._steps = xp.empty((graphs, self._nodes), np.uint16)
        self._entries, self._cheap = xp.empty(graphs, np.int64), xp.empty(graphs, np.uint8)
        self._launch_teams(
            "choose_orders",
            [self._steps, self._entries, self._cheap, parent_sets[:graphs], states[:graphs]],
        )

    def _launch_teams(self, name: str, own: list[Array], *common: Array | int) -> None:
        """Give a team each item of the `own` arrays, and room for a moral graph."""
        gpu, teams = self._gpu, layouts.analysis_teams(self._nodes)
        kernel = gpu.kernel(orders_source(self._nodes), name)
        for part in slices(len(own[0]), self._words, min(_WORDS_AT_ONCE, gpu.free_bytes() // 16)):
            some = part.stop - part.start
            scratch = gpu.xp.empty(1 if teams.team == 1 else some * self._words, np.uint32)
            items = (array[part] for array in own)
            kernel(some * teams.team, *items, *common, scratch, some, block=teams.block)

    def _launch_walks(self, name: str, walks: int, rows: int, *arguments: Array | int) -> None:
        """Have each of that many threads go over the nodes of its case's network."""
        kernel = self._gpu.kernel(relevance_source(), name)
        graphs = self._networks.parent_sets, self._topological, self._nodes, rows
        for part in slices(walks, self._words + 32 * self._nodes, _WORDS_WALKED_AT_ONCE):
            threads = part.stop - part.start
            kernel(threads, *arguments, *graphs, part.start, threads)

    @cached_property
    def _topological(self) -> Array:
        return sort_nodes(self._gpu, self._networks.parent_sets)[0]

    def cheap(self) -> Array:
        flags = self._gpu.xp.empty(self._count, np.uint8)
        flags[...] = self._cheap
        return flags.view(np.bool_)

    def ancestors(self, nodes: Array, kept: Array) -> Array:
        found, rows = nodes.copy(), nodes.shape[1]
        flags = found.view(np.uint8), *strided(kept.view(np.uint8))
        self._launch_walks("find_ancestors", self._count * rows, rows, *flags)
        return found

    def draw_forward(
        self, drawn: Array, dropped: Array, key: int, serials: Array, draws: range
    ) -> None:
        _, states, tables, ends = self._networks
        self._launch_walks(
            "draw_forward",
            len(drawn) * len(draws),
            dropped.shape[1],
            *(drawn, dropped.view(np.uint8), states, tables.probabilities, tables.offsets, ends),
            *(key, serials, draws.start, len(draws)),
        )

    def plan(self, evidence: Evidence, question: Question, most_entries: int) -> "CudaPlan":
        xp, states, rows = self._gpu.xp, self._networks.states, evidence.rows
        graphs, cases = len(self._steps), self._count * rows
        whole = Trees(xp.arange(graphs), self._steps, states[:graphs], None)
        width = cases // graphs
        if int(self._cheap.min()):
            forests = [_Forest(whole, self._entries, width, None)]
            return CudaPlan(self._gpu, self._networks, evidence, forests, None, most_entries)

        is_cheap = self._cheap.view(np.bool_)
        cut = self._cut(evidence, _cases_of(xp.flatnonzero(~is_cheap), width))
        solved = xp.empty((self._count, rows, self._nodes), bool)
        solved[...] = evidence.kept
        solved.reshape(cases, -1).view(np.uint8)[cut.cases] = cut.trees.solved
        forests = [cut]
        if len(cheap := xp.flatnonzero(is_cheap)):
            own_cases = _cases_of(cheap, width)
            forests.append(_Forest(whole.part(cheap), self._entries[cheap], width, own_cases))
        return CudaPlan(self._gpu, self._networks, evidence, forests, solved, most_entries)

    def _cut(self, evidence: Evidence, cases: Array) -> "_Forest":
        xp, shape = self._gpu.xp, (len(cases), self._nodes)
        steps, entries = xp.empty(shape, np.uint16), xp.empty(len(cases), np.int64)
        solved, step_states = xp.empty(shape, np.uint8), xp.empty(shape, np.uint8)
        owners = cases // (evidence.rows * (self._count if self._shared else 1))
        essential = evidence.kept if evidence.essential is None else evidence.essential
        known = [
            xp.ascontiguousarray(evidence.pick(array, cases)).view(np.uint8)
            for array in (evidence.cells, evidence.kept, essential)
        ]
        self._launch_teams(
            "cut_cases",
            [steps, entries, solved, step_states, *known, owners],
            evidence.essential is None,
            *(self._networks.parent_sets, self._networks.states, self._steps, self._entries),
        )
        return _Forest(Trees(owners, steps, step_states, solved), entries, 1, cases)


def _all_alike(array: Array) -> bool:
    """Say whether all the items are equal. The last is tried first, as it settles most batches."""
    count = len(array)
    parts = [slice(count - 1, count), *slices(count, array.size // count, _WORDS_AT_ONCE)]
    differences = ((array[part] != array[:1]).view(np.uint8) for part in parts)
    return count == 1 or not any(int(flags.max()) for flags in differences)


def _cases_of(graphs: Array, width: int) -> Array:
    return (graphs[:, None] * width + module_of(graphs).arange(width)).ravel()


class _Forest(NamedTuple):
    """A forest holds bucket trees that each serve `width` cases."""

    trees: Trees
    entries: Array
    width: int
    cases: Array | None
    """These are the trees' cases in turn, unless those are simply all the cases."""

    def cases_at(self, begin: int, end: int) -> CaseIndex:
        return slice(begin, end) if self.cases is None else self.cases[begin:end]


class CudaPlan:
    def __init__(
        self,
        gpu: Gpu,
        networks: NetworkArrays,
        evidence: Evidence,
        forests: list[_Forest],
        solved: Array | None,
        most_entries: int,
    ) -> None:
        self._gpu, self._networks, self._evidence, self.solved = gpu, networks, evidence, solved
        self._forests = [(forest, int(forest.entries.max())) for forest in forests]
        firsts = []
        for forest, largest in self._forests:
            if largest > most_entries:
                at = int(np.argmax((forest.entries > most_entries).get())) * forest.width
                firsts.append(at if forest.cases is None else int(forest.cases[at]))
        self.too_wide = min(firsts, default=None)

    def groups(self, most_entries: int) -> Iterator[CudaBuckets]:
        for forest, largest in self._forests:
            # Each axis at least doubles a bucket, so the smaller kernels serve most batches.
            axes = 16 if largest < 2**18 else 32
            for graphs, begin, end in self._cuts(forest, axes, most_entries):
                trees, cases = forest.trees.part(graphs), forest.cases_at(begin, end)
                yield CudaBuckets(self._gpu, self._networks, trees, axes, self._evidence, cases)

    def _cuts(
        self, forest: _Forest, axes: int, most_entries: int
    ) -> Iterator[tuple[slice, int, int]]:
        """Yield each group's trees, and where its cases begin and end among the forest's."""
        xp, (count, nodes), width = self._gpu.xp, forest.trees.steps.shape, forest.width
        # Besides its order's entries, a case has its evidence, and a tree has its buckets.
        case_entries, tree_entries = forest.entries + nodes, nodes * (4 + axes)
        most_cases = THREADS_AT_ONCE // nodes
        # The bounds change no cut, and keep the totals within 64 bits.
        costs = xp.minimum(case_entries * min(width, most_cases + 1) + tree_entries, most_entries)
        totals, first = running_totals(xp, costs), 0
        while first < count:
            end = min(end_within(xp, totals, first, most_entries), first + most_cases // width)
            if end > first + 1:
                yield slice(first, end), first * width, end * width
            else:
                at_once = min(most_entries // int(case_entries[first]), most_cases)
                for part in slices(width, 1, at_once):
                    before = first * width
                    yield slice(first, first + 1), before + part.start, before + part.stop
            first = max(end, first + 1)
