"""gpubn infer"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress


@click.command(short_help="Print a network's exact marginals.")
@shared.source_argument
@shared.given_option
@click.option("--evidence", metavar="FILE", help="Observations in the UAI competitions' format.")
@click.option(
    "--nodes",
    multiple=True,
    metavar="NODE,...",
    help="Only these nodes' marginals, such as HR,BP; may be repeated.",
)
@click.option("--cases", metavar="FILE", help="A CSV or Parquet file, with a row for each case.")
@click.option(
    "-o", "--output", metavar="FILE", help="A .csv or .parquet file for the answers to --cases."
)
@shared.one_index_option
@shared.backend_option
@shared.overwrite_option
@shared.json_option
def infer(
    source: str, nodes: tuple[str, ...], output: str | None, as_json: bool, **options: Any
) -> None:
    """Print the exact marginals of a network of a STORE or a FILE.

    With --cases, write each case's marginals and log-probability to a file instead.
    """
    options |= {
        "nodes": ",".join(nodes) if nodes else None,
        "path": output,
        "progress": wants_progress(),
    }
    print_result(gpubn.infer(source, **options), as_json)
