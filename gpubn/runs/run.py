"""A run: a plan and a range of networks, drawn in batches that fit."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from gpubn.backends.base import Backend
from gpubn.model.batch import MAX_NETWORKS, Batch, concatenate, graph_bytes
from gpubn.model.drawn_tables import with_tables
from gpubn.model.origins import Drawn
from gpubn.runs import costs
from gpubn.runs.plans import Plan
from gpubn.runs.workers import Job
from gpubn.support.progress import Progress, no_progress, scaled
from gpubn.tables.sizes import MAX_ENTRIES

AnyPlan = TypeVar("AnyPlan", bound=Plan, covariant=True)

_SHARE_OF_CHAINS = 0.8
"""A network counts as this far done when its chain ends, and as done once it has been used."""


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

    def networks_within(self, seconds: float, backend: str) -> int:
        """Return the size of the largest batch that takes about that long, or else 1."""
        origin, counts = self.plan.origin, range(1, len(self.networks) + 1)
        each = costs.table_seconds(origin.prior, origin.nodes, self.entries_each)

        def on_numpy(count: int) -> float:
            return self.plan.graph_seconds(count) + count * each

        return max(1, bisect_right(counts, seconds * costs.speedup(backend), key=on_numpy))

    def in_batches_of_at_most(self, count: int) -> Self:
        return replace(self, most_at_once=min(count, self.most_at_once))

    def batches(self, progress: Progress = no_progress, small: bool = False) -> Iterator[Batch]:
        """Draw the networks in order. Progress is in networks.

        A caller that is slow over each network asks for `small` batches, to keep progress moving.
        """
        origin = self.plan.origin
        share = _SHARE_OF_CHAINS if isinstance(origin, Drawn) and origin.steps else 0
        for batch in self._batches(self.networks_at_once(), MAX_ENTRIES, scaled(progress, share)):
            for piece in batch.in_pieces() if small else [batch]:
                yield piece
                progress(len(piece) * (1 - share))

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


def _on_device(backend: Backend, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Draw each batch on the backend's device, and hand it over on the caller's own."""
    while True:
        with backend.selected():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch
