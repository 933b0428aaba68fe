"""The random words of one step, which each chain takes in order.

Every step starts afresh, at the counter that has its number for a position. So a step that takes
more words or fewer has no effect on the next, and a chain can stop and go on at any step.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.random.philox import Purpose, words_at
from gpubn.support.arrays import Ints

_BLOCKS_AT_ONCE = 16384


class StepWords:
    """This holds every chain's first few words, and computes later ones for those that ask."""

    def __init__(self, key: int, networks: Ints, step: int, early: NDArray[np.uint32]) -> None:
        self._key, self._networks, self.step, self._early = key, networks, step, early
        self._taken = 0

    def next(self) -> NDArray[np.uint32]:
        """Take a word for every chain."""
        self._taken += 1
        return self._early[self._taken - 1]

    def peek(self) -> NDArray[np.uint32]:
        """Return what `next` will take."""
        return self._early[self._taken]

    def following(self, chains: Ints, counts: int | Ints) -> NDArray[np.uint32]:
        """Take some chains' last words, a column each. Those past a chain's count are junk."""
        end, held = self._taken + int(np.asarray(counts).max()), len(self._early)
        words = self._early[self._taken : end].take(chains, axis=1)
        if end <= held:
            return words
        # Compute further blocks, but only for the chains that need them.
        late = np.flatnonzero(np.broadcast_to(self._taken + counts > held, chains.shape))
        later, theirs = np.zeros((end - held, len(chains)), np.uint32), self._networks[chains[late]]
        later[:, late] = words_at(self._key, theirs, Purpose.STEP, self.step, end - held, held // 4)
        return np.concatenate([words, later])

    def coins(self, chains: Ints, count: int) -> NDArray[np.uint32]:
        """Draw words apart from the step's others, a column for each of some chains."""
        return words_at(self._key, self._networks[chains], Purpose.COINS, self.step, count)


def words_by_step(key: int, networks: Ints, steps: range, usual_words: int) -> Iterator[StepWords]:
    """Yield the words of each step, with at least `usual_words` of them ready for every chain.

    With few chains a call costs more than its arithmetic, so many steps are drawn in one, and more
    words for each than it is likely to take.
    """
    blocks = max(-(-usual_words // 4), min(16, 128 // len(networks)))
    stride = max(1, _BLOCKS_AT_ONCE // (blocks * len(networks)))
    for begin in steps[::stride]:
        ahead = np.arange(begin, min(begin + stride, steps.stop))
        early = words_at(key, networks, Purpose.STEP, ahead[:, None], 4 * blocks).swapaxes(0, 1)
        for step, words in zip(ahead.tolist(), early, strict=True):
            yield StepWords(key, networks, step, words)
