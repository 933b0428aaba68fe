"""`export`: stored or held networks as files for other programs."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from gpubn.formats.registry import Format, choose_format
from gpubn.formats.writing import write_text
from gpubn.model.batch import MAX_NETWORKS
from gpubn.model.network import Network
from gpubn.model.origins import Drawn, Redrawn
from gpubn.random.keys import STREAM
from gpubn.runs import costs
from gpubn.runs.options import run_from, run_of
from gpubn.runs.plans import RedrawPlan
from gpubn.runs.run import in_pieces
from gpubn.store import folders
from gpubn.store.destination import names_a_file
from gpubn.store.reading import StoredNetworks
from gpubn.store.sources import (
    Source,
    SourceLike,
    chosen_places,
    is_one_network,
    network_at,
    open_source,
    stem_of,
)
from gpubn.support.files import PathName, check_new_file, user_path
from gpubn.support.progress import Progress, progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import Number, flag, given


def export(
    source: SourceLike,
    path: PathName,
    *,
    format: str | None = None,
    index: Number | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Report:
    """Write networks as text files: those of a batch, a store, or a network's file.

    `path` is a folder that gets a file for each, or a file for just one. `index` picks one network
    by its place, from 0. Without `format`, the path's ending decides.

    >>> import gpubn
    >>> export(gpubn.sample(count=3), "nets", format="bif")
    networks  3
    format    bif
    output    nets
    """
    held, place, overwrite = open_source(source), user_path(path), flag("overwrite", overwrite)
    file_format, places = choose_format(place, format), chosen_places(held, index)
    file_format.check_tables(held.origin.prior.cpts)
    file_format.check_names(held.names)
    nodes, entries = held.origin.nodes, held.entries_each
    folders.check_room_for_files(place, len(places), nodes, entries, file_format, overwrite)

    stem, a_folder = stem_of(held), place.is_dir() or os.fspath(path).endswith(("/", os.sep))
    if stem is not None and a_folder:
        place /= stem + file_format.endings[0]
    if stem is not None or names_a_file(place) or (index is not None and not a_folder):
        folders.check_one_network(place, len(places), file_format)
        check_new_file(place, overwrite)
        write_text(network_at(held, places[0], file_format.needs_tables), place, file_format)
    else:
        with progress_bar(flag("progress", progress), len(places)) as advance:
            _fill(place, held, places, file_format, overwrite, advance)
    facts = {"count": len(places), "format": file_format.name, "output": str(place)}
    return Report(
        facts, {"networks": f"{len(places):,}", "format": file_format.name, "output": str(place)}
    )


def _fill(
    folder: Path,
    source: Source,
    places: range,
    file_format: Format,
    overwrite: bool,
    progress: Progress,
) -> None:
    seconds = costs.text_seconds(
        source.origin.nodes, source.entries_each * file_format.needs_tables
    )
    with folders.claimed_folder(
        folder, delivery_of(source, places), file_format, overwrite
    ) as scratch:
        for batch in source.read(places, file_format.needs_tables):
            folders.fill_folder(in_pieces(batch, seconds, progress), file_format, scratch)


def delivery_of(source: Source, places: range) -> folders.Delivery:
    ids = source.ids[places.start : places.stop]
    if not isinstance(ids, range) and len(np.unique(ids)) < len(ids):
        raise ValueError("files are named by their networks' ids, and one network is here twice")
    every_one = len(places) == len(source) and not is_one_network(source)
    from_the_start = every_one and isinstance(ids, range) and ids == range(len(ids))
    return folders.Delivery(
        ids if isinstance(ids, range) else set(ids.tolist()),
        int(ids[0]),
        from_the_start,
        may_replace=from_the_start or (every_one and isinstance(source, StoredNetworks)),
        network=partial(_network_of_run, source),
    )


def _network_of_run(source: Source, network_id: int) -> Network | None:
    """The stores of a job array each hold a stretch of one run, so this may have to draw it."""
    ids, origin = source.ids, source.origin
    if isinstance(ids, range) and network_id in ids:
        return network_at(source, ids.index(network_id))
    if not isinstance(ids, range) and len(found := np.flatnonzero(ids == network_id)):
        return network_at(source, int(found[0]))
    if origin.stream != STREAM or network_id >= MAX_NETWORKS:
        return None
    if isinstance(origin, Drawn):
        run = run_from(**given(origin.settings()), first=network_id)
    elif isinstance(origin, Redrawn) and origin.redrawn_nodes is None:
        structure = network_at(source, 0, with_tables=False).structure
        run = run_of(RedrawPlan(structure, origin), first=network_id)
    else:
        return None
    return Network(run.all_at_once().to("numpy"))
