"""Writing parts on other threads, while this one draws the next networks."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from queue import SimpleQueue

import psutil

from gpubn.model.batch import Batch
from gpubn.store.manifest import Manifest
from gpubn.store.part_writing import write_part
from gpubn.store.pieces import Piece, pieces_of

_WRITERS = 4
_BACKLOG_BYTES = 2**29


class _Backlog:
    """Counts the bytes that wait for a writer, and carries a writer's error back."""

    def __init__(self) -> None:
        self._limit = min(_BACKLOG_BYTES, psutil.virtual_memory().available // 16)
        self._waiting = 0
        self._error: Exception | None = None
        self._changed = threading.Condition()

    def add(self, piece: Piece) -> None:
        # Pieces wait on their device, where the next batch needs room too.
        limit = min(self._limit, max(1, piece.backend.free_bytes() // 4))
        with self._changed:
            self._changed.wait_for(lambda: self._error or self._waiting < limit)
            self.check()
            self._waiting += piece.nbytes

    def remove(self, size: int) -> None:
        with self._changed:
            self._waiting -= size
            self._changed.notify()

    def fail(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify()

    def check(self) -> None:
        if self._error:
            raise self._error


def write_parts(folder: Path, manifest: Manifest, batches: Iterable[Batch], scratch: Path) -> None:
    """Write the parts that these batches, in order, fill.

    If drawing fails or is interrupted, the parts that were fully drawn are still written.
    """
    backlog = _Backlog()

    def taken_from(queue: SimpleQueue[Piece | None]) -> Iterator[Piece]:
        while (piece := queue.get()) is not None:
            yield piece
            backlog.remove(piece.nbytes)

    def write(part: int, queue: SimpleQueue[Piece | None]) -> None:
        try:
            write_part(folder, manifest, part, taken_from(queue), scratch)
        except Exception as error:
            backlog.fail(error)

    all_pieces = (piece for batch in batches for piece in pieces_of(manifest, batch))
    queue: SimpleQueue[Piece | None] = SimpleQueue()
    with ThreadPoolExecutor(_WRITERS) as writers:
        try:
            for part, pieces in groupby(all_pieces, lambda piece: piece.part):
                queue = SimpleQueue()
                writers.submit(write, part, queue)
                for piece in pieces:
                    backlog.add(piece)
                    queue.put(piece)
                    # Now, since the next piece may be a whole batch of sampling away.
                    if piece.ends_part:
                        queue.put(None)
        finally:
            queue.put(None)
    backlog.check()
