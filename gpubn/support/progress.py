"""Telling how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], object]
"""A progress function is told how much more work is done."""


def no_progress(_done: float) -> None:
    pass


def scaled(progress: Progress, factor: float) -> Progress:
    """Return the progress function of a stage that is only a share of the work."""
    return lambda done: progress(done * factor)


@contextmanager
def progress_bar(shown: bool, total: float, unit: str | None = "networks") -> Iterator[Progress]:
    """Show a bar on stderr. With no `unit`, it gives only the share done and the time left."""
    if not shown:
        yield no_progress
        return
    from tqdm import tqdm

    with tqdm(
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        bar_format=None if unit else "{l_bar}{bar}| [{elapsed}<{remaining}]",
        leave=False,
        delay=0.5,
        miniters=0,
        smoothing=0,  # work comes in stages of unlike speed, so only the overall rate means much
    ) as bar:
        yield lambda done: bar.update(min(done, total - bar.n))
