"""The NumPy backend's hot loops, gathered under the names that `Backend` gives them."""

import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.analysis import data, latents, queries, statistics
from gpubn.backends.numpy.analysis.solver import NumpySolver
from gpubn.backends.numpy.chain.chains import NumpyChains, group_size
from gpubn.backends.numpy.common import gather
from gpubn.backends.numpy.exact import draws
from gpubn.backends.numpy.tables import batches, strengths
from gpubn.backends.tally import NumpyTally, find_fingerprints
from gpubn.graphs.plan import GraphPlan
from gpubn.support.host_memory import free_host_bytes


class NumpyAnalysis:
    acyclic = staticmethod(queries.acyclic)
    heights = staticmethod(queries.heights)
    count_arcs = staticmethod(queries.count_arcs)
    matrices = staticmethod(queries.matrices)
    statistics = staticmethod(statistics.measure)
    d_separated = staticmethod(queries.d_separated)
    blankets = staticmethod(queries.blankets)
    reversible = staticmethod(queries.reversible)
    mags = staticmethod(latents.mags)
    simulate = staticmethod(data.simulate)
    log_prob = staticmethod(data.log_prob)
    check_cells = staticmethod(data.check_cells)
    solver = staticmethod(NumpySolver)
    cells_to_plan = 2**20

    def fingerprints(self, parent_sets: NDArray[np.uint32]) -> NDArray[np.int64]:
        return find_fingerprints(parent_sets).view(np.int64)

    def new_tally(self, most_graphs: int) -> NumpyTally:
        return NumpyTally()


class NumpyBackend:
    name = "numpy"
    xp: ModuleType = np
    analysis = NumpyAnalysis()
    draw_exactly = staticmethod(draws.draw_exactly)
    measure_widths = staticmethod(statistics.measure_widths)
    start_chains = staticmethod(NumpyChains)
    draw_states = staticmethod(batches.draw_states)
    table_ends = staticmethod(batches.table_ends)
    draw_tables = staticmethod(batches.draw_tables)
    arc_strengths = staticmethod(strengths.arc_strengths)
    weakest_arcs = staticmethod(strengths.weakest_arcs)
    find_first = staticmethod(gather.find_first)
    count_values = staticmethod(gather.count_values)
    copy_spans = staticmethod(gather.copy_spans)
    list_arcs = staticmethod(gather.list_arcs)

    def __init__(self, why_not_gpu: str | None) -> None:
        self.device, self.why_not_gpu = f"{platform.machine()} CPU", why_not_gpu

    @cached_property
    def batch_bytes(self) -> int:
        # Asking the system for its free memory takes longer than a small query does.
        return min(2**28, self.free_bytes() // 4)

    def selected(self) -> AbstractContextManager[object]:
        return nullcontext()

    def free_bytes(self, wanted: float = 0) -> int:
        return free_host_bytes()

    def wait(self) -> None:
        pass

    def fetch(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def chains_at_once(self, plan: GraphPlan) -> int:
        return group_size(plan.space.nodes)
