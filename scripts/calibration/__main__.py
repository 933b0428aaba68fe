"""python -m scripts.calibration --help"""

import math
import sys
from typing import Any

import click
import numpy as np

from gpubn.graphs.regimes import mixing_of
from gpubn.graphs.space import Space
from gpubn.graphs.walk_windows import LEFT_OUT
from gpubn.runs.options import sample_run
from gpubn.runs.workers import ThisProcess
from gpubn.studies.verdict import FALSE_ALARM_RATE, Study
from gpubn.support.progress import no_progress
from scripts.calibration import transitions
from scripts.calibration.relaxation import BY_NAME, Trajectories, least_rounds
from scripts.calibration.spaces import SPACES, SPACES_UNDER_A_WIDTH
from scripts.calibration.windows import left_out, served_limits

effort_option = click.option(
    "--effort", default=3e7, help="Chains times steps times √nodes, for each space."
)
width_option = click.option("--width", is_flag=True, help="The spaces with a limit on width.")
backend_option = click.option("--backend", default="auto")


@click.group()
def main() -> None:
    """Check and refit the default steps, and check their test. A check exits 1 on a miss."""


def _to_four_places(bias: float) -> str:
    """Write a bias to four decimals, as noisy samples cannot vouch for more."""
    return f"{bias:.4f}" if bias >= 1e-4 else "< 0.0001"


@main.command()
@click.option("--nodes", default=transitions.MAX_NODES, help="The largest size.")
@width_option
def exact(nodes: int, width: bool) -> None:
    """Compute every small space's distance from uniform at the default steps. The bar is 1e-6."""
    worst = 0.0
    for size in range(2, nodes + 1):
        spaces = (transitions.all_spaces_under_a_width if width else transitions.all_spaces)(size)
        distances = {space: transitions.distance_at_default_steps(space) for space in spaces}
        if distances:
            space = max(distances, key=distances.__getitem__)
            click.echo(
                f"{size} nodes, {len(spaces)} spaces: at most {distances[space]:.1e} ({space})"
            )
            worst = max(worst, distances[space])
    sys.exit(bool(worst >= 1e-6))


@main.command()
@click.argument("sizes", nargs=-1, type=int, required=True)
def windows(sizes: tuple[int, ...]) -> None:
    """Measure the share of walks that the tables leave out, on these numbers of nodes."""
    worst = 0.0
    for nodes in sizes:
        shares = {limits: left_out(limits, nodes) for limits in served_limits(nodes)}
        limits = max(shares, key=shares.__getitem__)
        click.echo(f"{nodes} nodes, {len(shares)} limits: at most {shares[limits]:.0e} ({limits})")
        worst = max(worst, shares[limits])
    sys.exit(bool(worst >= LEFT_OUT))


@main.command()
@effort_option
@click.option("--spaces", default=":", help="A slice of the spaces, such as 0:5.")
@backend_option
@width_option
def bias(effort: float, spaces: str, width: bool, backend: str) -> None:
    """Measure the worst label-free bias on the way to the default steps. The bar is 0.01 sd.

    No affordable sample resolves that, so the last bias above the noise is carried forward at the
    slowest rate at which that statistic is seen to forget itself, from 1 to 2 times the default.
    """
    click.echo("| Space | Steps | Chains | Noise | At 1/4 | At 1/2 | At default | Extrapolated |")
    worst = 0.0
    listed = SPACES_UNDER_A_WIDTH if width else SPACES
    for options in listed[slice(*(int(end) if end else None for end in spaces.split(":")))]:
        found = Trajectories.measure(options, effort, backend)
        biases = " | ".join(f"{found.bias_at(share):.3f}" for share in (1 / 4, 1 / 2, 1))
        click.echo(
            f"| {found.space} | {found.steps:,} | {found.chains:,} | {found.noise:.3f} "
            f"| {biases} | {_to_four_places(found.projected_bias)} |"
        )
        worst = max(worst, found.projected_bias)
    sys.exit(bool(worst >= 0.01))


@main.command()
@click.argument("regime", type=click.Choice(list(BY_NAME)))
@effort_option
@click.option("--nodes", default=128, help="The largest size.")
@backend_option
def refit(regime: str, effort: float, nodes: int, backend: str) -> None:
    """Measure the spaces in one regime, and find the least `rounds` that covers them all.

    The other constants are held as they are. Keep a margin, as the measurements are noisy and the
    spaces few; and afterwards run `exact`, since small spaces may need more.
    """
    click.echo("| Space | Regimes | Relaxation in the table | Measured | Needs rounds of |")
    needed = []
    for options in SPACES + SPACES_UNDER_A_WIDTH:
        mixing = mixing_of(Space.of(**options))
        if regime in mixing.regimes and options["nodes"] <= nodes:
            found = Trajectories.measure(options, effort, backend)
            needed.append(least_rounds(regime, found.space, found.relaxation))
            click.echo(
                f"| {found.space} | {', '.join(mixing.regimes)} | {mixing.relaxation:.3f} "
                f"| {found.relaxation:.3f} | {needed[-1]:.3f} |"
            )
    if not needed:
        raise click.UsageError(f"no space of up to {nodes} nodes is in {regime}: raise --nodes")
    now = BY_NAME[regime]["rounds"]
    click.echo(f"{regime} has rounds={now}, and these spaces need {max(needed):.3f}")


@main.command()
@click.option("--seeds", default=1000)
@backend_option
def false_alarms(seeds: int, backend: str) -> None:
    """Count how often `gpubn uniformity` rejects runs that are uniform."""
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
