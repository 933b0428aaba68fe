"""Markov chains that can be stepped by hand."""

from gpubn.analysis import queries
from gpubn.graphs.plan import MAX_STEPS
from gpubn.graphs.schedule import schedule_for
from gpubn.runs.options import sample_run
from gpubn.support.arrays import Array
from gpubn.support.memory import check_room
from gpubn.support.progress import no_progress
from gpubn.support.values import Number, given, one_of, whole_number


class Chains:
    """Independent chains, for watching them converge.

    After t steps in all, `adjacency()` equals that of `sample(steps=t)` with the same options.
    The keywords are those of `gpubn.sample`.

    >>> chains = Chains(nodes=8, chains=100, seed=1)
    >>> chains.step(20)
    >>> chains.steps, chains.adjacency().shape
    (20, (100, 8, 8))
    """

    def __init__(
        self,
        *,
        nodes: Number | None = None,
        kind: str | None = None,
        max_degree: Number | None = None,
        max_parents: Number | None = None,
        max_children: Number | None = None,
        min_arcs: Number | None = None,
        max_arcs: Number | None = None,
        arcs: Number | None = None,
        max_width: Number | None = None,
        chains: Number = 1,
        method: str = "auto",
        seed: Number | None = None,
        first: Number = 0,
        backend: str = "auto",
    ) -> None:
        one_of("method", method, ("auto", "chain", "paper"))
        run = sample_run(**{"chains": 1} | given(locals(), "self"), steps=0, cpts=False)
        self._plan, self._networks, self._backend = run.plan.graphs, run.networks, run.backend
        needed = len(self) * run.plan.working_bytes
        check_room(self._backend.free_bytes, needed, f"`chains` {len(self):,} needs", "run fewer")
        with self._backend.selected():
            self._batch = self._backend.start_chains(self._plan, self._networks)
        self._steps = 0
        self._interrupted = False

    @property
    def steps(self) -> int:
        """How many each chain has made."""
        return self._steps

    @property
    def default_steps(self) -> int:
        """How many it takes for the graphs to be uniform."""
        return schedule_for(self._plan.space, self._plan.method, self._plan.rejects).steps

    @property
    def seed(self) -> int:
        return self._plan.seed

    def step(self, steps: Number = 1) -> None:
        end = self._steps + whole_number("steps", steps, 0, MAX_STEPS - self._steps)
        with self._backend.selected():
            self._recover()
            self._interrupted = True
            self._batch.advance(self._steps, end, no_progress)
        self._steps, self._interrupted = end, False

    def adjacency(self) -> Array:
        """bool (chains, nodes, nodes), on the chains' backend: [k, i, j] is the arc i → j."""
        with self._backend.selected():
            self._recover()
            return queries.adjacency(self._batch.parent_sets())

    def _recover(self) -> None:
        """Ctrl-C can leave a move half made, so replay up to the last finished call."""
        if self._interrupted:
            self._batch = self._backend.start_chains(self._plan, self._networks)
            self._batch.advance(0, self._steps, no_progress)
            self._interrupted = False

    def __len__(self) -> int:
        return len(self._networks)

    def __repr__(self) -> str:
        return f"<Chains: {len(self):,} over {self._plan.space}, {self._steps:,} steps made>"
