"""What `stats` and `uniformity` have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import options as shared
from gpubn.cli import report

if TYPE_CHECKING:
    from gpubn.runs.sampling import Run

_TABLE_OPTIONS = ("states", "alpha", "min_probability", "no_cpts")


def study_options(command: shared.Command) -> shared.Command:
    """They take any command line of `sample`'s, and ignore what it says about tables."""
    decorators = [
        shared.space_options,
        shared.study_run_options,
        shared.cluster_options,
        click.option("--plot", type=Path, metavar="FILE", help="Save a picture: PNG, SVG or PDF."),
        shared.overwrite_option,
        shared.json_option,
        *(
            click.option(f"--{name.replace('_', '-')}", hidden=True, is_flag=name == "no_cpts")
            for name in _TABLE_OPTIONS
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def graph_options(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in shared.given(options).items() if name not in _TABLE_OPTIONS
    }


def checked_plot(plot: Path | None, overwrite: bool) -> Path | None:
    from gpubn.support.figures import check_picture_path
    from gpubn.support.files import user_path

    if plot:
        plot = user_path(plot)
        check_picture_path(plot, overwrite)
    return plot


def with_useful_count(run: "Run", options: dict[str, Any], backend: str) -> "Run":
    from gpubn.runs.plan import network_range
    from gpubn.studies.survey import useful_count

    if options["count"] or options["chains"]:
        return run
    return run.part(network_range(run.networks.start, useful_count(run.plan.space.nodes, backend)))


def run_lines(run: "Run", device: dict[str, Any], seconds: float) -> dict[str, str]:
    lines = report.run_lines(run, device) | {"graphs": report.rate_line(len(run.networks), seconds)}
    del lines["tables"]
    return lines
