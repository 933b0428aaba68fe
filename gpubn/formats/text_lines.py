"""What the readers of plain text share: its lines, and errors that point at one."""

import re

from gpubn.formats.number_runs import STRETCH
from gpubn.support.text import decode


def text_of(contents: bytes) -> str:
    """Return a file's text, with each line ending in a line feed."""
    text = decode(contents)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_comments(text: str, mark: str) -> str:
    """Drop all from each mark to the end of its line, a stretch at a time to bound the memory."""
    if mark not in text:
        return text
    kept, start = [], 0
    while start < len(text):
        end = text.find("\n", start + STRETCH) + 1 or len(text)
        kept.append(re.sub(f"{mark}.*", "", text[start:end]))
        start = end
    return "".join(kept)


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
