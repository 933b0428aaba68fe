"""What commands print."""

import json
import sys
from typing import Any

import click


def wants_progress() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def print_result(result: Any, as_json: bool) -> None:
    """Print a result of the library's, as it prints itself or as one JSON object."""
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        click.echo(click.format_filename(repr(result)))  # it may hold a path that is not UTF-8
