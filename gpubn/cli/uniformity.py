"""gpubn uniformity"""

from typing import Any

import click

import gpubn
from gpubn.cli.options import study_options
from gpubn.cli.report import print_result, wants_progress
from gpubn.support.values import without_none


@click.command(short_help="Test whether graphs are uniform.")
@click.argument("source", metavar="[GRAPHS]", required=False)
@study_options
@click.pass_context
def uniformity(context: click.Context, /, as_json: bool, **options: Any) -> None:
    """Test a run against the uniform law. Exits 0 if it passes, and 1 if not.

    GRAPHS, a store or a .npy file of adjacency matrices, is tested in place of a new run.
    """
    found = gpubn.uniformity(**without_none(options), progress=wants_progress())
    print_result(found, as_json)
    context.exit(0 if found.uniform else 1)
