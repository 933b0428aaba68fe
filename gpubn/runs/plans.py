"""What a run draws: new networks from a space, or new tables for one structure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from gpubn.backends.base import Backend
from gpubn.backends.drawing import draw_parent_sets
from gpubn.graphs.plan import GraphPlan
from gpubn.inputs.names import Names
from gpubn.model.batch import Batch, graph_bytes
from gpubn.model.origins import Drawn, Origin, Redrawn
from gpubn.model.structure import Structure
from gpubn.runs import costs
from gpubn.support.progress import Progress
from gpubn.tables.prior import TablePrior
from gpubn.tables.sizes import Forecast, forecast


class Plan(Protocol):
    """A plan holds all that network k depends on, besides k."""

    @property
    def origin(self) -> Origin: ...

    @property
    def names(self) -> Names: ...

    @property
    def typical_arcs(self) -> int: ...

    @property
    def forecast(self) -> Forecast: ...

    @property
    def working_bytes(self) -> int:
        """A graph takes this much while it is drawn, with the index of its tables."""

    def graphs_at_once(self, backend: Backend) -> int:
        """Say how many graphs keep the device busy."""

    def graph_seconds(self, count: int) -> float:
        """Estimate the time that NumPy takes to draw a batch of graphs."""

    def draw_graphs(self, backend: Backend, ids: range, progress: Progress) -> Batch:
        """Draw graphs with their states, and no tables yet. Chains report progress, in networks."""


@dataclass(frozen=True)
class SamplePlan:
    graphs: GraphPlan
    prior: TablePrior

    @cached_property
    def origin(self) -> Drawn:
        graphs = self.graphs
        return Drawn(
            nodes=graphs.space.nodes,
            space=graphs.space,
            method=graphs.method,
            steps=graphs.steps,
            prior=self.prior,
            seed=graphs.seed,
        )

    @property
    def names(self) -> Names:
        return Names.default(self.graphs.space.nodes)

    @property
    def typical_arcs(self) -> int:
        return self.graphs.space.typical_arcs

    @property
    def forecast(self) -> Forecast:
        return forecast(self.graphs.space, self.prior)

    @property
    def working_bytes(self) -> int:
        # Besides its result, a chain holds every node's parents and every node's children.
        nodes, copies = self.graphs.space.nodes, 1 if self.graphs.method == "exact" else 3
        return copies * graph_bytes(nodes) + nodes * (48 if self.prior.cpts else 12)

    def graphs_at_once(self, backend: Backend) -> int:
        return backend.chains_at_once(self.graphs)

    def graph_seconds(self, count: int) -> float:
        return costs.graph_seconds(self.graphs, count)

    def draw_graphs(self, backend: Backend, ids: range, progress: Progress) -> Batch:
        parent_sets = draw_parent_sets(backend, self.graphs, ids, progress)
        states = backend.draw_states(self.prior, self.origin.states_key, ids, self.origin.nodes)
        return Batch(self.origin, self.names, ids, parent_sets, states)


@dataclass(frozen=True)
class RedrawPlan:
    structure: Structure
    origin: Redrawn

    @property
    def names(self) -> Names:
        return self.structure.names

    @property
    def typical_arcs(self) -> int:
        return sum(map(len, self.structure.parents))

    @property
    def forecast(self) -> Forecast:
        return Forecast(self.structure.entries, risk=0)

    @property
    def working_bytes(self) -> int:
        return graph_bytes(self.origin.nodes) + 48 * self.origin.nodes

    def graphs_at_once(self, backend: Backend) -> int:
        return max(1, backend.batch_bytes // (self.working_bytes + 4 * self.structure.entries))

    def graph_seconds(self, count: int) -> float:
        return 0

    def draw_graphs(self, backend: Backend, ids: range, progress: Progress) -> Batch:
        return self.structure.repeated(backend.xp, self.origin, ids)
