"""From options to batches of networks."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

from gpubn import bits
from gpubn.arrays import running_totals, to_host
from gpubn.backends import choose_backend
from gpubn.backends.base import Backend, Progress
from gpubn.backends.cuda.gpu import GpuUnavailableError
from gpubn.networks import Networks, concatenate
from gpubn.plan import MAX_NETWORKS, Plan, PlanOptions, network_range
from gpubn.table_sizes import ADVICE, MAX_ENTRIES, check_tables_fit, forecast
from gpubn.values import Number, format_bytes, whole_number

logger = logging.getLogger("gpubn")


class RunOptions(PlanOptions, total=False):
    count: Number | None
    chains: Number | None
    first: Number
    backend: str


def no_progress(_done: float) -> None:
    pass


def graph_bytes(plan: Plan) -> int:
    """What one network takes, besides its tables."""
    return plan.space.nodes * (4 * bits.words_per_row(plan.space.nodes) + 1) + 8


def chain_bytes(plan: Plan) -> int:
    """What one live chain takes: its two planes, its result, and the index of its tables."""
    return 3 * graph_bytes(plan) + plan.space.nodes * (48 if plan.tables.cpts else 12)


@dataclass(frozen=True)
class Run:
    """A checked request for a range of networks. Build one with `Run.of`."""

    plan: Plan
    networks: range
    chains: int
    backend: Backend
    why_not_gpu: GpuUnavailableError | None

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
        plan = Plan.of(**options)
        alive = None if chains is None else whole_number("chains", chains, 1, MAX_NETWORKS)
        networks = network_range(first, (alive or 1) if count is None else count)
        check_tables_fit(plan, len(networks))
        chosen, why_not_gpu = choose_backend(backend)
        if why_not_gpu:
            logger.info("running on NumPy, as %s", why_not_gpu)
        fitting = max(1, chosen.batch_bytes // chain_bytes(plan))
        alive = min(alive or chosen.chains_at_once(plan), fitting, len(networks))
        return cls(plan, networks, alive, chosen, why_not_gpu)

    def batches(self, progress: Progress = no_progress) -> Iterator[Networks]:
        """The networks in order. Progress is in networks."""
        for at in range(0, len(self.networks), self.chains):
            graphs = self._draw_graphs(self.networks[at : at + self.chains], progress)
            if self.plan.tables.cpts:
                yield from with_tables(self.backend, self.plan, graphs)
            else:
                yield graphs

    def _draw_graphs(self, networks: range, progress: Progress) -> Networks:
        plan, backend = self.plan, self.backend
        chains = backend.start_chains(plan, networks)
        chains.advance(0, plan.steps, lambda chain_steps: progress(chain_steps / plan.steps))
        states = backend.draw_states(plan, networks)
        return Networks(backend.xp, plan.settings(), networks, chains.parent_rows(), states)


def with_tables(backend: Backend, plan: Plan, graphs: Networks) -> Iterator[Networks]:
    """Draw the graphs' tables, in as many batches as memory requires."""
    xp, nodes = backend.xp, graphs.nodes
    rows = backend.count_rows(plan, graphs.parent_rows, graphs.states)
    starts = running_totals(xp, rows * graphs.states)
    budget = min(backend.batch_bytes // 4, MAX_ENTRIES)
    cuts = [0, len(graphs)]
    if int(starts[-1]) > budget:
        offsets = to_host(starts[::nodes])
        sizes = offsets[1:] - offsets[:-1]
        if sizes.max() > MAX_ENTRIES:
            raise ValueError(
                f"the tables would not fit: network {graphs.ids[sizes.argmax()]} has more than "
                f"{MAX_ENTRIES:,} probabilities; {ADVICE}"
            )
        cuts = [0]
        while cuts[-1] < len(graphs):
            fitting = int(offsets.searchsorted(offsets[cuts[-1]] + budget, "right")) - 1
            cuts.append(max(fitting, cuts[-1] + 1))

    for begin, end in itertools.pairwise(cuts):
        part, part_starts = graphs[begin:end], starts[begin * nodes : end * nodes + 1]
        if begin:
            part_starts = part_starts - part_starts[0]
        probabilities = backend.draw_tables(
            plan, part.ids[0], part.states, rows[begin:end], part_starts
        )
        yield replace(part, probabilities=probabilities, offsets=part_starts[::nodes].copy())


def stream(**options: Unpack[RunOptions]) -> Iterator[Networks]:
    """Draw networks in order, a batch at a time, in bounded memory.

    Takes the keywords of `sample`, and checks them before it returns.
    """
    return Run.of(**options).batches()


def sample(**options: Unpack[RunOptions]) -> Networks:
    """Draw uniformly random Bayesian networks.

    Which graphs: `nodes` (10), `kind` ("connected", "polytree" or "dag"), `max_degree`,
    `max_parents`, `max_children`, `min_arcs`, `max_arcs`, `arcs`.
    Their tables: `states` (2, or a range such as (2, 5)), `alpha` (1), `min_probability`, `cpts`.
    The run: `count` (`chains`, or 1), `chains`, `method` ("auto", "chain" or "paper"), `steps`,
    `seed` (fresh), `first` (0), `backend` ("auto", "cuda" or "numpy").

    Raises ValueError for a bad value, an empty space, or a sample too large for memory.
    """
    run = Run.of(**options)
    count = len(run.networks)
    # Joining the batches briefly holds everything twice.
    needed = 2 * count * (graph_bytes(run.plan) + 4 * forecast(run.plan).entries)
    free = run.backend.free_bytes()
    if needed > free:
        otherwise = f", or {ADVICE}" if run.plan.tables.cpts else ""
        raise ValueError(
            f"{count:,} networks need about {format_bytes(needed)} and {format_bytes(free)} "
            f"is free: take them in batches from gpubn.stream{otherwise}"
        )
    return concatenate(list(run.batches()), run.networks)
