"""gpubn count"""

from decimal import Decimal
from typing import Any

import click

from gpubn.cli import options as shared


@click.command()
@shared.space_options
@shared.json_option
def count(as_json: bool, **options: Any) -> None:
    """Print the exact number of graphs in a space."""
    from gpubn.graphs import counting

    digits = str(Decimal(counting.count(**shared.given(options))))  # str(int) stops at 4,300 digits
    click.echo(f'{{"count": {digits}}}' if as_json else digits)
