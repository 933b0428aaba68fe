"""Launching chains."""

import time
from functools import lru_cache

import numpy as np

from gpubn.arrays import Array
from gpubn.backends.base import Progress
from gpubn.backends.cuda import sources
from gpubn.backends.cuda.gpu import Gpu
from gpubn.bits import words_per_row
from gpubn.plan import Plan
from gpubn.schedule import Move
from gpubn.space import Space

LAUNCH_SECONDS = 0.1
"""Short enough for Ctrl-C and a progress bar; long enough to hide loading the graphs."""


class Pace:
    """How many steps fit in one launch: a cautious guess, corrected by the clock."""

    def __init__(self, nodes: int, cycle: tuple[Move, ...]) -> None:
        self._fewest_steps = 128 if Move.TOGGLE in cycle else max(16, nodes // 16)
        self._chain_steps = LAUNCH_SECONDS * 2e10 / (nodes * words_per_row(nodes))

    def steps(self, chains: int) -> int:
        return max(self._fewest_steps, int(self._chain_steps / self._load(chains)))

    def observe(self, chains: int, steps: int, seconds: float) -> None:
        done = self._load(chains) * steps
        growth = LAUNCH_SECONDS / max(seconds, LAUNCH_SECONDS / 8)
        # A quick launch may have been short of steps, so it never slows the pace.
        self._chain_steps = done * growth if growth < 1 else max(self._chain_steps, done * growth)

    @staticmethod
    def _load(chains: int) -> int:
        return max(chains, 1024)  # fewer finish no sooner


@lru_cache(maxsize=64)
def _pace(_gpu: Gpu, space: Space, cycle: tuple[Move, ...]) -> Pace:
    return Pace(space.nodes, cycle)


class CudaChains:
    def __init__(self, gpu: Gpu, plan: Plan, networks: range) -> None:
        self._gpu, self._plan, self._networks = gpu, plan, networks
        self._start = gpu.xp.asarray(plan.start_planes())
        self._state = gpu.xp.empty((len(networks), *self._start.shape), np.uint32)
        self._kernel = gpu.kernel(sources.chain_source(plan), "advance_chains")
        self._begun = False

    def advance(self, first_step: int, end_step: int, progress: Progress) -> None:
        chains = len(self._networks)
        pace = _pace(self._gpu, self._plan.space, self._plan.cycle)
        while first_step < end_step:
            steps = min(pace.steps(chains), end_step - first_step)
            began = time.perf_counter()
            self._launch(first_step, first_step + steps)
            self._gpu.wait()
            pace.observe(chains, steps, time.perf_counter() - began)
            progress(chains * steps)
            first_step += steps

    def parent_rows(self) -> Array:
        if not self._begun:
            self._launch(0, 0)
        plan, xp = self._plan, self._gpu.xp
        if not plan.relabels:
            return self._state[:, 0].copy()
        chains, _, nodes, words = self._state.shape
        source = sources.source("relabel.cu", NODES=nodes)
        labels = xp.empty((chains, nodes), np.uint16)
        rows = xp.empty((chains, nodes, words), np.uint32)
        draw_labels = self._gpu.kernel(source, "draw_labels")
        draw_labels(chains, labels, plan.seed, self._networks.start, chains, block=64)
        self._gpu.kernel(source, "apply_labels")(chains * nodes, rows, self._state, labels, chains)
        return rows

    def _launch(self, first_step: int, end_step: int) -> None:
        layout, chains = sources.layout_for(self._plan.space), len(self._networks)
        self._kernel(
            chains * layout.team,
            *(self._state, self._start, self._plan.seed, self._networks.start, chains),
            *(first_step, end_step),
            block=layout.block,
        )
        self._begun = True
