"""Launch code for chains."""

import time
from functools import lru_cache

import numpy as np

from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.gpu import Gpu, KernelSerials
from gpubn.graphs.moves import Move
from gpubn.graphs.plan import GraphPlan, start_planes
from gpubn.graphs.space import Space
from gpubn.graphs.subset_sizes import chances_of_fewer
from gpubn.support.arrays import Array, Ids
from gpubn.support.bits import words_per_set
from gpubn.support.progress import Progress

LAUNCH_SECONDS = 0.25
"""A launch this long is short enough for Ctrl-C, and long enough to hide loading the graphs."""

_UNWATCHED_SHARE = 1 / 64
"""The host goes on without waiting for a launch known to take under this share of that time."""


class Pace:
    """This says how many steps fit in one launch: a cautious guess, corrected by the clock."""

    def __init__(self, nodes: int, cycle: tuple[Move, ...]) -> None:
        self._fewest_steps = 128 if Move.TOGGLE in cycle else max(16, nodes // 16)
        self._chain_steps = LAUNCH_SECONDS * 2e10 / (nodes * words_per_set(nodes))
        if Move.EXCHANGE in cycle:  # most of these steps measure a width
            self._chain_steps /= 8
        self._brief_chain_steps = 0

    def steps(self, chains: int) -> int:
        return max(self._fewest_steps, int(self._chain_steps / self._load(chains)))

    def observe(self, chains: int, steps: int, seconds: float) -> None:
        done = self._load(chains) * steps
        growth = LAUNCH_SECONDS / max(seconds, LAUNCH_SECONDS / 8)
        # A quick launch may have been short of steps, so it never slows the pace.
        self._chain_steps = done * growth if growth < 1 else max(self._chain_steps, done * growth)
        if seconds < LAUNCH_SECONDS * _UNWATCHED_SHARE:
            self._brief_chain_steps = max(self._brief_chain_steps, done)

    def is_brief(self, chains: int, steps: int) -> bool:
        return self._load(chains) * steps <= self._brief_chain_steps

    @staticmethod
    def _load(chains: int) -> int:
        return max(chains, 1024)  # fewer finish no sooner


@lru_cache(maxsize=64)
def _pace(_gpu: Gpu, space: Space, cycle: tuple[Move, ...], _layout: layouts.Layout) -> Pace:
    return Pace(space.nodes, cycle)


def _tables(space: Space, method: str, start: int) -> list[Array]:
    return [start_planes(space, method, start), chances_of_fewer(space)]


class CudaChains:
    def __init__(self, gpu: Gpu, plan: GraphPlan, networks: Ids) -> None:
        self._gpu, self._plan, self._chains = gpu, plan, len(networks)
        self._listed, *self._serials = KernelSerials.of(gpu.xp, networks)
        space, chains = plan.space, len(networks)
        self._start, self._fewer = gpu.kept(_tables, space, plan.method, plan.start)
        self._state = gpu.xp.empty((chains, *self._start.shape), np.uint32)
        self._layout = layouts.layout_for(space, plan.cycle, -(-chains // gpu.multiprocessors))
        source = sources.chain_source(space, plan.cycle, self._layout, self._listed)
        self._kernel = gpu.kernel(source, "advance_chains")
        self._pace = _pace(gpu, space, plan.cycle, self._layout)
        self._begun = False

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        chains, pace = self._chains, self._pace
        while first_step < end_step:
            steps = min(pace.steps(chains), end_step - first_step)
            began = time.perf_counter()
            self._launch(first_step, first_step + steps)
            first_step += steps
            if first_step < end_step or not pace.is_brief(chains, steps):
                self._gpu.wait()
                pace.observe(chains, steps, time.perf_counter() - began)
            progress(chains * steps)

    def parent_sets(self) -> Array:
        if not self._begun:
            self._launch(0, 0)
        plan, gpu = self._plan, self._gpu
        if not plan.relabels:
            return self._state[:, 0].copy()
        chains, _, nodes, words = self._state.shape
        relabelled = (gpu.xp.empty if words == 1 else gpu.xp.zeros)(
            (chains, nodes, words), np.uint32
        )
        # In a small batch a warp takes fewer graphs, so that more warps share the work.
        graphs_each = min(
            layouts.relabelled_at_once(nodes), -(-chains // (16 * gpu.multiprocessors))
        )
        gpu.kernel(sources.relabel_source(nodes, self._listed), "relabel")(
            32 * -(-chains // graphs_each),
            *(relabelled, self._state, plan.key, *self._serials, chains, graphs_each),
            block=32,
        )
        return relabelled

    def _launch(self, first_step: int, end_step: int) -> None:
        self._kernel(
            self._chains * self._layout.teams.team,
            *(self._state, self._start, self._fewer, self._plan.key, *self._serials),
            *(self._chains, first_step, end_step),
            block=self._layout.teams.block,
        )
        self._begun = True
