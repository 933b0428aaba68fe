"""`Chains`: Markov chains that can be stepped by hand."""

from typing import Unpack

from gpubn.analysis import queries
from gpubn.backends.drawing import SteppedChains
from gpubn.graphs.plan import MAX_STEPS
from gpubn.graphs.schedule import schedule_for
from gpubn.model.keywords import ChainOptions, SpaceOptions, spelled_out
from gpubn.runs.options import sample_run
from gpubn.support.arrays import Array
from gpubn.support.memory import check_memory
from gpubn.support.progress import no_progress
from gpubn.support.values import one_of, whole_number


class _Options(SpaceOptions, ChainOptions, total=False):
    pass


class Chains:
    """These are independent Markov chains, for watching them converge.

    After t steps in all, `adjacency()` equals that of `sample(steps=t)` with the same options.
    The keywords are those of `gpubn.sample`, and by default there is one chain.

    >>> chains = Chains(nodes=8, chains=100, seed=1)
    >>> chains.step(20)
    >>> chains.steps, chains.adjacency().shape
    (20, (100, 8, 8))
    """

    @spelled_out
    def __init__(self, **options: Unpack[_Options]) -> None:
        one_of("method", options.get("method", "auto"), ("auto", "chain", "paper"))
        run = sample_run(**{"chains": 1, **options}, steps=0, cpts=False)
        self._plan, self._networks, self._backend = run.plan.graphs, run.networks, run.backend
        needed = len(self) * run.plan.working_bytes
        check_memory(self._backend.free_bytes, needed, f"`chains` {len(self):,} needs", "run fewer")
        with self._backend.selected():
            self._batch = SteppedChains(self._backend, self._plan, self._networks)
        self._steps = 0
        self._interrupted = False

    @property
    def steps(self) -> int:
        """Each chain has made this many steps so far."""
        return self._steps

    @property
    def default_steps(self) -> int:
        """The graphs are uniform after this many steps."""
        return schedule_for(self._plan.space, self._plan.method, self._plan.rejects).steps

    @property
    def seed(self) -> int:
        """This seed gives the same chains again."""
        return self._plan.seed

    def step(self, steps: int = 1) -> None:
        """Advance every chain by that many steps."""
        end = self._steps + whole_number("steps", steps, 0, MAX_STEPS - self._steps)
        with self._backend.selected():
            self._recover()
            self._interrupted = True
            self._batch.advance(self._steps, end, no_progress)
        self._steps, self._interrupted = end, False

    def adjacency(self) -> Array:
        """Return the graphs, as bool (chains, nodes, nodes) with [k, i, j] for the arc i → j."""
        with self._backend.selected():
            self._recover()
            return queries.adjacency(self._batch.parent_sets())

    def _recover(self) -> None:
        """Replay up to the last finished call, if Ctrl-C may have left a move half made."""
        if self._interrupted:
            self._batch = SteppedChains(self._backend, self._plan, self._networks)
            self._batch.advance(0, self._steps, no_progress)
            self._interrupted = False

    def __len__(self) -> int:
        return len(self._networks)

    def __repr__(self) -> str:
        return f"<Chains: {len(self):,} over {self._plan.space}, {self._steps:,} steps made>"
