"""Printing probabilities, so that a reader gets back the very same float32.

One that gpubn drew is a multiple of 2^-24, so it has at most 24 decimal places. Printing them all
gives its exact value, which readers of either precision recover, and gives every number the same
width, so that NumPy can print a whole array at once.

A user's own is printed with the fewest digits that identify it, so that 0.1 stays 0.1.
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
    """These are a network's tables as text, with `separator` between numbers.

    Many small tables are printed in one go, and a huge one a stretch at a time. So they are
    fastest to read in order.
    """

    def __init__(self, network: Network, separator: str) -> None:
        tables = network.batch.require_tables()
        self._probabilities, self._are_drawn = tables.probabilities, tables.on_grid
        self._starts, self._states = network.table_starts, network.states.tolist()
        self._separator, self._width = separator, len("0.") + _PLACES + len(separator)
        self._first = self._end = 0

    def whole(self, node: int) -> Iterator[str]:
        """Yield pieces that join up into the node's table."""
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
        """Return the text of these entries."""
        if start < self._first or end > self._end:
            self._first, self._end = start, start + _ENTRIES_AT_ONCE
            stretch = self._probabilities[start : self._end]
            if self._are_drawn:
                self._text = _print_exactly(stretch, self._separator)
            else:
                self._numbers = _print_shortest(stretch)
        start, end = start - self._first, end - self._first
        if self._are_drawn:
            return self._text[start * self._width : end * self._width - len(self._separator)]
        return self._separator.join(self._numbers[start:end])


def _print_shortest(probabilities: NDArray[np.float32]) -> list[str]:
    """Arrow finds the same digits as NumPy, many times faster."""
    import pyarrow as pa

    from gpubn.support.arrow import as_arrow

    printed = as_arrow(pa.float32(), len(probabilities), probabilities).cast(pa.string())
    numbers = printed.to_pylist()
    # Readers go by way of float64. Rounding twice moves a very rare number, such as 7.038531e-26.
    read_back = np.frombuffer(printed.cast(pa.float64()).buffers()[1], np.float64, len(numbers))
    for moved in np.flatnonzero(read_back.astype(np.float32) != probabilities):
        numbers[moved] = f"{probabilities[moved]:.9g}"
    return numbers


def _print_exactly(probabilities: NDArray[np.float32], separator: str) -> str:
    """Print each number, followed by the separator."""
    text = bytearray(f"0.{'0' * _PLACES}{separator}".encode()) * len(probabilities)
    characters = np.frombuffer(text, np.uint8).reshape(len(probabilities), -1)
    digits = characters[:, 2 : 2 + _PLACES].view(np.uint32)
    units = (probabilities * _ONE).astype(np.uint32)
    # Long division: line g is the remainder after 4 g places. Overflow spares the bits we keep.
    remainders = ((_POWERS_OF_TEN * units) & (_ONE - 1)).astype(np.int64)
    digits[:] = _FOUR_DIGITS.take((remainders * 10**4) >> _PLACES).T
    characters[units == _ONE, 0] = ord("1")
    return text.decode("ascii")
