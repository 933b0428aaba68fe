"""The errors of inference, which know only places, reworded for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpubn.analysis.inference_errors import ImpossibleEvidenceError, TooWideError
from gpubn.model.batch import Batch
from gpubn.support.arrays import Ints
from gpubn.support.values import format_bytes


@contextmanager
def explained(
    batch: Batch, has_rows: bool, places: Ints | None = None, rows: Ints | None = None
) -> Iterator[None]:
    """Reword the errors of the work inside.

    If that is on only some of the user's cases, `places` lists its networks, and `rows` has the
    numbers of its rows for each of those.
    """
    try:
        yield
    except (ImpossibleEvidenceError, TooWideError) as error:
        place = error.network if places is None else int(places[error.network])
        row = error.row if rows is None else int(rows[error.network, error.row])
        network, in_row = batch.shown(place), f" in row {row}" * has_rows
        if isinstance(error, ImpossibleEvidenceError):
            message = f"the evidence{in_row} is impossible in {network}: its probability is 0"
            raise ImpossibleEvidenceError(place, row, message) from None
        message = (
            f"{network} is too wide for exact inference{in_row}: at width {error.width:,} it needs "
            f"{format_bytes(error.needed_bytes)}, and {format_bytes(error.free_bytes)} can be "
            "used; observe more nodes, ask about fewer, or draw narrower networks with max_width "
            "(--max-width)"
        )
        sizes = error.width, error.needed_bytes, error.free_bytes
        raise TooWideError(place, row, *sizes, message) from None
