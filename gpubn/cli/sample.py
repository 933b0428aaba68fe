"""gpubn sample"""

import json
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress
from gpubn.support.reports import printable
from gpubn.support.values import without_none

if TYPE_CHECKING:
    from gpubn.model.network import Network
    from gpubn.support.reports import Report

_ARCS_SHOWN = 40


@click.command(short_help="Draw random networks.")
@shared.space_options
@click.option(
    "--structure",
    metavar="FILE",
    help="Keep this network's graph, names and states; draw only tables.",
)
@shared.table_options
@click.option("--no-cpts", is_flag=True, help="Graphs and state counts only, with no tables.")
@shared.run_options
@click.option("-o", "--output", metavar="PATH", help="A folder, or a file such as net.bifxml.")
@click.option(
    "--format",
    "file_format",
    metavar=shared.FORMAT_NAMES,
    help="Write a file for each network, not a store.",
)
@click.option(
    "--resume", is_flag=True, help="Finish or repair the store at PATH; start it if there is none."
)
@shared.overwrite_option
@shared.cluster_options
@shared.json_option
def sample(
    no_cpts: bool,
    output: str | None,
    file_format: str | None,
    resume: bool,
    overwrite: bool,
    scheduler: str | None,
    workers: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw networks. With -o DIR, stream them to a Parquet store."""

    def announce(run: "Report") -> None:
        """Print the run at once, so that even one that is killed has told its seed."""
        if not as_json:
            print_result(run, as_json)
        elif output and file_format and options["seed"] is None:  # no manifest will hold it
            click.echo(f"seed {run['seed']}", err=True)

    asked: dict[str, Any] = without_none(options) | ({"cpts": False} if no_cpts else {})
    how = scheduler, workers, wants_progress(), announce
    shown: list[Network] = []
    if output is not None:
        from gpubn.api.sample_to import draw_to

        result = draw_to(output, file_format, resume, overwrite, asked, *how)
    elif file_format or resume:
        needy = "resume" if resume else "format"
        raise ValueError(f"`{needy}` needs a place to write to: add -o PATH")
    else:
        from gpubn.api.preview import preview

        result, shown = preview(asked, *how)

    if as_json:
        graphs = [{"id": network.id, "arcs": network.arcs()} for network in shown]
        click.echo(json.dumps({**result, "graphs": graphs}))
        return
    print_result(result, as_json)
    for network in shown:
        click.echo("\n" + click.wrap_text(_arcs_line(network), subsequent_indent="  "))


def _arcs_line(network: "Network") -> str:
    names = range(network.nodes) if network.batch.names.are_default else network.names
    arcs = [f"{names[parent]}->{names[child]}" for parent, child in network.arcs()]
    listed = " ".join(arcs[:_ARCS_SHOWN] + ["..."] * (len(arcs) > _ARCS_SHOWN))
    return f"network {network.id}, {len(arcs)} arcs: {printable(listed)}"
