"""python -m scripts.calibration --help"""

import math
import sys
from itertools import islice
from typing import Any

import click
import numpy as np

from gpubn.graphs.schedule import chain_schedule
from gpubn.graphs.space import Space
from gpubn.graphs.statistics import LABEL_FREE
from gpubn.runs.options import sample_run
from gpubn.runs.workers import ThisProcess
from gpubn.studies.convergence import trajectories
from gpubn.studies.testing import FALSE_ALARM_RATE, Study
from gpubn.support.progress import no_progress
from scripts.calibration import transitions

SPACES: list[dict[str, Any]] = [
    {"nodes": 10},
    {"nodes": 16, "max_degree": 3},
    {"nodes": 16, "arcs": 116},
    {"nodes": 16, "max_degree": 8, "arcs": 64},
    {"nodes": 20, "max_parents": 2, "max_children": 2, "arcs": 36},
    {"nodes": 30, "max_degree": 4, "arcs": 60},
    {"nodes": 30, "max_parents": 2, "arcs": 57},
    {"nodes": 32},
    {"nodes": 32, "max_degree": 4},
    {"nodes": 32, "max_degree": 2},
    {"nodes": 32, "kind": "dag", "max_arcs": 16},
    {"nodes": 32, "arcs": 150},
    {"nodes": 37, "max_parents": 4, "max_arcs": 46},
    {"nodes": 37, "max_arcs": 37},
    {"nodes": 64, "kind": "polytree"},
    {"nodes": 64, "max_parents": 1},
    {"nodes": 64, "max_degree": 16},
    {"nodes": 65, "max_degree": 3},
    {"nodes": 65, "max_degree": 4},
    {"nodes": 100, "max_degree": 4},
    {"nodes": 100, "max_parents": 3},
    {"nodes": 256, "max_degree": 8},
    {"nodes": 257, "max_degree": 4},
    {"nodes": 300, "arcs": 600},
    {"nodes": 500, "kind": "polytree", "max_degree": 3},
    {"nodes": 1000, "max_degree": 4},
    {"nodes": 1041, "max_parents": 3, "max_arcs": 1397},
]
STAGES = 16
"""Checkpoints in a default run."""
MOST_CHAINS = 2**17
"""Every chain's statistics at every checkpoint are held on the host."""

backend_option = click.option("--backend", default="auto")


@click.group()
def main() -> None:
    """Check the default steps, and the test that checks them. Each command exits 1 on a miss."""


@main.command()
@click.option("--nodes", default=transitions.MAX_NODES, help="The largest size.")
def exact(nodes: int) -> None:
    """Total-variation distance at the default steps, in every small space. The bar is 1e-6."""
    worst = 0.0
    for size in range(2, nodes + 1):
        distances = {}
        for space in transitions.all_spaces(size):
            schedule = chain_schedule(space)
            law = next(islice(transitions.laws(space, schedule.cycle), schedule.steps, None))
            distances[space] = abs(law - transitions.uniform_law(space)).sum() / 2
        space = max(distances, key=distances.__getitem__)
        click.echo(
            f"{size} nodes, {len(distances)} spaces: at most {distances[space]:.1e} ({space})"
        )
        worst = max(worst, distances[space])
    sys.exit(bool(worst >= 1e-6))


@main.command()
@click.option("--effort", default=3e7, help="Chains times steps times √nodes, for each space.")
@click.option("--rows", default=":", help="A slice of the spaces, such as 0:5.")
@backend_option
def bias(effort: float, rows: str, backend: str) -> None:
    """The worst label-free bias on the way to the default steps. The bar is 0.01 sd.

    No affordable sample resolves that, so the last bias above the noise is carried forward at the
    slowest rate at which that statistic is seen to forget itself, from 1 to 2 times the default.
    """
    click.echo("| Space | Steps | Chains | Noise | At 1/4 | At 1/2 | At default | Projected |")
    worst = 0.0
    for options in SPACES[slice(*(int(end) if end else None for end in rows.split(":")))]:
        steps = chain_schedule(Space.of(**options)).steps
        chains = min(max(128, int(effort / steps / options["nodes"] ** 0.5)), MOST_CHAINS)
        run = sample_run(**options, chains=chains, seed=1, cpts=False, backend=backend)
        checkpoints = [run.plan.graphs.steps * at // STAGES for at in range(2 * STAGES + 1)]
        found = trajectories(checkpoints, run, no_progress)[:, : len(LABEL_FREE)].astype(float)
        settled = found[STAGES + 1 :]
        scores = (found - settled.mean(axis=(0, 2))[:, None]) / settled.std(axis=(0, 2)).clip(0.05)[
            :, None
        ]
        biases, noise = abs(scores.mean(axis=2)), 3 / math.sqrt(chains)
        projected = max(_projected(scores[:, at], noise) for at in range(len(LABEL_FREE)))
        cells = [f"{biases[STAGES * quarters // 4].max():.3f}" for quarters in (1, 2, 4)]
        row = [
            run.plan.graphs.space,
            f"{run.plan.graphs.steps:,}",
            f"{chains:,}",
            f"{noise:.3f}",
            *cells,
            f"{projected:.1e}",
        ]
        click.echo(f"| {' | '.join(map(str, row))} |")
        worst = max(worst, projected)
    sys.exit(bool(worst >= 0.01))


def _projected(scores: Any, noise: float) -> float:
    """`scores` is one statistic, standardised: (checkpoint, chain)."""
    settled = scores[STAGES + 1 :]
    memory = np.array(
        [(settled[: STAGES - lag] * settled[lag:]).mean() for lag in range(STAGES // 2)]
    )
    if memory[0] < 0.5:  # it hardly varies, so there is no rate to measure
        return 0.0
    lag = max(1, int(np.cumprod(memory > max(0.1, noise / 2)).sum()) - 1)
    kept_per_stage = (max(memory[lag], 0.02) / memory[lag // 2]) ** (1 / (lag - lag // 2))
    biases = abs(scores[: STAGES + 1].mean(axis=1))
    clear = np.flatnonzero(biases > max(0.1, 1.5 * noise)).max(initial=0)
    return float(max(biases[clear], 0.1) * kept_per_stage ** (STAGES - clear))


@main.command()
@click.option("--seeds", default=1000)
@backend_option
def false_alarms(seeds: int, backend: str) -> None:
    """How often `gpubn uniformity` rejects runs that are uniform."""
    runs: list[dict[str, Any]] = [
        {"nodes": 3, "count": 100},
        {"nodes": 4, "count": 5000},
        {"nodes": 5, "kind": "dag", "count": 1000},
        {"nodes": 9, "kind": "dag", "chains": 200},
    ]
    verdicts = []
    for options in runs:
        studies = (
            sample_run(**options, seed=seed, cpts=False, backend=backend) for seed in range(seeds)
        )
        p_values = np.array(
            [
                Study.of(run, run.backend.name).carry_out(ThisProcess(), no_progress).p_value
                for run in studies
            ]
        )
        below = ", ".join(
            f"{(p_values < level).sum()} under {level}" for level in (FALSE_ALARM_RATE, 0.01, 0.1)
        )
        click.echo(f"{options}: of {seeds} p-values, {below}")
        verdicts += list(p_values < FALSE_ALARM_RATE)
    expected = FALSE_ALARM_RATE * len(verdicts)
    sys.exit(bool(sum(verdicts) > expected + 3 * math.sqrt(expected) + 1))


if __name__ == "__main__":
    main()
