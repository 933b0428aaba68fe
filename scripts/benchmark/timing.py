"""Measuring a rate."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class Timer:
    xp: ModuleType
    seconds: float
    """About how long each measurement should last."""

    def _time(self, work: Callable[[int], object], count: int) -> float:
        """CPU time, which a busy machine disturbs least; or the time until the GPU is idle."""
        on_gpu = self.xp.__name__ != "numpy"
        clock = time.perf_counter if on_gpu else time.process_time
        began = clock()
        work(count)
        if on_gpu:
            self.xp.cuda.Device().synchronize()
        return max(clock() - began, 1e-6)

    def rate(self, work: Callable[[int], object], count: int = 1) -> float:
        """Items a second: the median of three runs, once `count` makes a run long enough.

        On NumPy, a first run that is far too long to repeat stands alone.
        """
        seconds = self._time(work, count)
        if self.xp.__name__ != "numpy":
            seconds = self._time(work, count)  # the first run compiled
        elif seconds > 5 * self.seconds:
            return count / seconds
        while seconds < self.seconds / 2:
            count = int(count * min(16, self.seconds / seconds))
            seconds = self._time(work, count)
        return count / statistics.median(self._time(work, count) for _ in range(3))


def short(rate: float) -> str:
    for unit, size in ((" G", 1e9), (" M", 1e6), (" k", 1e3)):
        if rate >= 0.9995 * size:
            return f"{rate / size:.3g}{unit}"
    return f"{rate:.3g}"
