"""`export`: stored or held networks as files for other programs."""

import os

from gpubn.formats import folders
from gpubn.formats.destination import inputs_of, names_a_file
from gpubn.formats.registry import choose_format
from gpubn.formats.writer import write_file
from gpubn.runs.sources import (
    SourceLike,
    chosen_places,
    delivery_of,
    network_at,
    open_source,
    stem_of,
)
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import flag


def export(
    source: SourceLike,
    path: PathName,
    *,
    format: str | None = None,
    index: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Report:
    """Write networks as text files: those of a batch, a store, or a network's file.

    `path` is a folder that gets a file for each, or a file for just one. `index` picks one network
    by its position, from 0. Without `format`, the path's ending decides.

    >>> import gpubn
    >>> export(gpubn.sample(count=3), "nets", format="bif")
    networks  3
    format    bif
    output    nets
    """
    held, output, overwrite = open_source(source), user_path(path), flag("overwrite", overwrite)
    file_format, places = choose_format(output, format), chosen_places(held, index)
    file_format.check_tables(held.origin.prior.cpts)
    file_format.check_names(held.names)
    nodes, entries = held.origin.nodes, held.entries_each
    folders.check_room_for_files(output, len(places), nodes, entries, file_format)

    stem, a_folder = stem_of(held), output.is_dir() or os.fspath(path).endswith(("/", os.sep))
    if stem is not None and a_folder:
        output /= stem + file_format.endings[0]
    if stem is not None or names_a_file(output) or (index is not None and not a_folder):
        folders.check_one_network(output, len(places), file_format)
        network = network_at(held, places[0], file_format.needs_tables)
        write_file(network, output, file_format, overwrite, inputs_of(source))
    else:
        delivery = delivery_of(held, places, file_format)
        with (
            progress_bar(flag("progress", progress), len(places)) as advance,
            folders.claimed_folder(output, delivery, overwrite, inputs_of(source)) as handover,
        ):
            for batch in held.read(places, file_format.needs_tables):
                for piece in batch.in_pieces():
                    handover.take(folders.stage_networks([piece], file_format, handover.scratch))
                    advance(len(piece))
    facts = {"count": len(places), "format": file_format.name, "output": str(output)}
    return Report(
        facts, {"networks": f"{len(places):,}", "format": file_format.name, "output": str(output)}
    )
