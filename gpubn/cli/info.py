"""gpubn info"""

import click

import gpubn
from gpubn.cli import options as shared
from gpubn.cli.report import print_result, wants_progress


@click.command(short_help="Test the GPU, or check a store or a network's file.")
@click.argument("source", metavar="[STORE|FILE]", required=False)
@shared.json_option
@click.pass_context
def info(context: click.Context, source: str | None, as_json: bool) -> None:
    """Test the GPU and say how to fix it, or describe and check a STORE or a network's FILE.

    Exits 1 if the store is unfinished or damaged, or if the GPU gives wrong results.
    """
    found = gpubn.info(source, progress=wants_progress())
    print_result(found, as_json)
    context.exit(0 if found.get("complete", True) and found.get("agrees", True) else 1)
