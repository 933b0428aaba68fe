"""How a run's statistics settle as its chains advance."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.drawing import SteppedChains
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.support.arrays import Array, slices, to_host
from gpubn.support.progress import Progress


def trajectories(
    checkpoints: Sequence[int], run: Run[SamplePlan], progress: Progress
) -> NDArray[np.int64]:
    """Take the raw statistics after each number of steps, as (checkpoint, statistic, chain)."""

    def measure(parent_sets: Array) -> Array:
        return run.backend.analysis.statistics(parent_sets, False)

    return follow(measure, checkpoints, run, progress)


def follow(
    measure: Callable[[Array], Array],
    checkpoints: Sequence[int],
    run: Run[SamplePlan],
    progress: Progress,
) -> NDArray[np.int64]:
    """Apply `measure`, from parent sets to (statistic, chain), after each number of steps."""
    parts = []
    for part in slices(len(run.networks), run.plan.working_bytes, run.backend.batch_bytes):
        chains, found = SteppedChains(run.backend, run.plan.graphs, run.networks[part]), []
        for done, steps in pairwise([0, *checkpoints]):
            chains.advance(done, steps, lambda chain_steps: progress(chain_steps / checkpoints[-1]))
            found.append(to_host(measure(chains.parent_sets())))
        parts.append(np.stack(found))
    return np.concatenate(parts, axis=2)
