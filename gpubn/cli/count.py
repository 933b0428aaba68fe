"""gpubn count"""

from decimal import Decimal
from typing import Any

import click

import gpubn
from gpubn.cli import options as shared


@click.command(short_help="Count the graphs in a space.")
@shared.space_options
@shared.json_option
def count(as_json: bool, **options: Any) -> None:
    """Print the exact number of graphs in a space."""
    digits = str(Decimal(gpubn.count(**options)))  # str(int) stops at 4,300 digits
    click.echo(f'{{"count": {digits}}}' if as_json else digits)
