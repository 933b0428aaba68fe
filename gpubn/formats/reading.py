"""`read`: a network from its file."""

import gzip
import io
import zlib
from pathlib import Path

from gpubn.formats.registry import choose_reader
from gpubn.model.network import Network
from gpubn.support.files import PathName, user_path

MOST_BYTES = 2**31
"""A file must be smaller than this, which is all that the XML parser takes in one go."""
MOST_UNZIPPED_BYTES = 2**28
"""Lower, because a tiny file can unzip to a thousand times its size."""

_GZIP_START = b"\x1f\x8b"
_LONGEST_CAUSE = 400


def read(path: PathName, format: str | None = None) -> Network:
    """The network in a BIF, XMLBIF, Hugin NET or UAI file, which may be gzipped.

    Its nodes are in the file's order, with the file's names and probabilities. The path's ending
    decides the format, unless `format` is "bif", "xmlbif", "net" or "uai".

    Raises ValueError, naming the node or the line, if the file is damaged or unsupported.

    >>> import gpubn
    >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.25, 0.75]]]
    >>> made = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)[0]
    >>> made.write("weather.bif")
    >>> net = read("weather.bif")
    >>> net.names, net.cpt("wet")[1].tolist()
    (['rain', 'wet'], [0.25, 0.75])
    """
    place = user_path(path)
    if place.is_dir():
        raise ValueError(f"{place} is a folder, not a network file: gpubn.load opens a store")
    size = place.stat().st_size
    reader = choose_reader(place, format)
    try:
        if size >= MOST_BYTES:
            raise ValueError(f"it is past the limit of {MOST_BYTES >> 30} GiB for a network file")
        return reader(_contents(place))
    except ValueError as error:
        raise ValueError(f"{place}: {_shortened(str(error))}") from None


def _contents(path: Path) -> bytes:
    contents = path.read_bytes()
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
    """In a damaged file, a name may run on for pages."""
    half = _LONGEST_CAUSE // 2
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:half]}...{cause[-half:]}"
