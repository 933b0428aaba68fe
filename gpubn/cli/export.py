"""gpubn export"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress


@click.command(short_help="Write networks as files for other programs.")
@shared.source_argument
@click.option("--format", metavar=shared.FORMAT_NAMES, help="[default: by the ending of PATH]")
@click.option(
    "-o", "--output", required=True, metavar="PATH", help="A folder, or a file for one network."
)
@shared.index_option
@shared.overwrite_option
@shared.json_option
def export(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Write the networks of a STORE, or of a network's FILE, for other programs."""
    print_result(gpubn.export(source, output, **options, progress=wants_progress()), as_json)
