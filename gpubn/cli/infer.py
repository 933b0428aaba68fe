"""gpubn infer"""

from typing import Any

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result


@click.command(short_help="Print a network's exact marginals.")
@shared.source_argument
@shared.given_option
@shared.one_index_option
@shared.backend_option
@shared.json_option
def infer(source: str, as_json: bool, **options: Any) -> None:
    """Print the exact marginals of a network of a STORE or a FILE."""
    print_result(gpubn.infer(source, **options), as_json)
