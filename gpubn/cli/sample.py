"""gpubn sample"""

import heapq
import time
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpubn.cli import options as shared
from gpubn.cli import report

if TYPE_CHECKING:
    from gpubn.model.network import Network
    from gpubn.runs.sampling import Run
    from gpubn.support.progress import Progress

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
@click.option(
    "--resume", is_flag=True, help="Finish or mend the store at PATH; start it if there is none."
)
@shared.overwrite_option
@shared.cluster_options
@shared.json_option
def sample(
    no_cpts: bool,
    output: Path | None,
    file_format: str | None,
    resume: bool,
    overwrite: bool,
    scheduler: str | None,
    workers: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw networks. With -o DIR, stream them to a Parquet store."""
    from gpubn.runs.sampling import Run
    from gpubn.runs.workers import open_workers
    from gpubn.store.output import Destination
    from gpubn.support.files import user_path

    if not output and (file_format or resume):
        raise ValueError(
            f"`{'resume' if resume else 'format'}` needs a place to write to: add -o PATH"
        )
    output = output and user_path(output)
    destination = output and Destination.of(output, file_format, overwrite, resume)
    asked: dict[str, Any] = shared.given(options) | ({"cpts": False} if no_cpts else {})
    run = destination.run_for(asked) if destination else Run.of(**asked)
    shown: list[Network] = []
    drawn = len(run.networks)
    with open_workers(scheduler, workers, run.backend_name) as pool:
        device = pool.device_facts(run)
        began = time.perf_counter()
        with report.progress_bar(len(run.networks)) as progress:
            if destination:
                drawn = destination.write(run, pool, progress)
            else:
                firsts = chain.from_iterable(pool.map(_first_few, pool.split(run), progress))
                shown = heapq.nsmallest(_GRAPHS_SHOWN, firsts, key=lambda network: network.id)
        seconds = time.perf_counter() - began

    if as_json:
        timing = {"drawn": drawn, "seconds": seconds, "rate": drawn / seconds}
        graphs = [{"id": network.id, "arcs": network.arcs()} for network in shown]
        report.print_json(
            report.run_facts(run, device)
            | timing
            | {"output": output and str(output), "graphs": graphs}
        )
        return
    lines = report.run_lines(run, device)
    if drawn < len(run.networks):
        lines["kept"] = f"{len(run.networks) - drawn:,} of {len(run.networks):,}, already stored"
    if drawn:
        lines["rate"] = report.rate_line(drawn, seconds)
    report.print_lines(lines | ({"output": click.format_filename(output)} if output else {}))
    for network in shown:
        arcs = [f"{parent}->{child}" for parent, child in network.arcs()]
        listed = " ".join(arcs[:_ARCS_SHOWN] + ["..."] * (len(arcs) > _ARCS_SHOWN))
        click.echo(
            "\n"
            + click.wrap_text(
                f"network {network.id}, {len(arcs)} arcs: {listed}", subsequent_indent="  "
            )
        )


def _first_few(run: "Run", progress: "Progress") -> "list[Network]":
    """Draw every batch, and keep the first few graphs."""
    kept: list[Network] = []
    for batch in run.batches(progress):
        if len(kept) < _GRAPHS_SHOWN:
            kept.extend(batch.without_tables()[: _GRAPHS_SHOWN - len(kept)])
    run.backend.wait()  # so that the rate is true
    return kept
