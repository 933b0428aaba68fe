"""How a run's statistics settle as its chains advance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.support.arrays import slices, to_host
from gpubn.support.progress import Progress


def trajectories(
    checkpoints: Sequence[int], run: Run[SamplePlan], progress: Progress
) -> NDArray[np.int64]:
    """Raw statistics after each number of steps: (checkpoint, statistic, chain)."""
    backend, found = (
        run.backend,
        np.empty((len(checkpoints), len(RAW_STATISTICS), len(run.networks)), np.int64),
    )
    for part in slices(len(run.networks), run.plan.working_bytes, backend.batch_bytes):
        chains, done = backend.start_chains(run.plan.graphs, run.networks[part]), 0
        for at, steps in enumerate(checkpoints):
            chains.advance(done, steps, lambda chain_steps: progress(chain_steps / checkpoints[-1]))
            found[at, :, part] = to_host(backend.analysis.statistics(chains.parent_sets(), False))
            done = steps
    return found
