"""Writing a batch that is already in memory as a store."""

from gpubn.formats.destination import check_store_name
from gpubn.model.batch import Batch
from gpubn.runs.sources import HeldNetworks, network_at
from gpubn.store.manifest import Manifest, Sizes
from gpubn.store.reader import Store, load
from gpubn.store.replacement import check_folder, check_room_for_parts, claimed_store, successor
from gpubn.store.writer import write_parts
from gpubn.support.files import PathName, user_path
from gpubn.support.values import flag


def save_batch(batch: Batch, path: PathName, overwrite: bool) -> Store:
    """Write a store. It cannot be drawn again, so it is whole before any earlier one goes."""
    folder, overwrite = user_path(path), flag("overwrite", overwrite)
    if not len(batch):
        raise ValueError("the batch holds no networks, and a store needs at least one")
    check_store_name(folder)
    held, ids = HeldNetworks(batch), batch.ids
    sizes = Sizes.of(
        batch.origin, network_at(held, 0, with_tables=False).arc_count, held.entries_each
    )
    consecutive = len(ids) == 1 or (isinstance(ids, range) and ids.step == 1)
    manifest = Manifest(
        batch.origin,
        batch.names,
        first=int(ids[0]) if consecutive else 0,
        count=len(batch),
        networks_per_part=sizes.networks_per_part(len(batch)),
        graph_column=sizes.graph_column,
        on_grid=batch.tables is None or batch.tables.on_grid,
        listed_ids=not consecutive,
    )
    check_folder(folder, overwrite)
    check_room_for_parts(folder, len(batch), sizes.least_stored_bytes, replacing=False)
    with claimed_store(folder) as scratch:
        check_folder(folder, overwrite)  # another run may have come and gone since
        with successor(folder, manifest, scratch) as draft:
            write_parts(draft, manifest, [batch], scratch)
    return load(folder)
