"""What commands print."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from gpubn.runs.plan import Plan
    from gpubn.runs.sampling import Run


@contextmanager
def progress_bar(total: int, unit: str = "networks") -> Iterator[Callable[[float], object]]:
    """On stderr, if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        total=total, unit=f" {unit}", unit_scale=True, leave=False, delay=0.5, smoothing=0.05
    ) as bar:
        yield lambda done: bar.update(min(done, total - bar.n))


def print_lines(lines: dict[str, str]) -> None:
    width = max(map(len, lines)) + 2
    for name, value in lines.items():
        click.echo(f"{name:{width}}{value}")


def print_json(facts: dict[str, Any]) -> None:
    click.echo(json.dumps(facts))


def plan_lines(plan: "Plan") -> dict[str, str]:
    tables = plan.tables
    states = "-".join(map(str, sorted({tables.fewest_states, tables.most_states})))
    floor = f", min probability {tables.min_probability:g}" * (tables.floor > 1)
    return {
        "space": str(plan.space),
        "tables": f"{states} states, alpha {tables.alpha:g}{floor}" if tables.cpts else "none",
        "method": plan.method + (f" ({plan.caveat})" if plan.caveat else ""),
        "steps": "none" if plan.method == "exact" else str(plan.steps),
        "seed": str(plan.seed),
    }


def run_facts(run: "Run", device: dict[str, Any]) -> dict[str, Any]:
    extent = {"first": run.networks.start, "count": len(run.networks), "chains": run.most_chains}
    return run.plan.settings() | {"caveat": run.plan.caveat} | extent | device


def run_lines(run: "Run", device: dict[str, Any]) -> dict[str, str]:
    where = f"{device['backend']} on {device['device']}"
    if device["why_not_gpu"]:
        where += f" (no GPU: {device['why_not_gpu']}; see `gpubn info`)"
    return plan_lines(run.plan) | {"device": where}


def rate_line(count: int, seconds: float) -> str:
    rate = count / seconds
    return f"{count:,} in {seconds:,.2f} s, {rate:,.{0 if rate > 100 else 2}f} per second"
