"""Reading runs of numbers, which blanks or commas separate.

Converting text takes some twenty times its size in memory. So a long text is converted a stretch
at a time, and a reader can stop once it has more numbers than the network has room for.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from numpy.typing import NDArray

ROUNDING = 1e-6
"""Arithmetic in float32 may have carried a probability this far past 0 or 1."""
STRETCH = 2**19
"""About this many characters are converted at a time."""
BREAK = "\0"
"""A reader puts this between runs whose numbers it wants counted apart. No decoded text has it."""

_LONG_TEXT = 2**17
"""From this many characters on, Arrow's fast conversion repays the cost of setting it up."""
_SEPARATOR = re.compile(rf"[\s,{BREAK}]|\Z")
# If this comma were a separator, what follows it would be above 1.
_DECIMAL_COMMA = re.compile(r",(?<=(?<![\w.,])[01],)(?![01]\b)[0-9]++(?!\.)")


def read_numbers(
    text: str, where: Callable[[int, int], str]
) -> tuple[NDArray[np.float64], list[int]]:
    """Return all the numbers in a text, and how many each of its runs has.

    One that is below 0 only by rounding becomes 0. For errors, `where(run, word)` says where a
    word stands.

    >>> read_numbers(BREAK.join(["0.5, .25", "", "-1e-7"]), lambda run, word: f"run {run}")
    (array([0.5 , 0.25, 0.  ]), [2, 0, 1])
    """
    values, counts = _converted(text, where)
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


def blame_decimal_commas(texts: Iterable[str]) -> None:
    """For a file that has proved unsound, raise ValueError if it has numbers such as 0,25."""
    for text in texts:
        if found := _DECIMAL_COMMA.search(text, 0, STRETCH):
            number = text[found.start() - 1 : found.end()]
            raise ValueError(
                f"its numbers have decimal commas, as in {reprlib.repr(number)}: "
                "write them with points"
            ) from None


def _converted(
    text: str, where: Callable[[int, int], str]
) -> tuple[NDArray[np.float64], list[int]]:
    if len(text) >= _LONG_TEXT:
        with suppress(ValueError):  # the word at fault is found below
            return _converted_in_bulk(text)
    words = [run.split() for run in text.replace(",", " ").split(BREAK)]
    counts = list(map(len, words))
    if "_" not in text:  # Python alone takes 1_0 for a number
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


def _converted_in_bulk(text: str) -> tuple[NDArray[np.float64], list[int]]:
    """Convert numbers with no Python object for each: NumPy finds them, and Arrow reads them."""
    import pyarrow as pa

    padded = f" {text}{BREAK}".encode("ascii")
    letters = np.frombuffer(padded, np.uint8)
    in_word = (letters > ord(" ")) & (letters != ord(","))
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    starts, ends = edges[::2], edges[1::2]
    offsets = np.append(0, np.cumsum(ends - starts))
    # A control character stays in, and so upsets the total, unless it is a blank.
    packed = padded.translate(None, f", \t\n\r{BREAK}".encode())
    if len(packed) != offsets[-1]:
        raise ValueError("a control character")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    numbers = pa.Array.from_buffers(pa.large_string(), len(starts), buffers).cast(pa.float64())
    run_ends = np.flatnonzero(letters == ord(BREAK))
    counts = np.diff(starts.searchsorted(run_ends), prepend=0)
    return np.frombuffer(numbers.buffers()[1], np.float64, len(starts)), counts.tolist()
