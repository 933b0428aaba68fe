"""Reading runs of numbers, which blanks or commas separate.

Converting text takes some twenty times its size in memory. So a long text is converted a stretch
at a time, and a reader can stop once it has more numbers than the network has room for.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import end_within, running_totals

ROUNDING = 1e-6
"""Arithmetic in float32 may have carried a probability this far past 0 or 1."""
STRETCH = 2**19
"""About this many characters are converted at a time."""

_LONG_TEXT = 2**17
"""From this many characters on, Arrow's fast conversion repays the cost of setting it up."""
_SEPARATOR = re.compile(r"[\s,]|\Z")
# If this comma were a separator, what follows it would be above 1.
_DECIMAL_COMMA = re.compile(r",(?<=(?<![\w.,])[01],)(?![01]\b)[0-9]++(?!\.)")


def read_numbers(
    runs: Sequence[str], where: Callable[[int, int], str]
) -> tuple[NDArray[np.float64], list[int]]:
    """Return all the numbers in some runs of text, end to end, and how many each run has.

    One that is below 0 only by rounding becomes 0. For errors, `where(run, word)` says where a
    word stands.

    >>> read_numbers(["0.5, .25", "", "-1e-7"], lambda run, word: f"run {run}")
    (array([0.5 , 0.25, 0.  ]), [2, 0, 1])
    """
    values, counts = _converted(runs, where)
    if len(values) and values.min() < 0:
        values = np.where((values < 0) & (values > -ROUNDING), 0, values)
    return values, counts


def stretches(text: str, start: int = 0) -> Iterator[str]:
    """Cut a text, from this offset on, into pieces that hold whole words."""
    while start < len(text):
        separator = _SEPARATOR.search(text, start + STRETCH)
        end = separator.end() if separator else len(text)
        yield text[start:end]
        start = end


def batches(runs: Sequence[str]) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield short runs together, and a long one in pieces, with the number of the first run."""
    totals, first = running_totals(np, np.fromiter(map(len, runs), np.int64)), 0
    while first < len(runs):
        end = end_within(np, totals, first, STRETCH)
        if len(runs[first]) > STRETCH:
            yield from ((first, [piece]) for piece in stretches(runs[first]))
        else:
            yield first, runs[first:end]
        first = end


@contextmanager
def blaming_decimal_commas(runs: Iterable[str]) -> Iterator[None]:
    """If the block fails, and these runs have numbers such as 0,25, give that as the cause."""
    try:
        yield
    except ValueError:
        for run in runs:
            if found := _DECIMAL_COMMA.search(run, 0, STRETCH):
                number = run[found.start() - 1 : found.end()]
                raise ValueError(
                    f"its numbers have decimal commas, as in {reprlib.repr(number)}: "
                    "write them with points"
                ) from None
        raise


def _converted(
    runs: Sequence[str], where: Callable[[int, int], str]
) -> tuple[NDArray[np.float64], list[int]]:
    whole = "".join(runs)
    if len(whole) >= _LONG_TEXT:
        with suppress(ValueError):  # the word at fault is found below
            return _converted_in_bulk(runs)
    words = [run.replace(",", " ").split() for run in runs]
    counts = list(map(len, words))
    if "_" not in whole:  # Python alone takes 1_0 for a number
        with suppress(ValueError):
            return np.fromiter(map(float, chain.from_iterable(words)), float, sum(counts)), counts
    run, at = next(
        (run, at)
        for run, own in enumerate(words)
        for at, word in enumerate(own)
        if not _is_number(word)
    )
    raise ValueError(f"{where(run, at)} holds {reprlib.repr(words[run][at])}, which is no number")


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def _converted_in_bulk(runs: Sequence[str]) -> tuple[NDArray[np.float64], list[int]]:
    """NumPy finds the words and Arrow converts them, with no Python object for each."""
    import pyarrow as pa

    text = " ".join(["", *runs, ""]).encode("ascii")
    letters = np.frombuffer(text, np.uint8)
    in_word = (letters > ord(" ")) & (letters != ord(","))
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = edges[::2], edges[1::2]
    offsets = np.append(0, np.cumsum(ends - starts))
    # A control character stays in, and so upsets the total, unless it is a blank.
    packed = text.translate(None, b", \t\n\r")
    if len(packed) != offsets[-1]:
        raise ValueError("a control character")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    numbers = pa.Array.from_buffers(pa.large_string(), len(starts), buffers).cast(pa.float64())
    run_ends = np.cumsum(np.fromiter(map(len, runs), np.int64) + 1)
    counts = np.diff(starts.searchsorted(run_ends), prepend=0)
    return np.frombuffer(numbers.buffers()[1], np.float64, len(starts)), counts.tolist()
