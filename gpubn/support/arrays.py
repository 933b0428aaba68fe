"""Helpers for code that runs on NumPy and CuPy arrays alike; `xp` is the module that holds them."""

import importlib
import math
import operator
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from types import ModuleType
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpubn.support.memory import GpuFullError

Item = TypeVar("Item")

Array: TypeAlias = Any
"""This stands for a NumPy or a CuPy array."""

Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

Ids: TypeAlias = range | NDArray[np.int64]
"""Networks' numbers are a range, unless they were picked out of one."""

Serials: TypeAlias = range | Array
"""Serials tell networks apart in random counters; see `gpubn.random.keys`."""


_DLPACK_GPU_MEMORY = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged

_UPLOADED_AT_ONCE = 2**24
"""CuPy uploads through page-locked memory of up to twice this many bytes, and keeps it."""


def is_on_gpu(array: Any) -> bool:
    """Say whether a value is an array in a GPU's memory, from CuPy, PyTorch, JAX or any library."""
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _DLPACK_GPU_MEMORY
    return hasattr(array, "__cuda_array_interface__")


def has_masked_cells(array: Any) -> bool:
    """Look for masks, even in a list's items, since `np.asarray` would drop them."""
    # The module is slow to import, and no masked array can exist until someone has imported it.
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(array, list | tuple):
        return any(map(has_masked_cells, array))
    return bool(masked and isinstance(array, masked.MaskedArray) and masked.is_masked(array))


