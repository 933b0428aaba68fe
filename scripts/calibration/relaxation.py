"""How fast chains forget their start, and how to fit `gpubn.graphs.regimes` to that.

Chains are followed to twice the default steps. The second half of that run is taken as settled. It
gives each statistic's true mean, and the rate at which the statistic loses its memory. The first
half shows the bias on the way there.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from gpubn.graphs.regimes import FOR_THE_REST, FOR_TREES, UNDER_A_WIDTH, mixing_of
from gpubn.graphs.schedule import chain_schedule
from gpubn.graphs.space import Space
from gpubn.graphs.statistics import LABEL_FREE, RAW_STATISTICS
from gpubn.runs.options import sample_run
from gpubn.studies.convergence import follow
from gpubn.support import bits
from gpubn.support.arrays import Array, Ints, slices, to_host
from gpubn.support.progress import no_progress

BY_NAME = {each.func.__name__: each.keywords for each in FOR_TREES + FOR_THE_REST + UNDER_A_WIDTH}
"""These are each regime's constants."""

STAGES = 16
"""A default run has this many checkpoints."""
MOST_CHAINS = 2**17
"""Every chain's statistics at every checkpoint are held on the host."""


def total_distances(parent_sets: NDArray[np.uint32]) -> Ints:
    """Sum the lengths of the shortest paths between all connected pairs, ignoring directions."""
    count, nodes, _ = parent_sets.shape
    totals = np.zeros(count, np.int64)
    for part in slices(count, nodes**2, 2**20):
        arcs, seen = bits.unpack(np, parent_sets[part]), np.eye(nodes, dtype=bool)
        around = (arcs | arcs.swapaxes(1, 2)).astype(np.float32)
        for distance in range(1, nodes):
            fresh = (seen.astype(np.float32) @ around > 0) & ~seen
            if not fresh.any():
                break
            totals[part] += distance * fresh.sum(axis=(1, 2))
            seen = seen | fresh
    return totals


@dataclass(frozen=True)
class Trajectories:
    space: Space
    steps: int
    scores: NDArray[np.float64]
    """Entry [statistic, checkpoint, chain] is in standard deviations from the settled mean."""

    @classmethod
    def measure(cls, options: dict[str, Any], effort: float, backend: str) -> "Trajectories":
        space = Space.of(**options)
        steps = chain_schedule(space).steps
        chains = min(max(128, int(effort / steps / math.sqrt(space.nodes))), MOST_CHAINS)
        run = sample_run(**options, chains=chains, seed=1, cpts=False, backend=backend)
        checkpoints = [steps * at // STAGES for at in range(2 * STAGES + 1)]

        def measure(parent_sets: Array) -> Ints:
            raw = to_host(run.backend.analysis.statistics(parent_sets, False))
            raw = raw[[RAW_STATISTICS.index(name) for name in LABEL_FREE]]
            if space.max_width is None:
                return raw
            # A narrow graph is slowest to forget its overall shape, and its hubs. The statistics
            # of degrees already follow the hubs.
            return np.vstack([raw, total_distances(to_host(parent_sets))])

        found = follow(measure, checkpoints, run, no_progress).swapaxes(0, 1)
        settled = found[:, STAGES + 1 :]
        deviations = settled.std(axis=(1, 2), keepdims=True).clip(0.05)
        return cls(space, steps, (found - settled.mean(axis=(1, 2), keepdims=True)) / deviations)

    @property
    def chains(self) -> int:
        return int(self.scores.shape[2])

    @property
    def noise(self) -> float:
        """Return three standard errors of a mean."""
        return 3 / math.sqrt(self.chains)

    def bias_at(self, share: float) -> float:
        """Return the worst error in a mean, after this share of the default steps."""
        return float(abs(self.scores[:, round(share * STAGES)].mean(axis=1)).max())

    @property
    def projected_bias(self) -> float:
        """Carry the last bias that is clear of the noise forward to the default steps."""
        worst = 0.0
        for scores in self.scores:
            biases = abs(scores[: STAGES + 1].mean(axis=1))
            clear = np.flatnonzero(biases > max(0.1, 1.5 * self.noise)).max(initial=0)
            if kept := self._kept_per_stage(scores):
                worst = max(worst, max(biases[clear], 0.1) * kept ** (STAGES - clear))
        return float(worst)

    @property
    def relaxation(self) -> float:
        """Return the rounds in which the slowest statistic's memory falls by a factor e."""
        kept = max(map(self._kept_per_stage, self.scores))
        steps_a_round = self.space.nodes * len(mixing_of(self.space).cycle)
        return -self.steps / STAGES / steps_a_round / math.log(kept)

    def _kept_per_stage(self, scores: NDArray[np.float64]) -> float:
        """Return the share of its memory that a statistic keeps over a stage, or 0 if flat."""
        settled = scores[STAGES + 1 :]
        lags = range(STAGES // 2)
        memory = np.array([(settled[: STAGES - lag] * settled[lag:]).mean() for lag in lags])
        if memory[0] < 0.5:
            return 0.0
        # Memory fades fastest at first, so take the rate from the longest lags that still show it.
        lag = max(1, int(np.cumprod(memory > max(0.1, self.noise / 2)).sum()) - 1)
        return float((max(memory[lag], 0.02) / memory[lag // 2]) ** (1 / (lag - lag // 2)))


def least_rounds(name: str, space: Space, measured: float) -> float:
    """Find the least value of a regime's `rounds` at which the table allows for that relaxation.

    It is 0 if the other regimes already do, or if this one adds nothing in that space.
    """

    def margin(rounds: float) -> float:
        return mixing_of(space, **{name: {"rounds": rounds}}).relaxation - measured

    ample = 1000 * BY_NAME[name]["rounds"]
    return float(optimize.brentq(margin, 0, ample)) if margin(0) < 0 < margin(ample) else 0.0
