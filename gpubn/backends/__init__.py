"""Choosing where to compute."""

from gpubn.backends.base import Backend
from gpubn.backends.cuda.gpu import GpuUnavailableError, find_gpu
from gpubn.values import one_of

BACKENDS = ("auto", "cuda", "numpy")


def choose_backend(name: str) -> tuple[Backend, GpuUnavailableError | None]:
    """The backend and, if `auto` had to pass over the GPU, the reason."""
    name = one_of("backend", name, BACKENDS)
    why_not_gpu = None
    if name != "numpy":
        try:
            gpu = find_gpu()
        except GpuUnavailableError as error:
            if name == "cuda":
                raise
            why_not_gpu = error
        else:
            from gpubn.backends.cuda.backend import CudaBackend

            return CudaBackend(gpu), None

    from gpubn.backends.numpy.backend import NumpyBackend

    return NumpyBackend(), why_not_gpu