def module_of(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else importlib.import_module("cupy")


def protected(array: Array) -> Array:
    """Return what a user may be handed: a read-only view or, as CuPy has none, a copy."""
    if not isinstance(array, np.ndarray):
        with device_of(array):
            return array.copy()
    view = array.view()
    view.flags.writeable = False
    return view


def as_array(array: Any) -> Array:
    """View it as a CuPy array if it is on a GPU, and else as a NumPy array."""
    if has_masked_cells(array):
        raise ValueError("the array has masked cells: fill them in first, as with array.filled(0)")
    if isinstance(array, list | tuple):
        with suppress(TypeError):  # which a GPU array among its items raises
            return np.asarray(array)
        return np.asarray([to_host(item) for item in array])
    if isinstance(array, np.ndarray) or not is_on_gpu(array):
        return np.asarray(array)
    try:
        cupy = importlib.import_module("cupy")
    except ImportError:
        raise ValueError(
            "the array is on a GPU, and gpubn needs CuPy to read it: install that (see gpubn "
            "info), or copy the array to the host"
        ) from None
    if isinstance(array, cupy.ndarray):
        return array
    if not hasattr(array, "__dlpack__"):
        return _borrowed(cupy, cupy.asarray(array), array)
    with cupy.cuda.Device(array.__dlpack_device__()[1]):
        return _borrowed(cupy, cupy.from_dlpack(array), array)


def _borrowed(cupy: ModuleType, view: Array, owner: object) -> Array:
    """Make a view hold on to another library's array until our kernels have finished.

    That library knows nothing of CuPy's stream, and would hand the memory out again at once.
    """
    with cupy.cuda.Device(view.device):
        stream = cupy.cuda.get_current_stream()

    def give_back(_owner: object, device: object) -> None:
        with cupy.cuda.Device(device):
            stream.synchronize()

    weakref.finalize(view, give_back, owner, view.device).atexit = False
    return view


def to_host(array: Any) -> NDArray[Any]:
    array = as_array(array)
    return np.asarray(array if isinstance(array, np.ndarray) else array.get())


def off_gpu(value: Any) -> Any:
    """Even one number out of a GPU array is an array there, which Python takes for no index."""
    return to_host(value)[()] if is_on_gpu(value) else value


def to_device(xp: ModuleType, array: Any) -> Array:
    """Bring an array to the host if `xp` is NumPy, and else to CuPy's current device."""
    if xp is np:
        return to_host(array)
    array = as_array(array)
    if not isinstance(array, np.ndarray):
        moved = xp.asarray(array)
        if moved is not array:  # the other device must not reuse the memory in mid-copy
            xp.cuda.get_current_stream().synchronize()
        return moved
    if array.nbytes <= _UPLOADED_AT_ONCE:
        return xp.asarray(array)
    flat, moved = array.reshape(-1), xp.empty(array.size, array.dtype)
    for part in slices(array.size, array.itemsize, _UPLOADED_AT_ONCE):
        moved[part] = xp.asarray(flat[part])
        xp.cuda.get_current_stream().synchronize()
    return moved.reshape(array.shape)


@contextmanager
def on_gpu(cupy: ModuleType, device: object) -> Iterator[None]:
    """Make CuPy work on a device, and raise GpuFullError if that runs out of memory."""
    with cupy.cuda.Device(device):
        try:
            yield
        except MemoryError as error:
            # Any other error is about the host's memory, or is a GpuFullError already.
            if not type(error).__module__.startswith("cupy"):
                raise
            raise GpuFullError(
                "the GPU has too little memory for this: take fewer networks or rows at a time"
            ) from error


def device_of(array: Array) -> AbstractContextManager[object]:
    """Make CuPy work on the GPU that holds an array, if one does."""
    if isinstance(array, np.ndarray):
        return nullcontext()
    return on_gpu(importlib.import_module("cupy"), array.device)


def aligned_empty(xp: ModuleType, shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Allocate on a 64-byte boundary, which JAX needs to share an array and not copy it."""
    if xp is not np:
        return xp.empty(shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def aligned_copy(xp: ModuleType, array: Array) -> Array:
    copy = aligned_empty(xp, array.shape, array.dtype.type)
    copy[...] = array
    return copy


def running_totals(xp: ModuleType, sizes: Array) -> Array:
    """Return where each item starts when all are laid end to end, and where the last ends."""
    totals = xp.zeros(sizes.size + 1, np.int64)
    totals[1:] = sizes.reshape(-1)
    for part in slices(sizes.size, 1, 2**30):  # CuPy's scan counts in 32 bits
        some = totals[part.start : part.stop + 1]  # it begins with the total so far
        xp.cumsum(some, out=some)
    return totals


def numbers(ids: Ids, xp: ModuleType = np) -> Array:
    """Make int64 on the device. Unlike `np.arange`, this is exact for any 64-bit range."""
    if not isinstance(ids, range):
        return to_device(xp, ids)
    return xp.arange(len(ids), dtype=np.int64) * ids.step + ids.start


def repeated(values: Array, lengths: Array) -> Array:
    """Repeat each value so many times. CuPy's own `repeat` takes no array of lengths."""
    if (xp := module_of(values)) is np:
        return values.repeat(lengths)
    ends = running_totals(xp, lengths)[1:]
    return values[xp.searchsorted(ends, xp.arange(int(ends[-1]), dtype=np.int64), "right")]


def spans(begins: Array, lengths: Array, step: int = 1) -> Array:
    """Lay the ranges of these beginnings and lengths end to end.

    >>> spans(np.array([10, 5]), np.array([3, 2]))
    array([10, 11, 12,  5,  6])
    """
    shifts = repeated(begins - (lengths.cumsum() - lengths) * step, lengths)
    return shifts + module_of(shifts).arange(0, len(shifts) * step, step, dtype=np.int64)


def slices(count: int, item_size: float, most: float) -> list[slice]:
    """Cut `count` items into runs that each take about `most`, or hold one item."""
    stride = max(1, int(most // max(item_size, 1)))
    return [slice(at, min(at + stride, count)) for at in range(0, count, stride)]


def cut(whole: range, size: int) -> Iterator[range]:
    """Cut a range into ranges of that size, of which the last may be shorter."""
    return (whole[at : at + size] for at in range(0, len(whole), size))


def share_of(array: Array, places: slice, rows: slice | Array | None = None) -> Array:
    """Index the first axis, and the second too if `rows` is given. An axis of 1 serves all."""
    some = array[places] if len(array) > 1 else array
    return some if rows is None or array.shape[1] == 1 else some[:, rows]


def end_within(xp: ModuleType, totals: Array, begin: int, most: int) -> int:
    """Find where a run of items from `begin` ends, if it takes at most `most` or holds one.

    `totals` are the `running_totals` of what the items take.

    >>> end_within(np, np.array([0, 3, 5, 9]), begin=0, most=6)
    2
    """
    past = xp.searchsorted(totals, totals[begin : begin + 1] + most, "right")
    return max(int(past[0]) - 1, begin + 1)


def gathered(
    items: Iterable[Item], size_of: Callable[[Item], int], enough: int
) -> Iterator[list[Item]]:
    """Yield the items in order, in lists that each end once their sizes add up to `enough`.

    >>> list(gathered(["ab", "c", "defg", "h"], len, enough=3))
    [['ab', 'c'], ['defg'], ['h']]
    """
    group, held = [], 0
    for item in items:
        group.append(item)
        held += size_of(item)
        if held >= enough:
            yield group
            group, held = [], 0
    if group:
        yield group


def position(index: SupportsIndex, length: int, noun: str) -> int:
    """Check an index, counting from the end if it is negative."""
    at = operator.index(off_gpu(index))
    if not -length <= at < length:
        raise IndexError(f"{noun} {at} is out of range: there are {length:,}")
    return at % length
