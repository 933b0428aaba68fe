"""Telling a kernel which networks it draws: the `Serials` of kernels/tables/serials.cuh."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpubn.support.arrays import Array, Serials, numbers


class KernelSerials(NamedTuple):
    listed: bool
    """Whether they are in `listing`, and not just counted from `first`."""
    first: int
    listing: Array

    @classmethod
    def of(cls, xp: ModuleType, serials: Serials) -> "KernelSerials":
        if isinstance(serials, range) and serials.step == 1:
            return cls(False, serials.start, xp.empty(1, np.int64))
        return cls(True, 0, xp.ascontiguousarray(numbers(serials, xp)))
