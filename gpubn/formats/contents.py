"""A file's contents, unzipped within limits, and errors that name the file and the line."""

import gzip
import io
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from gpubn.support.text import decode

Parsed = TypeVar("Parsed")

MOST_BYTES = 2**31
"""A file must be smaller than this, since it is held in memory whole."""
MOST_UNZIPPED_BYTES = 2**28
"""This is lower, because a tiny file can unzip to a thousand times its size."""

_GZIP_START = b"\x1f\x8b"
_LONGEST_CAUSE = 400


def parse_file(path: Path, parse: Callable[[bytes], Parsed]) -> Parsed:
    """Return what `parse` makes of the file's bytes. Any ValueError starts with the path."""
    try:
        return parse(_contents(path))
    except ValueError as error:
        cause = _shortened(str(error))
    except MemoryError:
        cause = "there is not enough memory to read it"
    # Raised out here, it does not keep the parser's memory alive through a traceback.
    raise ValueError(f"{path}: {cause}")


def text_of(contents: bytes) -> str:
    """Return a file's text, with each line ending in a line feed."""
    text = decode(contents)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def line_number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def unexpected(text: str, at: int, expected: str) -> ValueError:
    """Return the error for a point in the text that breaks the format's grammar."""
    rest = text[at:].lstrip()
    if not rest:
        line = line_number(text, len(text.rstrip()))
        return ValueError(f"line {line}: expected {expected}, but the file ends there")
    line, found = line_number(text, len(text) - len(rest)), rest[:40].partition("\n")[0]
    return ValueError(f"line {line}: expected {expected}, and found {found!r}")


def _contents(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size >= MOST_BYTES:
            raise ValueError(f"it is past the limit of {MOST_BYTES >> 30} GiB for a network file")
        contents = file.readall()
    if not contents:
        raise ValueError("the file is empty")
    if not (contents.startswith(_GZIP_START) or path.suffix.lower() == ".gz"):
        return contents
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(contents)) as stream:
            # Seeking unzips a little at a time and keeps nothing, so it measures in safety.
            could_be_large = len(contents) * 1032 > MOST_UNZIPPED_BYTES  # deflate's best ratio
            if could_be_large and stream.seek(MOST_UNZIPPED_BYTES + 1) > MOST_UNZIPPED_BYTES:
                raise ValueError(
                    f"it unzips to more than the limit of {MOST_UNZIPPED_BYTES >> 20} MiB: "
                    "if it is sound, unzip it first"
                )
            stream.seek(0)
            return stream.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"its gzip stream is damaged or cut short ({error})") from None


def _shortened(cause: str) -> str:
    """Cut the middle out of a long message, as a damaged file's names may run on for pages."""
    half = _LONGEST_CAUSE // 2
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:half]}...{cause[-half:]}"
