"""Refusing work that would not fit in memory, in words that say what to do instead."""

from collections.abc import Callable
from typing import TypeAlias

from gpubn.support.values import format_bytes

FreeBytes: TypeAlias = Callable[[float], int]
"""Given the bytes that are wanted, it tells how many can be had; see `Backend.free_bytes`."""


class GpuFullError(MemoryError, ValueError):
    """The GPU ran out of memory in mid-call. To users it is a refusal like any other."""


def check_memory(free_bytes: FreeBytes, needed: float, subject: str, remedy: str) -> int:
    """Return the bytes that would be left, or raise ValueError if there would be none.

    >>> check_memory(lambda _: 10**6, 3e6, "the data needs", "take fewer rows")
    Traceback (most recent call last):
    ValueError: the data needs about 3 MB and 1 MB is free: take fewer rows
    """
    free = free_bytes(needed)
    if needed > free:
        raise ValueError(
            f"{subject} about {format_bytes(needed)} and {format_bytes(free)} is free: {remedy}"
        )
    return int(free - needed)


def check_networks_fit(free_bytes: FreeBytes, count: int, bytes_each: float, remedy: str) -> None:
    """Raise ValueError unless they fit twice over, as they must while batches are joined."""
    check_memory(free_bytes, 2 * count * bytes_each, f"{count:,} networks need", remedy)
