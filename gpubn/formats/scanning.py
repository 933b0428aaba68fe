"""What the readers share: decoding text, pointing at a line, and reading many numbers at once."""

import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
from numpy.typing import NDArray

_LONG_TEXT = 2**17
"""From this many characters on, Arrow's fast conversion repays the cost of setting it up."""


def decoded(contents: bytes) -> str:
    """Without any byte-order mark, and with each line ending in a line feed."""
    try:
        text = contents.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text: save the file as UTF-8") from None
    if "\0" in text:
        line = line_number(text, text.index("\0"))
        raise ValueError(f"line {line} holds a zero byte, which is not text: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def line_number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def unexpected(text: str, at: int, expected: str) -> ValueError:
    """The error for a place in the text that breaks the format's grammar."""
    rest = text[at:].lstrip()
    if not rest:
        line = line_number(text, len(text.rstrip()))
        return ValueError(f"line {line}: expected {expected}, but the file ends there")
    line, found = line_number(text, len(text) - len(rest)), rest[:40].partition("\n")[0]
    return ValueError(f"line {line}: expected {expected}, and found {found!r}")


def read_numbers(
    runs: Sequence[str], place: Callable[[int, int], str]
) -> tuple[NDArray[np.float64], list[int]]:
    """All the numbers in some runs of text, end to end, and how many each run has.

    Blanks or commas separate them. For errors, `place(run, word)` says where a word stands.

    >>> read_numbers(["0.5, .25", "", "1e-3"], lambda run, word: f"run {run}")
    (array([0.5  , 0.25 , 0.001]), [2, 0, 1])
    """
    if sum(map(len, runs)) >= _LONG_TEXT:
        with suppress(ValueError):  # the word at fault is found below
            return _read_in_bulk(runs)
    words = [run.replace(",", " ").split() for run in runs]
    counts = list(map(len, words))
    if "_" not in "".join(runs):  # Python alone takes 1_0 for a number
        with suppress(ValueError):
            return np.fromiter(map(float, chain.from_iterable(words)), float, sum(counts)), counts
    run, at = next(
        (run, at)
        for run, own in enumerate(words)
        for at, word in enumerate(own)
        if not _is_number(word)
    )
    raise ValueError(f"{place(run, at)} holds {reprlib.repr(words[run][at])}, which is no number")


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def _read_in_bulk(runs: Sequence[str]) -> tuple[NDArray[np.float64], list[int]]:
    """With no Python object for each word: NumPy finds the words, and Arrow converts them."""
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
