"""Launch code for drawing networks. Arrays stay on the GPU throughout."""

from functools import lru_cache

import numpy as np

from gpubn import exact
from gpubn.arrays import Array, running_totals
from gpubn.backends.cuda import sources
from gpubn.backends.cuda.analysis import CudaAnalysis
from gpubn.backends.cuda.chains import CudaChains
from gpubn.backends.cuda.gpu import Gpu
from gpubn.bits import words_per_row
from gpubn.plan import Plan, Tables


@lru_cache(maxsize=4)
def _layer_tables(gpu: Gpu, nodes: int, recipe: exact.Recipe) -> list[Array]:
    if recipe.family != exact.Family.LAYERS:
        return [gpu.xp.empty(1, dtype) for dtype in [np.float64] * 3 + [np.uint32]]
    tables = exact.layer_tables(nodes, recipe.max_parents)
    return [gpu.xp.asarray(table) for table in vars(tables).values()]


class CudaBackend:
    name = "cuda"
    why_not_gpu: str | None = None

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.xp, self.device = gpu.xp, gpu.name
        self.batch_bytes = gpu.free_bytes() // 4
        self.analysis = CudaAnalysis(gpu)

    def free_bytes(self) -> int:
        return self._gpu.free_bytes()

    def chains_at_once(self, plan: Plan) -> int:
        # A multiprocessor holds 2,048 threads or 32 one-warp blocks; many waves hide the last one.
        by_thread = plan.method == "exact" or sources.layout_for(plan.space).team == 1
        waves = max(2, (256 if by_thread else 2048) // max(4, plan.space.nodes))
        return self._gpu.multiprocessors * (2048 if by_thread else 32) * waves

    def start_chains(self, plan: Plan, networks: range) -> CudaChains:
        return CudaChains(self._gpu, plan, networks)

    def draw_exactly(self, plan: Plan, networks: range) -> Array:
        count, nodes, recipe = len(networks), plan.space.nodes, exact.recipe_for(plan.space)
        source, shape = sources.exact_source(plan.space), (count, nodes, words_per_row(nodes))
        rows = (self.xp.empty if recipe.family == exact.Family.LAYERS else self.xp.zeros)(
            shape, np.uint32
        )
        tables = _layer_tables(self._gpu, nodes, recipe)
        draw = self._gpu.kernel(source, "draw_exactly")
        draw(
            count,
            rows,
            *tables,
            plan.seed,
            networks.start,
            count,
            block=128 if count > 2**15 else 32,
        )
        if not recipe.turned_round:
            return rows
        turned = self.xp.zeros(shape, np.uint32)
        self._gpu.kernel(source, "turn_round")(count * nodes, turned, rows, count * nodes)
        return turned

    def draw_states(self, tables: Tables, seed: int, networks: range, nodes: int) -> Array:
        count, choices = len(networks), tables.most_states - tables.fewest_states + 1
        states = self.xp.empty((count, nodes), np.uint8)
        draw = self._gpu.kernel(sources.tables_source(tables, nodes), "draw_states")
        draw(
            count * -(-nodes // 4),
            states,
            seed,
            networks.start,
            count,
            tables.fewest_states,
            choices,
        )
        return states

    def count_rows(self, parent_rows: Array, states: Array) -> Array:
        rows = self.xp.empty(states.shape, np.int64)
        source = sources.source("table_rows.cu", NODES=states.shape[1])
        self._gpu.kernel(source, "count_rows")(rows.size, rows, parent_rows, states, rows.size)
        return rows

    def draw_tables(
        self, tables: Tables, seed: int, first: int, states: Array, rows: Array, starts: Array
    ) -> Array:
        row_starts = running_totals(self.xp, rows)
        probabilities = self.xp.empty(int(starts[-1]), np.float32)
        warps = -(-int(row_starts[-1]) // (32 * sources.ROWS_PER_THREAD))
        self._gpu.kernel(sources.tables_source(tables, states.shape[1]), "draw_tables")(
            32 * warps,
            *(probabilities, states, row_starts, starts, rows.size, seed, first),
            *(1 / tables.alpha, *tables.gamma_constants, tables.floor),
        )
        return probabilities
