"""From options to batches of networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from gpubn.backends import BACKENDS, choose_backend, first_true
from gpubn.backends.base import Backend
from gpubn.model.networks import Networks, concatenate
from gpubn.runs.plan import MAX_NETWORKS, Plan, PlanOptions, Tables, network_range
from gpubn.support import bits
from gpubn.support.arrays import Array, running_totals
from gpubn.support.progress import Progress, no_progress
from gpubn.support.values import Number, format_bytes, one_of, whole_number
from gpubn.tables.sizes import ADVICE, MAX_ENTRIES, TablesTooLargeError, check_tables_fit, forecast


class RunOptions(PlanOptions, total=False):
    count: Number | None
    chains: Number | None
    first: Number
    backend: str


def graph_bytes(plan: Plan) -> int:
    """What one network takes, besides its tables."""
    return plan.space.nodes * (4 * bits.words_per_row(plan.space.nodes) + 1) + 8


def network_bytes(plan: Plan) -> float:
    """About what one network takes, with its tables."""
    return graph_bytes(plan) + 4 * forecast(plan).entries


def check_fits_in_memory(count: int, bytes_each: float, free: int, remedy: str) -> None:
    needed = 2 * count * bytes_each  # joining the batches briefly holds everything twice
    if needed > free:
        raise ValueError(
            f"{count:,} networks need about {format_bytes(needed)} and {format_bytes(free)} "
            f"is free: {remedy}"
        )


def chain_bytes(plan: Plan) -> int:
    """What a graph takes while it is drawn: its result, a chain's two planes, its tables' index."""
    copies = 1 if plan.method == "exact" else 3
    return copies * graph_bytes(plan) + plan.space.nodes * (48 if plan.tables.cpts else 12)


@dataclass(frozen=True)
class Run:
    """A checked request for a range of networks. Build one with `Run.of`.

    It looks for its device on first use, so a `part` of it can be sent to another machine.
    """

    plan: Plan
    networks: range
    most_chains: int | None
    backend_name: str

    @classmethod
    def of(
        cls,
        *,
        count: Number | None = None,
        chains: Number | None = None,
        first: Number = 0,
        backend: str = "auto",
        **options: Unpack[PlanOptions],
    ) -> "Run":
        plan = Plan.of(**options, chains_wanted=chains is not None)
        alive = None if chains is None else whole_number("chains", chains, 1, MAX_NETWORKS)
        networks = network_range(first, (alive or 1) if count is None else count)
        check_tables_fit(plan, len(networks))
        return cls(plan, networks, alive, one_of("backend", backend, BACKENDS))

    def part(self, networks: range) -> "Run":
        return replace(self, networks=networks)

    def __getstate__(self) -> dict[str, Any]:
        """A device stays with the process that found it."""
        return {name: value for name, value in vars(self).items() if name != "backend"}

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.backend_name)

    def device_facts(self) -> dict[str, Any]:
        backend = self.backend
        return {
            "backend": backend.name,
            "device": backend.device,
            "why_not_gpu": backend.why_not_gpu,
        }

    def batches(self, progress: Progress = no_progress) -> Iterator[Networks]:
        """The networks in order. Progress is in networks.

        Batches are sized from free memory, and halved whenever an allocation fails.
        """
        return self._batches(self.backend.chains_at_once(self.plan), MAX_ENTRIES, progress)

    def all_at_once(self) -> Networks:
        """In as few batches as memory allows, since joining them costs as much as drawing some."""
        batches = self._batches(len(self.networks), MAX_NETWORKS, no_progress)
        with self.backend.selected():
            return concatenate(list(batches), self.networks)

    def _batches(self, chains: int, most_entries: int, progress: Progress) -> Iterator[Networks]:
        backend, wanted = self.backend, self.networks
        budget, chains = backend.batch_bytes, self.most_chains or chains
        while wanted:
            chains = min(chains, max(1, budget // chain_bytes(self.plan)), len(wanted))
            drawing = self._draw(wanted[:chains], min(budget // 4, most_entries), progress)
            try:
                for batch in _on_device(backend, drawing):
                    wanted = wanted[len(batch) :]
                    yield batch
            except MemoryError:
                if chains == 1:
                    raise
                budget, chains = budget // 2, chains // 2

    def _draw(self, networks: range, entries: int, progress: Progress) -> Iterator[Networks]:
        plan, backend = self.plan, self.backend
        rows = self._parent_rows(networks, progress)
        states = backend.draw_states(plan.tables, plan.seed, networks, plan.space.nodes)
        graphs = Networks(backend.xp, plan.settings(), networks, rows, states)
        if not plan.steps:
            progress(len(networks))
        if plan.tables.cpts:
            yield from with_tables(backend, plan.tables, graphs, entries)
        else:
            yield graphs

    def _parent_rows(self, networks: range, progress: Progress) -> Array:
        plan, nodes = self.plan, self.plan.space.nodes
        if plan.space.max_arcs == 0:
            return self.backend.xp.zeros(
                (len(networks), nodes, bits.words_per_row(nodes)), np.uint32
            )
        if plan.method == "exact":
            return self.backend.draw_exactly(plan, networks)
        chains = self.backend.start_chains(plan, networks)
        chains.advance(0, plan.steps, lambda chain_steps: progress(chain_steps / plan.steps))
        return chains.parent_rows()


def _on_device(backend: Backend, batches: Iterator[Networks]) -> Iterator[Networks]:
    """Draws each batch on the backend's device, and hands it over on the caller's own."""
    while True:
        with backend.selected():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def with_tables(
    backend: Backend, tables: Tables, graphs: Networks, most_entries: int, all_held: bool = False
) -> Iterator[Networks]:
    """Draw the graphs' tables, in batches of at most `most_entries`, or else of one network.

    `all_held` says that the caller will keep and join them.
    """
    xp, ends = backend.xp, backend.table_ends(graphs.parent_rows, graphs.states)
    offsets = running_totals(xp, ends[:, -1])
    total = int(offsets[-1])
    if total > MAX_ENTRIES and (huge := first_true(backend, ends[:, -1] > MAX_ENTRIES)):
        raise TablesTooLargeError(
            f"the tables would not fit: network {graphs.ids[huge[0]]} has more than "
            f"{MAX_ENTRIES:,} probabilities; {ADVICE}"
        )
    if all_held and 8 * total > backend.free_bytes():
        raise ValueError(f"the tables would not fit in memory: pass fewer graphs, or {ADVICE}")

    begin = drawn = 0
    while begin < len(graphs):
        end, through = len(graphs), total
        if total - drawn > most_entries:
            fitting = xp.searchsorted(offsets, offsets[begin : begin + 1] + most_entries, "right")
            end = max(int(fitting[0]) - 1, begin + 1)
            through = int(offsets[end])
        part = graphs[begin:end]
        own_offsets = offsets[begin : end + 1] - drawn if len(part) < len(graphs) else offsets
        layout = part.states, ends[begin:end], own_offsets, through - drawn
        probabilities = backend.draw_tables(tables, part.seed, part.ids[0], *layout)
        yield replace(part, probabilities=probabilities, offsets=own_offsets)
        begin, drawn = end, through


def stream(**options: Unpack[RunOptions]) -> Iterator[Networks]:
    """Draw networks in order, a batch at a time, in bounded memory.

    Takes the keywords of `sample`, and checks them before it returns.
    """
    run = Run.of(**options)
    _ = run.backend  # a missing GPU is an error now, not at the first batch
    return run.batches()


def sample(**options: Unpack[RunOptions]) -> Networks:
    """Draw uniformly random Bayesian networks.

    Which graphs: `nodes` (10), `kind` ("connected", "polytree" or "dag"), `max_degree`,
    `max_parents`, `max_children`, `min_arcs`, `max_arcs`, `arcs`.
    Their tables: `states` (2, or a range such as (2, 5)), `alpha` (1), `min_probability`, `cpts`.
    The run: `count` (`chains`, or 1), `chains`, `method` ("auto", "exact", "chain" or "paper"),
    `steps`, `seed` (fresh), `first` (0), `backend` ("auto", "cuda" or "numpy").

    Raises ValueError for a bad value, an empty space, or a sample too large for memory.
    """
    run = Run.of(**options)
    otherwise = f", or {ADVICE}" if run.plan.tables.cpts else ""
    remedy = f"take them in batches from gpubn.stream{otherwise}"
    free = run.backend.free_bytes()
    check_fits_in_memory(len(run.networks), network_bytes(run.plan), free, remedy)
    return run.all_at_once()
