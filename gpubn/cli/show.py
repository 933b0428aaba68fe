"""gpubn show"""

from pathlib import Path

import click

from gpubn.cli import options as shared
from gpubn.cli import report


@click.command()
@click.argument("folder", type=Path, metavar="STORE")
@click.option(
    "--index", default="0", metavar="K", help="The network's position in STORE.  [default: 0]"
)
@click.option(
    "-o", "--output", type=Path, required=True, metavar="FILE", help="A .png, .svg or .pdf file."
)
@shared.overwrite_option
@shared.json_option
def show(folder: Path, index: str, output: Path, overwrite: bool, as_json: bool) -> None:
    """Draw a network of a STORE, with its tables if it is small."""
    from gpubn.pictures.drawing import check_drawable, draw_network
    from gpubn.store.reading import load
    from gpubn.support.figures import check_picture_path, save_figure
    from gpubn.support.files import user_path
    from gpubn.support.values import whole_number

    store, output = load(folder), user_path(output)
    network = store[whole_number("index", index, 0, len(store) - 1)]
    check_drawable(network)
    check_picture_path(output, overwrite)
    save_figure(draw_network(network), output)
    if as_json:
        report.print_json({"id": network.id, "output": str(output)})
    else:
        report.print_lines({"network": str(network.id), "output": click.format_filename(output)})
