"""The random words of one step, which each chain takes in order."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.graphs import Ints
from gpubn.backends.numpy.philox import Purpose, blocks

_BLOCKS_AT_ONCE = 16384


class StepWords:
    """Holds every chain's first few words, and computes later ones for those that ask."""

    def __init__(self, seed: int, networks: Ints, step: int, early: NDArray[np.uint32]) -> None:
        self._seed, self._networks, self._step, self._early = seed, networks, step, early
        self._taken_by_all = 0
        self._cursors: Ints | None = None

    def next(self) -> NDArray[np.uint32]:
        """A word for every chain. Call it before any `take`."""
        self._taken_by_all += 1
        return self._early[self._taken_by_all - 1]

    def take(self, chains: Ints, counts: int | Ints = 1) -> NDArray[np.uint32]:
        """The next words of some chains, a column each. Rows past a chain's count are junk."""
        if self._cursors is None:
            self._cursors = np.full(len(self._networks), self._taken_by_all)
        cursors = self._cursors[chains]
        self._cursors[chains] = ends = cursors + counts
        count = counts if isinstance(counts, int) else int(counts.max())
        wanted = cursors + np.arange(count)[:, None]
        words = self._early.take(wanted * len(self._networks) + chains, mode="clip")
        late = (ends > len(self._early)).nonzero()[0]
        if len(late):
            first_part, skipped = np.divmod(cursors[late], 4)
            parts = first_part + np.arange((count + int(skipped.max()) + 3) // 4)[:, None]
            drawn = blocks(
                self._seed, self._networks[chains[late]], Purpose.STEP, self._step, parts
            )
            in_order = drawn.swapaxes(0, 1).reshape(-1, len(late))
            words[:, late] = in_order[skipped + np.arange(count)[:, None], np.arange(len(late))]
        return words


def words_by_step(seed: int, networks: Ints, steps: range, usual_words: int) -> Iterator[StepWords]:
    """For few chains a call costs more than its arithmetic, so draw ahead, and generously."""
    parts = np.arange(max(-(-usual_words // 4), min(16, 128 // len(networks))))[:, None]
    stride = max(1, _BLOCKS_AT_ONCE // (len(parts) * len(networks)))
    for begin in steps[::stride]:
        ahead = np.arange(begin, min(begin + stride, steps.stop))
        drawn = blocks(seed, networks, Purpose.STEP, ahead[:, None, None], parts)
        early = np.ascontiguousarray(np.moveaxis(drawn, 0, 2)).reshape(
            len(ahead), -1, len(networks)
        )
        for step, words in zip(ahead.tolist(), early, strict=True):
            yield StepWords(seed, networks, step, words)
