"""Turning a file's bytes into text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Given more to choose from, the library misreads names. UTF-16 needs its byte-order mark."""


def decode(data: bytes) -> str:
    """Return the text that these bytes hold in UTF-8, UTF-16 or Windows-1252.

    Any byte-order mark is dropped, and line endings stay as they are. Raises ValueError if the
    bytes are not text in any of these encodings.

    >>> decode("Größe".encode("cp1252")), decode("Größe".encode("utf-16"))
    ('Größe', 'Größe')
    """
    return str(_best_reading(data))


def encoding_of(data: bytes) -> str:
    """Return the name of the encoding that `decode` would use, for a file too long to hold."""
    return _best_reading(data).encoding


def _best_reading(data: bytes) -> "CharsetMatch":
    from charset_normalizer import from_bytes

    # The library prefers the encoding whose sample looks most like prose, and so would take
    # some UTF-8 names, such as µ°, for Windows-1252. With no sample, the first that fits wins.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(
            "it is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark: "
            "save it as UTF-8"
        )
    return match
