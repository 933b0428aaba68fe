"""`simulate_to`: data from stored or held networks, straight into one file."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis.simulation import MAX_ROWS
from gpubn.backends import choose_backend
from gpubn.formats.data_files import check_room_for_data, write_data
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.model.observations import Assignment, is_assignment
from gpubn.store.sources import SourceLike, chosen_places, is_one_network, open_source
from gpubn.support.arrays import Ids, slices, to_host
from gpubn.support.files import PathName, user_path
from gpubn.support.progress import progress_bar
from gpubn.support.reports import Report
from gpubn.support.values import Number, flag, seed_or_fresh, whole_number

_CELLS_AT_ONCE = 2**24


def simulate_to(
    source: SourceLike,
    path: PathName,
    *,
    rows: Number,
    index: Number | None = None,
    do: Assignment | None = None,
    given: Assignment | None = None,
    seed: Number | None = None,
    backend: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> Report:
    """Write the rows of `Networks.simulate` as CSV or Parquet, in bounded memory.

    `source` is a batch, a store or a network's file; `index` picks one network by its place.
    Data from a batch or a store, with no `index`, has a first column `network` for each row's id.

    >>> import gpubn
    >>> simulate_to(gpubn.sample(count=3), "data.csv", rows=100, seed=1)["rows"]
    300
    """
    held, place, key = open_source(source), user_path(path), seed_or_fresh(seed)
    places, each = chosen_places(held, index), whole_number("rows", rows, 1, MAX_ROWS)
    if given is not None and not is_assignment(given):
        raise ValueError("`given` must be a dict of nodes and states here, the same for every row")
    chosen = choose_backend(backend).name
    check_room_for_data(place, len(places), each * held.origin.nodes)
    one_network = index is not None or is_one_network(held)
    pieces = (
        piece
        for batch in held.read(places)
        for piece in _in_pieces(batch.to(chosen), each, key, do, given)
    )
    with progress_bar(flag("progress", progress), len(places) * each, "rows") as advance:
        write_data(pieces, place, held.names, not one_network, overwrite, advance)
    return Report(
        {
            "networks": len(places),
            "rows": len(places) * each,
            "seed": key,
            "backend": chosen,
            "output": str(place),
        }
    )


def _in_pieces(
    batch: Batch, rows: int, seed: int, do: Assignment | None, given: Assignment | None
) -> Iterator[tuple[Ids, NDArray[np.uint8]]]:
    """The data in order and on the host, in bounded pieces with their networks' ids."""
    stride = _CELLS_AT_ONCE // batch.nodes
    for part in slices(len(batch), rows * batch.nodes, _CELLS_AT_ONCE):
        some = batch[part]
        for first_row in range(0, rows, stride):
            data = questions.simulate(
                some, min(stride, rows - first_row), seed, do, first_row, given
            )
            yield some.ids, to_host(data)
