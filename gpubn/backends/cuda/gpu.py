"""One GPU: its kernels, its memory, and copies to and from it."""

import importlib
import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, lru_cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.cuda import sources
from gpubn.support.arrays import Array, Serials, numbers, on_gpu, to_device
from gpubn.support.memory import GpuFullError

_DTYPES = {
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "i64": np.int64,
    "float": np.float32,
    "double": np.float64,
}

_KEPT_UPLOADS = 8
_MOST_PINNED_BYTES = 2**25
"""CuPy keeps the page-locked memory that it hands out, so a larger array is fetched without any."""


@contextmanager
def _driver_memory_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "CUDA_ERROR_OUT_OF_MEMORY" in str(error):
            raise GpuFullError("the GPU has no room to launch a kernel") from error
        raise


class Kernel:
    """This checks a kernel's arguments against its C signature, which CuPy does not do."""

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


class KernelSerials(NamedTuple):
    """These arguments tell a kernel which networks it draws; see kernels/common/serials.cuh."""

    listed: bool
    """If this is true the serials are in `listing`, and otherwise they count up from `first`."""
    first: int
    listing: Array

    @classmethod
    def of(cls, xp: ModuleType, serials: Serials) -> "KernelSerials":
        if isinstance(serials, range) and serials.step == 1:
            return cls(False, serials.start, xp.empty(1, np.int64))
        return cls(True, 0, xp.ascontiguousarray(numbers(serials, xp)))


class Gpu:
    """This is the device that was CuPy's current one when it was made."""

    def __init__(self, cupy: ModuleType) -> None:
        self.xp = cupy
        self._device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device.id)
        self.name: str = properties["name"].decode()
        self.multiprocessors: int = properties["multiProcessorCount"]
        self.capability: tuple[int, int] = properties["major"], properties["minor"]
        self.kept = lru_cache(maxsize=_KEPT_UPLOADS)(self._upload)
        """This does what `_upload` does, and keeps the last few results while there is room."""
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
        """Make a call. If the driver lacks memory for it, empty CuPy's pool and try again."""
        with suppress(MemoryError), _driver_memory_errors():
            return call(*arguments)
        self.xp.get_default_memory_pool().free_all_blocks()
        with _driver_memory_errors():
            return call(*arguments)

    def selected(self) -> AbstractContextManager[object]:
        """Make this CuPy's current device, in a new context, so that threads share none."""
        return on_gpu(self.xp, self._device.id)

    def wait(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def _upload(self, make: Callable[..., Iterable[Array]], *arguments: Hashable) -> list[Array]:
        """Upload the arrays that a function makes of some arguments, for any stream to read."""
        copies = [to_device(self.xp, array) for array in make(*arguments)]
        self.wait()
        return copies

    @cached_property
    def _copy_stream(self) -> Any:
        return self.xp.cuda.Stream(non_blocking=True)

    def fetch(self, array: Array) -> NDArray[Any]:
        """Copy an array to pinned memory on a stream of its own, to run beside any kernel."""
        small = array.size * array.dtype.itemsize <= _MOST_PINNED_BYTES
        empty = importlib.import_module("cupyx").empty_pinned if small else np.empty
        with self.selected():
            return np.asarray(
                array.get(stream=self._copy_stream, out=empty(array.shape, array.dtype))
            )

    def free_bytes(self, wanted: float = 0) -> int:
        """Return the bytes that can be had, as `Backend.free_bytes` says.

        What CuPy's pool holds idle is never counted, as one small array can tie up a large block.
        So that this neither happens nor matters much, a pool with much to spare is emptied.
        """
        with self.selected():
            pool, free = self.xp.get_default_memory_pool(), self._bytes_beyond_pool()
            if wanted <= free and 4 * pool.free_bytes() <= free:
                return free
            if wanted > free:
                self.kept.cache_clear()
            pool.free_all_blocks()
            free = self._bytes_beyond_pool()
            if free < wanted <= pool.free_bytes():
                with suppress(MemoryError):  # only trying tells if the rest of some block will do
                    return len(self.xp.empty(math.ceil(wanted), np.uint8))
            return free

    def _bytes_beyond_pool(self) -> int:
        """Return what the driver has left, within any limit that the user has set on the pool."""
        pool, free = self.xp.get_default_memory_pool(), int(self._device.mem_info[0])
        limit = pool.get_limit() if hasattr(pool, "get_limit") else 0
        return max(0, min(free, limit - pool.total_bytes())) if limit else free
