"""The emulator's arrays. Each is on one device, and mixes with no other's, nor the host's."""

import threading
from types import SimpleNamespace

import numpy as np

# CuPy takes seconds to compile `any`, `argmax` and `bincount`, so they are left out on purpose.
FUNCTIONS = [
    "abs",
    "argsort",
    "broadcast_to",
    "exp",
    "flatnonzero",
    "full",
    "log",
    "matmul",
    "maximum",
    "ones",
    "stack",
    "arange",
    "ascontiguousarray",
    "concatenate",
    "cumsum",
    "minimum",
    "packbits",
    "searchsorted",
    "unique",
    "unpackbits",
    "where",
    "zeros",
]
OPERATORS = [
    "float",
    "neg",
    "rsub",
    "radd",
    "rmul",
    "rtruediv",
    "mod",
    "xor",
    "iand",
    "iadd",
    "lshift",
    "rlshift",
    "rshift",
    "matmul",
    "int",
    "bool",
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "or",
    "ior",
    "and",
    "invert",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
]
METHODS = ["mean", "sum", "cumsum", "astype", "copy", "max", "min", "prod", "ravel", "take"]
VIEWS = ["__len__", "reshape", "swapaxes", "transpose", "view"]
DLPACK_CUDA = 2


class _Current(threading.local):
    device = 0
    unfinished = False
    """Whether a kernel has been launched since the host last waited."""
    waits = 0
    operations = None
    """If it is a set, it gathers the kinds of array operation, each of which CuPy would compile."""


current = _Current()


def wait():
    current.unfinished, current.waits = False, current.waits + 1


class Device:
    def __init__(self, device=None):
        self.id = current.device if device is None else getattr(device, "id", device)

    def __enter__(self):
        self._earlier, current.device = current.device, self.id
        return self

    def __exit__(self, *_):
        current.device = self._earlier


def on_host(value):
    """What a kernel on the current device would see of an argument."""
    if isinstance(value, list | tuple):
        return type(value)(map(on_host, value))
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was given to the device")
    if not isinstance(value, DeviceArray):
        return value
    if value.device.id != current.device:
        raise ValueError(f"an array of device {value.device.id} was used on {current.device}")
    return value.held


def forward(function):
    def forwarded(*arguments, **keywords):
        result = function(*on_host(arguments), **{k: on_host(v) for k, v in keywords.items()})
        if not isinstance(result, np.ndarray | np.generic):
            if function.__name__ in ("__int__", "__float__", "__bool__"):
                wait()
            return result
        given = [each for each in arguments if isinstance(each, DeviceArray)]
        found = DeviceArray(result)
        if given and np.may_share_memory(result, given[0].held):
            found.base = given[0]  # a view keeps its array alive
        elif given and current.operations is not None:
            current.operations.add((function.__name__, *(each.dtype for each in given)))
        return found

    return forwarded


def _anywhere(method):
    """For what needs no kernel, and so works whichever device is current."""

    def run(self, *arguments):
        with Device(self.device):
            return forward(method)(self, *arguments)

    return run


class DeviceArray:
    __array_ufunc__ = __cuda_array_interface__ = None

    def __init__(self, held):
        self.held, self.device = np.asarray(held), SimpleNamespace(id=current.device)
        for name in ("ndim", "shape", "size", "dtype", "flags"):
            setattr(self, name, getattr(self.held, name))

    def get(self, stream=None, out=None):
        wait()
        if out is None:
            return self.held.copy()
        assert self.flags.c_contiguous and stream.device == self.device.id
        out[...] = self.held
        return out

    def __getitem__(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        gathers = any(isinstance(part, DeviceArray) for part in parts)
        return (forward if gathers else _anywhere)(np.ndarray.__getitem__)(self, index)

    def __setitem__(self, index, value):
        """Of a repeated index's values CuPy keeps any. NumPy keeps the last; this, the first."""
        held, index, value = on_host((self, index, value))
        listed = isinstance(index, np.ndarray) and index.ndim == 1 and index.dtype != bool
        if listed and np.ndim(value) == held.ndim:
            index, value = index[::-1], value[::-1]
        held[index] = value

    def __iter__(self):
        """As in CuPy, single numbers stay on the device, and have no `__index__`."""
        return (self[at] for at in range(len(self)))

    def __str__(self):
        return str(self.held)

    def __dlpack_device__(self):
        return DLPACK_CUDA, self.device.id

    def __array__(self, *_, **__):
        raise TypeError("a device array was used on the host without .get()")


for _name in [*METHODS, *(f"__{name}__" for name in OPERATORS)]:
    setattr(DeviceArray, _name, forward(getattr(np.ndarray, _name)))
for _name in VIEWS:
    setattr(DeviceArray, _name, _anywhere(getattr(np.ndarray, _name)))


class ForeignArray:
    """Another library's array on the GPU: it speaks DLPack, and nothing else."""

    def __init__(self, array):
        self._array, self.ndim = array, array.ndim
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self):
        with Device(self._array.device):
            return DeviceArray(self._array.held)


def asarray(array):
    """As in CuPy, an array of another device is copied to the current one."""
    if not isinstance(array, DeviceArray):
        held = np.array(array)
        if held.dtype.kind not in "biufcV" or held.dtype == np.longdouble != np.float64:
            raise ValueError(f"Unsupported dtype {held.dtype}")
        return DeviceArray(held)
    return array if array.device.id == current.device else DeviceArray(array.get())


def poisoned(shape, dtype):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[...] = 0xA5
    return DeviceArray(array)
