"""gpubn show"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result


@click.command()
@shared.source_argument
@shared.one_index_option
@click.option("-o", "--output", required=True, metavar="FILE", help="A .png, .svg or .pdf file.")
@shared.overwrite_option
@shared.json_option
def show(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Draw a network of a STORE or a FILE, with its tables if it is small."""
    print_result(gpubn.show(source, output, **options), as_json)
