"""The search for a GPU that works, and the reason if there is none."""

import ctypes
import importlib
import re
import sys
from functools import cache
from types import ModuleType

import numpy as np

from gpubn.backends.cuda import sources
from gpubn.backends.cuda.gpu import Gpu

OLDEST_CAPABILITY = (6, 0)
"""Inference adds doubles atomically, which older cards cannot do."""

_KNOWN_BLOCK = (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
"""This is Philox4x32-10's published answer for a key and a counter of 0."""

_INSTALL = (
    'in the gpubn folder run `pip install -e ".[cuda13]"`, '
    'or `pip install -e ".[cuda12]"` for a driver older than 580 or a GPU older than Turing'
)
_REINSTALL = f"uninstall every cupy package, then {_INSTALL}"
_NO_DRIVER = (
    "no NVIDIA driver is installed",
    "install one (525 or newer), or start the container with GPU access",
)


class GpuUnavailableError(ValueError):
    """The CUDA backend cannot run here. The message says why, and what to do about it."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        return f"the GPU cannot be used: {self.problem}. To fix it, {self.fix}"


def find_gpu() -> Gpu:
    """Return the current GPU once it has run a kernel, or else raise GpuUnavailableError."""
    cupy = _import_cupy()
    try:
        return _probed(cupy, cupy.cuda.Device().id)
    except GpuUnavailableError:
        raise
    except Exception as error:  # CuPy and its loaders raise a dozen unrelated types
        raise _diagnose(cupy, error) from error


def count_gpus() -> int:
    """Count the GPUs that the driver shows. None is opened, so each stays free for a worker."""
    cupy = _import_cupy()
    try:
        return int(cupy.cuda.runtime.getDeviceCount())
    except Exception as error:
        raise _diagnose(cupy, error) from error


def _import_cupy() -> ModuleType:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            lacking = ("CuPy is not installed", _INSTALL) if _has_driver() else _NO_DRIVER
            raise GpuUnavailableError(*lacking) from None
        raise GpuUnavailableError(f"CuPy fails to import ({_gist(error)})", _REINSTALL) from error


@cache
def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _probed(cupy: ModuleType, _device_id: int) -> Gpu:
    gpu = Gpu(cupy)
    if gpu.capability < OLDEST_CAPABILITY:
        has, needs = ("{}.{}".format(*each) for each in (gpu.capability, OLDEST_CAPABILITY))
        raise GpuUnavailableError(
            f"the {gpu.name} has compute capability {has}, and gpubn needs {needs}",
            "use a newer GPU",
        )
    found = cupy.empty(32, np.uint32)
    gpu.kernel(sources.source("common/probe.cu", NODES=1), "probe")(32, found, 0, 0, block=32)
    lengths = [(_KNOWN_BLOCK[lane % 4] >> lane).bit_length() for lane in range(4, 32)]
    # Adding 1 runs one of CuPy's own kernels, which need CUDA's headers as ours do not.
    if (found + 1).get().tolist() != [word + 1 for word in _KNOWN_BLOCK] + lengths:
        raise RuntimeError("wrong results")
    return gpu


def _diagnose(cupy: ModuleType, error: Exception) -> GpuUnavailableError:
    message = str(error)
    if "cudaErrorInsufficientDriver" in message:
        version = cupy.cuda.runtime.driverGetVersion()
        if not version:
            return GpuUnavailableError(*_NO_DRIVER)
        supported = f"{version // 1000}.{version % 1000 // 10}"
        return GpuUnavailableError(
            f"the driver supports CUDA {supported}, too old for this CuPy",
            f"update the driver, or {_REINSTALL}",
        )
    if "cudaErrorNoDevice" in message:
        return GpuUnavailableError(
            "the driver shows no GPU", "check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists one"
        )
    if isinstance(error, MemoryError) or re.search("MemoryAllocation|DevicesUnavailable", message):
        return GpuUnavailableError(
            "the GPU is full or taken", "free it, or pick another with CUDA_VISIBLE_DEVICES"
        )
    if re.search("InitializationError|NOT_INITIALIZED", message):
        return GpuUnavailableError(
            "CUDA cannot start in this process, as happens in one forked from a user of the GPU",
            'start worker processes with multiprocessing\'s "spawn" method',
        )
    if re.search("IllegalAddress|ILLEGAL_ADDRESS|LaunchFailure|LAUNCH_FAILED|Assert", message):
        return GpuUnavailableError(
            f"a kernel has crashed in this process ({_gist(error)})", "restart the process"
        )
    if "SystemDriverMismatch" in message:
        return GpuUnavailableError(
            "the driver's library and its kernel module differ, as after an update", "reboot"
        )
    about_the_install = re.search("nvrtc|NVRTC|CUDA headers|DynamicLib", f"{error!r}")
    return GpuUnavailableError(
        f"a test kernel failed ({_gist(error)})",
        _REINSTALL if about_the_install else "look that error up, and see if nvidia-smi works",
    )


def _gist(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if re.search("[a-z]", line)]
    return lines[0] if lines else type(error).__name__
