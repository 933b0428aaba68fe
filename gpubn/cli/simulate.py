"""gpubn simulate"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress


@click.command(short_help="Draw rows of data from networks.")
@shared.source_argument
@click.option("--rows", required=True, metavar="R", help="Rows from each network.")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .csv or .parquet file.")
@shared.index_option
@click.option(
    "--do", multiple=True, metavar="NODE=STATE", help="Hold a node at a state; may be repeated."
)
@shared.given_option
@click.option(
    "--intervene",
    metavar="F",
    help="In this share of rows, force one random node; a last column names it.",
)
@click.option("--missing", default="0", metavar="F", help="Leave this share of cells blank.")
@click.option("--hidden", default="0", metavar="N", help="Leave out this many random nodes.")
@shared.seed_option
@shared.backend_option
@shared.overwrite_option
@shared.json_option
def simulate(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Draw data from the networks of a STORE, or from a network's FILE.

    For a store, without --index, a first column gives each row's network.
    """
    print_result(
        gpubn.simulate_to(source, output, **options, progress=wants_progress()),
        as_json,
    )
