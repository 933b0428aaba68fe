"""A run: a plan and a range of networks, drawn in batches that fit."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from gpubn.backends.base import Backend
from gpubn.model.batch import MAX_NETWORKS, Batch, concatenate, graph_bytes
from gpubn.model.drawn_tables import with_tables
from gpubn.runs import costs
from gpubn.runs.plans import Plan
from gpubn.runs.workers import Job
from gpubn.support.arrays import slices
from gpubn.support.progress import Progress, no_progress, scaled
from gpubn.tables.sizes import MAX_ENTRIES
from gpubn.tables.tries import work_per_entry

AnyPlan = TypeVar("AnyPlan", bound=Plan, covariant=True)

_SECONDS_BETWEEN_REPORTS = 2


@dataclass(frozen=True)
class Run(Job, Generic[AnyPlan]):
    """A run is a plan and a range of networks. `gpubn.runs.options` builds one from keywords."""

    plan: AnyPlan
    most_chains: int | None = None
    """The user may cap a batch at this many networks."""
    most_at_once: int = MAX_NETWORKS
    """This is a further cap, which never makes a batch larger than it would have been."""
    seen_entries: float | None = None
    """Real graphs were seen to need this many probabilities on average, if any were drawn."""

    @property
    def entries_each(self) -> float:
        return self.plan.forecast.entries if self.seen_entries is None else self.seen_entries

    @property
    def bytes_each(self) -> float:
        """One network takes about this much memory."""
        return graph_bytes(self.plan.origin.nodes) + 4 * self.entries_each

    def facts(self) -> dict[str, Any]:
        origin, ids = self.plan.origin, self.networks
        extent = {"first": ids.start, "count": len(ids), "chains": self.most_chains}
        return origin.settings() | {"caveat": origin.caveat} | extent

    def networks_at_once(self) -> int:
        return min(self.most_chains or self.plan.graphs_at_once(self.backend), self.most_at_once)

    def seconds_for(self, count: int, backend: str) -> float:
        """Estimate the time to draw one batch of that many networks."""
        origin = self.plan.origin
        tables = count * costs.table_seconds(origin.nodes, self.entries_each)
        if origin.prior.cpts and origin.prior.min_strength:  # measuring costs as much as drawing
            tables *= 2 * work_per_entry(origin.prior)
        return (self.plan.graph_seconds(count) + tables) / costs.speedup(backend)

    def networks_within(self, seconds: float, backend: str) -> int:
        """Return the size of the largest batch that takes about that long, or else 1."""
        counts = range(1, len(self.networks) + 1)
        return max(1, bisect_right(counts, seconds, key=lambda at: self.seconds_for(at, backend)))

    def in_batches_of_at_most(self, count: int) -> Self:
        return replace(self, most_at_once=min(count, self.most_at_once))

    def batches(
        self, progress: Progress = no_progress, seconds_after: float = 0
    ) -> Iterator[Batch]:
        """Draw the networks in order. Progress is in networks.

        `seconds_after` is about how long the caller will then spend on each. Progress counts that
        time too, and batches are handed over in pieces small enough to keep it moving.
        """
        at_once = min(self.networks_at_once(), len(self.networks))
        graphs = self.plan.graph_seconds(at_once) / costs.speedup(self.backend.name)
        share = graphs / (self.seconds_for(at_once, self.backend.name) + at_once * seconds_after)
        for batch in self._batches(at_once, MAX_ENTRIES, scaled(progress, share)):
            yield from in_pieces(batch, seconds_after, scaled(progress, 1 - share))

    def all_at_once(self) -> Batch:
        """Draw in as few batches as memory allows, since joining them takes time too."""
        at_once = self.most_chains or len(self.networks)
        return concatenate(list(self._batches(at_once, MAX_NETWORKS, no_progress)))

    def _batches(self, at_once: int, most_entries: int, progress: Progress) -> Iterator[Batch]:
        """Size the batches from free memory, and halve them whenever an allocation fails."""
        backend, wanted, budget = self.backend, self.networks, self.backend.batch_bytes
        while wanted:
            at_once = min(at_once, max(1, budget // self.plan.working_bytes), len(wanted))
            drawing = self._draw(wanted[:at_once], min(budget // 4, most_entries), progress)
            try:
                for batch in _on_device(backend, drawing):
                    wanted = wanted[len(batch) :]
                    yield batch
            except MemoryError:
                if at_once == 1:
                    raise
                budget, at_once = budget // 2, at_once // 2

    def _draw(self, ids: range, most_entries: int, progress: Progress) -> Iterator[Batch]:
        graphs = self.plan.draw_graphs(self.backend, ids, progress)
        if graphs.origin.prior.cpts:
            yield from with_tables(self.backend, graphs, most_entries)
        else:
            yield graphs


def in_pieces(batch: Batch, seconds_each: float, progress: Progress) -> Iterator[Batch]:
    """Cut up a batch for work that takes about that long a network, reporting progress."""
    for part in slices(len(batch), 1, _SECONDS_BETWEEN_REPORTS / max(seconds_each, 1e-18)):
        yield batch[part]
        progress(part.stop - part.start)


def _on_device(backend: Backend, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Draw each batch on the backend's device, and hand it over on the caller's own."""
    while True:
        with backend.selected():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch
