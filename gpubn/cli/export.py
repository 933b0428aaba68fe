"""gpubn export"""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpubn.cli import options as shared
from gpubn.cli import report

if TYPE_CHECKING:
    from gpubn.model.networks import Networks


@click.command()
@click.argument("folder", type=Path, metavar="STORE")
@click.option(
    "--format",
    "format_name",
    metavar="F",
    help="xmlbif, bif, net, uai, dot, modelstring or csv.  [default: by the ending of PATH]",
)
@click.option(
    "-o", "--output", required=True, metavar="PATH", help="A folder, or a file for one network."
)
@shared.index_option
@shared.overwrite_option
@shared.json_option
def export(
    folder: Path,
    format_name: str | None,
    output: str,
    index: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a STORE's networks as files for other programs."""
    from gpubn.formats.registry import choose_format
    from gpubn.runs.plan import Plan
    from gpubn.store.output import check_room_for_files, write_files
    from gpubn.store.reading import load
    from gpubn.support.files import user_path

    store, path = load(folder), user_path(output)
    file_format = choose_format(path, format_name)
    file_format.check_tables(store.settings["cpts"])
    ids, batches = shared.chosen_networks(store, index)
    check_room_for_files(Plan.of(**store.settings), len(ids), path, file_format, overwrite)
    one_file = index is not None and not (path.is_dir() or output.endswith(("/", os.sep)))
    with report.progress_bar(len(ids)) as progress:
        counted = _counted(batches, progress)
        write_files(counted, ids, path, file_format, overwrite, one_file=one_file)

    if as_json:
        report.print_json({"count": len(ids), "format": file_format.name, "output": str(path)})
    else:
        report.print_lines(
            {
                "networks": f"{len(ids):,}",
                "format": file_format.name,
                "output": click.format_filename(path),
            }
        )


def _counted(
    batches: "Iterable[Networks]", progress: Callable[[float], object]
) -> "Iterator[Networks]":
    for batch in batches:
        yield batch
        progress(len(batch))
