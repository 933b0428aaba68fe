"""Markov chains that can be stepped by hand."""

from typing import Unpack

from gpubn.backends import choose_backend
from gpubn.runs.plan import MAX_NETWORKS, MAX_STEPS, Plan, SpaceOptions, network_range
from gpubn.runs.sampling import chain_bytes
from gpubn.support import bits
from gpubn.support.arrays import Array
from gpubn.support.progress import no_progress
from gpubn.support.values import Number, format_bytes, one_of, whole_number


class Chains:
    """Independent chains, for watching them converge.

    After t steps in all, `adjacency()` equals that of `sample(steps=t)` with the same options.
    """

    def __init__(
        self,
        *,
        chains: Number = 1,
        method: str = "auto",
        seed: Number | None = None,
        first: Number = 0,
        backend: str = "auto",
        **space: Unpack[SpaceOptions],
    ) -> None:
        method = one_of("method", method, ("auto", "chain", "paper"))
        self._plan = Plan.of(method=method, seed=seed, cpts=False, chains_wanted=True, **space)
        self._networks = network_range(first, whole_number("chains", chains, 1, MAX_NETWORKS))
        self._backend = choose_backend(backend)
        needed, free = len(self) * chain_bytes(self._plan), self._backend.free_bytes()
        if needed > free:
            raise ValueError(
                f"`chains` {len(self):,} needs about {format_bytes(needed)} "
                f"and {format_bytes(free)} is free"
            )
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
        """How many `sample` would make."""
        return self._plan.steps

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
            return bits.unpack(self._backend.xp, self._batch.parent_rows())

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
