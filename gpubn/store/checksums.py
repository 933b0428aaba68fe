"""A part's checksum, which covers every byte of it and stands in its own footer."""

import mmap
import zlib
from pathlib import Path
from typing import BinaryIO

import pyarrow.parquet as pq

from gpubn.store.paths import resume_command

_CHECKED_AT_ONCE = 2**20
_CHECKSUM_PREFIX = b"gpubn-crc32:"
_CHECKSUM_DIGITS = 8

BLANK_CHECKSUM = _CHECKSUM_PREFIX + b"0" * _CHECKSUM_DIGITS


class DamagedPartError(ValueError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)

    def __str__(self) -> str:
        path, fault = self.args
        return f"{path} {fault}; to draw it, run: {resume_command(path.parents[1])}"


def _checksum(file: BinaryIO) -> tuple[int, bytes]:
    """Where the checksum stands in the footer, and its right value: the CRC-32 of all the rest."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        at, size = contents.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX), len(contents)
    crc, buffer = 0, memoryview(bytearray(_CHECKED_AT_ONCE))
    for begin, end in ((0, at), (at + _CHECKSUM_DIGITS, size)):
        file.seek(begin)
        for start in range(begin, end, len(buffer)):
            crc = zlib.crc32(buffer[: file.readinto(buffer[: end - start])], crc)  # type: ignore[attr-defined]
    return at, b"%08x" % crc


def checked_footer(path: Path) -> pq.FileMetaData:
    """A part's Parquet metadata, once the part has been checked byte for byte."""
    if not path.is_file():
        raise DamagedPartError(path, "is missing")
    if path.stat().st_size == 0:
        raise DamagedPartError(path, "is empty")
    with path.open("rb") as file:
        at, digits = _checksum(file)
        file.seek(at)
        if file.read(_CHECKSUM_DIGITS) != digits:
            raise DamagedPartError(path, "is damaged: it does not match its checksum")
        return pq.read_metadata(file)


def fill_in_checksum(file: BinaryIO) -> None:
    """Of a part that was written with `BLANK_CHECKSUM`."""
    file.flush()
    at, digits = _checksum(file)
    file.seek(at)
    file.write(digits)
