"""Finding a GPU that works, and launching kernels on it."""

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.cuda import sources
from gpubn.support.arrays import Array

_DTYPES = {
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "i64": np.int64,
    "float": np.float32,
    "double": np.float64,
}

_INSTALL = (
    'in the gpubn folder run `pip install -e ".[cuda13]"`, '
    'or `pip install -e ".[cuda12]"` for a driver older than 580 or a GPU older than Turing'
)
_REINSTALL = f"uninstall every cupy package, then {_INSTALL}"


class GpuUnavailableError(ValueError):
    """Why the CUDA backend cannot run here, and what to do about it."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        return f"the GPU cannot be used: {self.problem}. To fix it, {self.fix}"


@contextmanager
def _driver_memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "CUDA_ERROR_OUT_OF_MEMORY" in str(error):
            raise MemoryError("the GPU has no room to launch a kernel") from error
        raise


class Kernel:
    """A kernel whose arguments are checked against its C signature, which CuPy does not do."""

    def __init__(self, function: Callable[..., None], parameters: str) -> None:
        self._function = function
        self._parameters = re.findall(r"(\w+)(\*?) (\w+)\s*(?:,|$)", parameters)

    def __call__(self, threads: int, *arguments: Array | float, block: int = 256) -> None:
        checked = []
        for (c_type, pointer, name), argument in zip(self._parameters, arguments, strict=True):
            value: Any = argument
            if not pointer:
                value = _DTYPES[c_type](value)
            elif value.dtype != _DTYPES[c_type] or not value.flags.c_contiguous:
                raise TypeError(f"{name} must be a contiguous array of {c_type}")
            checked.append(value)
        self._function((-(-threads // block),), (block,), tuple(checked))


class Gpu:
    """The device that was CuPy's current one when this was made."""

    def __init__(self, cupy: ModuleType) -> None:
        self.xp = cupy
        self._device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device.id)
        self.name: str = properties["name"].decode()
        self.multiprocessors: int = properties["multiProcessorCount"]
        self._kernels: dict[tuple[str, str], Kernel] = {}
        self._modules: dict[str, Any] = {}

    def kernel(self, source: str, name: str) -> Kernel:
        if source not in self._modules:
            self._modules[source] = self.xp.RawModule(code=source, options=sources.OPTIONS)
        if (source, name) not in self._kernels:
            [parameters] = re.findall(rf"KERNEL void\s+(?:\S+\s+)?{name}\(([^)]*)\)", source)
            function = self._with_room(self._modules[source].get_function, name)
            self._kernels[source, name] = Kernel(partial(self._with_room, function), parameters)
        return self._kernels[source, name]

    def _with_room(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """The driver needs memory for code and stacks, and CuPy's pool may be hoarding it."""
        with suppress(MemoryError), _driver_memory_errors():
            return call(*arguments)
        self.xp.get_default_memory_pool().free_all_blocks()
        with _driver_memory_errors():
            return call(*arguments)

    def selected(self) -> AbstractContextManager[object]:
        """Inside it, this is CuPy's current device. It is new each time, so threads share none."""
        return self.xp.cuda.Device(self._device.id)

    def wait(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def upload(self, *arrays: NDArray[Any]) -> list[Array]:
        """Copies to keep. They have arrived on return, so any stream may read them."""
        copies = [self.xp.asarray(array) for array in arrays]
        self.wait()
        return copies

    @cached_property
    def _copy_stream(self) -> Any:
        return self.xp.cuda.Stream(non_blocking=True)

    def fetch(self, array: Array) -> NDArray[Any]:
        """Into pinned memory and on a stream of its own, so the copy runs beside any kernel."""
        with self.selected():
            pinned = importlib.import_module("cupyx").empty_pinned(array.shape, array.dtype)
            array.get(stream=self._copy_stream, out=pinned)
        return np.asarray(pinned)

    def free_bytes(self) -> int:
        with self.selected():
            return int(self._device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())


def find_gpu() -> Gpu:
    """The current GPU, once it has compiled and run a kernel. Raises GpuUnavailableError."""
    cupy = _import_cupy()
    try:
        return _probed(cupy, cupy.cuda.Device().id)
    except Exception as error:  # CuPy and its loaders raise a dozen unrelated types
        raise _diagnose(cupy, error) from error


def count_gpus() -> int:
    """How many the driver shows. It opens none, so each stays free for another process."""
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
            raise GpuUnavailableError("CuPy is not installed", _INSTALL) from None
        raise GpuUnavailableError(f"CuPy fails to import ({_gist(error)})", _REINSTALL) from error


@cache
def _probed(cupy: ModuleType, _device_id: int) -> Gpu:
    gpu = Gpu(cupy)
    squares = cupy.empty(32, np.uint32)
    gpu.kernel(sources.source("common/probe.cu", NODES=1), "probe")(32, squares, block=32)
    # CuPy's own kernels need CUDA's headers, which ours do not.
    if (squares + 1).get().tolist() != [lane**2 + 1 for lane in range(32)]:
        raise RuntimeError("wrong results")
    return gpu


def _diagnose(cupy: ModuleType, error: Exception) -> GpuUnavailableError:
    message = str(error)
    if "cudaErrorInsufficientDriver" in message:
        version = cupy.cuda.runtime.driverGetVersion()
        if not version:
            return GpuUnavailableError(
                "no NVIDIA driver is installed",
                "install one (525 or newer), or start the container with GPU access",
            )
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
