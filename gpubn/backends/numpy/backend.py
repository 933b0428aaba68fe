"""The NumPy backend's hot loops, gathered under the names that `Backend` gives them."""

import platform
from types import ModuleType

import numpy as np
import psutil

from gpubn.backends.numpy import data, exact, queries, statistics, tables
from gpubn.backends.numpy.chains import NumpyChains, group_size
from gpubn.backends.numpy.tally import NumpyTally
from gpubn.plan import Plan


class NumpyAnalysis:
    acyclic = staticmethod(queries.acyclic)
    statistics = staticmethod(statistics.measure)
    d_separated = staticmethod(queries.d_separated)
    blankets = staticmethod(queries.blankets)
    reversible = staticmethod(queries.reversible)
    simulate = staticmethod(data.simulate)
    log_prob = staticmethod(data.log_prob)

    def new_tally(self, most_graphs: int) -> NumpyTally:
        return NumpyTally()


class NumpyBackend:
    name = "numpy"
    xp: ModuleType = np
    analysis = NumpyAnalysis()
    draw_exactly = staticmethod(exact.draw_exactly)
    draw_states = staticmethod(tables.draw_states)
    count_rows = staticmethod(tables.count_rows)
    draw_tables = staticmethod(tables.draw_tables)

    def __init__(self, why_not_gpu: str | None) -> None:
        self.device, self.why_not_gpu = f"{platform.machine()} CPU", why_not_gpu
        self.batch_bytes = min(2**28, self.free_bytes() // 4)

    def free_bytes(self) -> int:
        return int(psutil.virtual_memory().available)

    def chains_at_once(self, plan: Plan) -> int:
        return group_size(plan.space.nodes)

    def start_chains(self, plan: Plan, networks: range) -> NumpyChains:
        return NumpyChains(plan, networks)
