"""gpubn problems"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress


@click.command(short_help="Write UAI inference problems, with exact answers.")
@shared.source_argument
@click.option("-o", "--output", required=True, metavar="DIR", help="A folder.")
@click.option(
    "--observed",
    default="0.2",
    metavar="F",
    help="The share of nodes with evidence.  [default: 0.2]",
)
@shared.index_option
@shared.seed_option
@shared.backend_option
@shared.overwrite_option
@shared.json_option
def problems(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Write a STORE or a FILE as UAI inference problems, with evidence and exact answers."""
    print_result(gpubn.problems(source, output, **options, progress=wants_progress()), as_json)
