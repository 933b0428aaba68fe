"""Launch code. Arrays stay on the GPU throughout."""

import time
from functools import lru_cache

import numpy as np

from gpubn.arrays import Array, running_totals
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
        self._fewest_steps = 16 if Move.TOGGLE not in cycle else 16 * nodes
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
        source = sources.relabel_source(plan)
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


class CudaBackend:
    name = "cuda"

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.xp, self.device = gpu.xp, gpu.name
        self.batch_bytes = gpu.free_bytes() // 4

    def free_bytes(self) -> int:
        return self._gpu.free_bytes()

    def chains_at_once(self, plan: Plan) -> int:
        # A multiprocessor holds 2,048 threads or 32 one-warp blocks; many waves hide the last one.
        resident = 2048 if sources.layout_for(plan.space).team == 1 else 32
        waves = min(64, max(2, 4096 // plan.space.nodes))
        return self._gpu.multiprocessors * resident * waves

    def start_chains(self, plan: Plan, networks: range) -> CudaChains:
        return CudaChains(self._gpu, plan, networks)

    def draw_states(self, plan: Plan, networks: range) -> Array:
        count, nodes, tables = len(networks), plan.space.nodes, plan.tables
        states = self.xp.empty((count, nodes), np.uint8)
        self._gpu.kernel(sources.tables_source(plan), "draw_states")(
            count * -(-nodes // 4),
            *(states, plan.seed, networks.start, count),
            *(tables.fewest_states, tables.most_states - tables.fewest_states + 1),
        )
        return states

    def count_rows(self, plan: Plan, parent_rows: Array, states: Array) -> Array:
        rows = self.xp.empty(states.shape, np.int64)
        kernel = self._gpu.kernel(sources.tables_source(plan), "count_rows")
        kernel(rows.size, rows, parent_rows, states, rows.size)
        return rows

    def draw_tables(
        self, plan: Plan, first: int, states: Array, rows: Array, starts: Array
    ) -> Array:
        row_starts = running_totals(self.xp, rows)
        probabilities = self.xp.empty(int(starts[-1]), np.float32)
        warps = -(-int(row_starts[-1]) // (32 * sources.ROWS_PER_THREAD))
        self._gpu.kernel(sources.tables_source(plan), "draw_tables")(
            32 * warps,
            *(probabilities, states, row_starts, starts, rows.size, plan.seed, first),
            *(1 / plan.tables.alpha, *plan.tables.gamma_constants, plan.tables.floor),
        )
        return probabilities
