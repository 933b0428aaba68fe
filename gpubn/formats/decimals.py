"""Printing probabilities.

Each is a multiple of 2^-24, so it has at most 24 decimal places. Printing them all gives its exact
value, which readers of either precision recover, and gives every number the same width, so that
NumPy can print a whole array at once.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpubn.model.network import Network

_PLACES = 24
_ONE = 2**_PLACES
_ENTRIES_AT_ONCE = 2**12
_POWERS_OF_TEN = np.array([[10**done % _ONE] for done in range(0, _PLACES, 4)], np.uint32)
_FOUR_DIGITS = np.frombuffer(b"".join(b"%04d" % number for number in range(10**4)), np.uint32)


class PrintedTables:
    """A network's tables as text, with `separator` between numbers. Read them in order.

    Many small tables are printed in one go, and a huge one a stretch at a time.
    """

    def __init__(self, network: Network, separator: str) -> None:
        self._probabilities, self._starts = (
            network.batch.require_tables().probabilities,
            network.table_starts,
        )
        self._states, self._separator = network.states.tolist(), separator
        self._width = len("0.") + _PLACES + len(separator)
        self._text, self._first, self._end = "", 0, 0

    def whole(self, node: int) -> Iterator[str]:
        """Pieces that join up into the node's table."""
        start, end = self._starts[node], self._starts[node + 1]
        while end - start > _ENTRIES_AT_ONCE:
            yield self._between(start, start + _ENTRIES_AT_ONCE) + self._separator
            start += _ENTRIES_AT_ONCE
        yield self._between(start, end)

    def rows(self, node: int) -> Iterator[str]:
        states = self._states[node]
        for start in range(self._starts[node], self._starts[node + 1], states):
            yield self._between(start, start + states)

    def _between(self, start: int, end: int) -> str:
        if end > self._end:
            self._first, self._end = start, start + _ENTRIES_AT_ONCE
            self._text = _print(self._probabilities[start : self._end], self._separator)
        first, width = self._first, self._width
        return self._text[(start - first) * width : (end - first) * width - len(self._separator)]


def _print(probabilities: NDArray[np.float32], separator: str) -> str:
    """Each number, followed by the separator."""
    text = bytearray(f"0.{'0' * _PLACES}{separator}".encode()) * len(probabilities)
    characters = np.frombuffer(text, np.uint8).reshape(len(probabilities), -1)
    places = characters[:, 2 : 2 + _PLACES].view(np.uint32)
    units = (probabilities * _ONE).astype(np.uint32)
    # Long division: row g is the remainder after 4 g places. Overflow spares the bits we keep.
    remainders = ((_POWERS_OF_TEN * units) & (_ONE - 1)).astype(np.int64)
    places[:] = _FOUR_DIGITS.take((remainders * 10**4) >> _PLACES).T
    characters[units == _ONE, 0] = ord("1")
    return text.decode("ascii")
