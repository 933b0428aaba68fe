"""Where most attempts fail, a network makes several at a time.

It takes the first that succeeds, so how many it makes at a time changes no result.
"""

from collections.abc import Iterator

import numpy as np

from gpubn.support.arrays import Bools, Ints

_FEWEST_AT_ONCE = 2**9


def rounds_of_attempts(waiting: Bools, usual: float, at_once: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield whose each attempt is, and its number, until the caller has cleared all of `waiting`.

    A network takes about `usual` attempts, and a round has up to `at_once`.
    """
    made = np.zeros(len(waiting), np.int64)
    while len(trying := waiting.nonzero()[0]):
        # Attempts after a success are wasted, but so is a round with few attempts in it.
        each = max(int(usual / 4), _FEWEST_AT_ONCE // len(trying))
        each = max(1, min(each, int(6 * usual), at_once))
        trying = trying[: at_once // each]
        yield np.repeat(trying, each), (made[trying, None] + np.arange(each)).ravel()
        made[trying] += each
