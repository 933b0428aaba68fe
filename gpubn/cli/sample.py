"""gpubn sample"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import options as shared
from gpubn.cli import report

if TYPE_CHECKING:
    from gpubn.network import Network
    from gpubn.networks import Networks

_GRAPHS_SHOWN = 3
_ARCS_SHOWN = 40


@click.command()
@shared.space_options
@shared.table_options
@click.option("--no-cpts", is_flag=True, help="Graphs only.")
@shared.run_options
@click.option(
    "-o", "--output", type=Path, metavar="PATH", help="A folder, or a file such as net.bifxml."
)
@click.option(
    "--format",
    "file_format",
    metavar="xmlbif|bif|net|uai|dot|modelstring|csv",
    help="Write a file for each network, not a store.",
)
@shared.overwrite_option
@shared.json_option
def sample(
    no_cpts: bool,
    output: Path | None,
    file_format: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw networks. With -o DIR, stream them to a Parquet store."""
    from gpubn.sampling import Run

    if file_format and not output:
        raise ValueError("`format` needs a place to write to: add -o PATH")
    run = Run.of(cpts=not no_cpts, **shared.given(options))
    device = run.device_facts()
    shown: list[Network] = []
    began = time.perf_counter()
    with report.progress_bar(len(run.networks)) as progress:
        if output:
            from gpubn.io.output import write_run

            output = output.expanduser()
            write_run(run, output, file_format, overwrite, progress)
        else:
            shown = _first_few(run.batches(progress))
    seconds = time.perf_counter() - began

    if as_json:
        timing = {"seconds": seconds, "rate": len(run.networks) / seconds}
        graphs = [{"id": network.id, "arcs": network.arcs()} for network in shown]
        report.print_json(
            report.run_facts(run, device)
            | timing
            | {"output": output and str(output), "graphs": graphs}
        )
        return
    lines = report.run_lines(run, device) | {"rate": report.rate_line(len(run.networks), seconds)}
    report.print_lines(lines | ({"output": str(output)} if output else {}))
    for network in shown:
        arcs = [f"{parent}->{child}" for parent, child in network.arcs()]
        listed = " ".join(arcs[:_ARCS_SHOWN] + ["..."] * (len(arcs) > _ARCS_SHOWN))
        click.echo(
            "\n"
            + click.wrap_text(
                f"network {network.id}, {len(arcs)} arcs: {listed}", subsequent_indent="  "
            )
        )


def _first_few(batches: "Iterator[Networks]") -> "list[Network]":
    """Draw every batch, and keep the first few graphs."""
    from gpubn.arrays import to_host

    kept: list[Network] = []
    for batch in batches:
        if len(kept) < _GRAPHS_SHOWN:
            kept.extend(batch.without_tables()[: _GRAPHS_SHOWN - len(kept)])
    to_host(batch.states[-1])  # waits for the GPU, so that the rate is true
    return kept
