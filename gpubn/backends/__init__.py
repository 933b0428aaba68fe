"""Choosing where to compute."""

import logging

import numpy as np

from gpubn.backends.base import Backend
from gpubn.backends.cuda.probe import GpuUnavailableError, find_gpu
from gpubn.support.arrays import Array, device_of
from gpubn.support.values import one_of

BACKENDS = ("auto", "cuda", "numpy")

logger = logging.getLogger("gpubn")


def choose_backend(name: str) -> Backend:
    name = one_of("backend", name, BACKENDS)
    why_not_gpu = None
    if name != "numpy":
        try:
            gpu = find_gpu()
        except GpuUnavailableError as error:
            if name == "cuda":
                raise
            logger.info("running on NumPy, as %s", error)
            why_not_gpu = error.problem
        else:
            from gpubn.backends.cuda.backend import CudaBackend

            return CudaBackend(gpu)

    from gpubn.backends.numpy.backend import NumpyBackend

    return NumpyBackend(why_not_gpu)


def backend_of(array: Array) -> Backend:
    """Return the backend, on the right GPU if there are several, that holds the array."""
    with device_of(array):
        return choose_backend("numpy" if isinstance(array, np.ndarray) else "cuda")


def first_true(backend: Backend, flags: Array) -> tuple[int, ...]:
    """Return the index of the first true flag, or () if there is none."""
    found = backend.find_first(flags)
    return () if found is None else tuple(map(int, np.unravel_index(found, flags.shape)))
