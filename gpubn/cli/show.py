"""gpubn show"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result


@click.command(short_help="Make a picture of a network.")
@shared.source_argument
@shared.one_index_option
@click.option("-o", "--output", required=True, metavar="FILE", help="A .png, .svg or .pdf file.")
@shared.overwrite_option
@shared.json_option
def show(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Make a picture of a network of a STORE or a FILE, with its tables if it is small."""
    print_result(gpubn.show(source, output, **options), as_json)
