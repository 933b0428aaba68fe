"""Telling how far long work has come."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], object]
"""Told how much more work is done."""


def no_progress(_done: float) -> None:
    pass
