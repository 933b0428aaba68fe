"""A stand-in for the `cupy` module that runs the real kernels, and their launch code, on the CPU.

It offers only what gpubn uses, and its arrays refuse to mix with host arrays, as CuPy's do.
"""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

HEADER = Path(__file__).with_name("warp.h")
BUILDS = Path(__file__).parents[2] / "build" / "emulator"
FLAGS = [
    *("-std=c++17", "-O1", "-shared", "-fPIC", "-fno-gnu-unique", "-U_FORTIFY_SOURCE"),
    *("-fno-strict-aliasing", "-ffp-contract=off", *os.environ.get("EMULATOR_FLAGS", "").split()),
]
FUNCTIONS = [
    "any",
    "arange",
    "argmax",
    "ascontiguousarray",
    "bincount",
    "concatenate",
    "cumsum",
    "minimum",
    "packbits",
    "searchsorted",
    "unpackbits",
    "zeros",
]
METHODS = [
    "__getitem__",
    "__setitem__",
    "__len__",
    "__int__",
    "__bool__",
    "__add__",
    "__sub__",
    "__mul__",
    "__truediv__",
    "__or__",
    "__ior__",
    "__and__",
    "__invert__",
    "__eq__",
    "__ne__",
    "__lt__",
    "__ge__",
    "astype",
    "copy",
    "max",
    "min",
    "ravel",
    "reshape",
    "swapaxes",
    "view",
]


def _on_host(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_on_host, value))
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was given to the device")
    return value.held if isinstance(value, DeviceArray) else value


def _on_device(value):
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _forward(function):
    def forwarded(*arguments, **keywords):
        return _on_device(function(*_on_host(arguments), **keywords))

    return forwarded


class DeviceArray:
    __array_ufunc__ = __cuda_array_interface__ = None

    def __init__(self, held):
        self.held, self.ndim = held, held.ndim
        self.shape, self.size, self.dtype, self.flags = (
            held.shape,
            held.size,
            held.dtype,
            held.flags,
        )

    def get(self):
        return self.held.copy()

    def __array__(self, *_, **__):
        raise TypeError("a device array was used on the host without .get()")


for _name in METHODS:
    setattr(DeviceArray, _name, _forward(getattr(np.ndarray, _name)))


@cache
def _build(source, arch):
    exports = re.findall(r"KERNEL void\s+(?:__launch_bounds__\S+\s+)?(\w+)\(", source)
    text = f"#define EMULATED_ARCH {arch}\n{HEADER.read_text()}{source}"
    text += "".join(f"EXPORT_KERNEL({name})\n" for name in exports)
    library = BUILDS / f"{hashlib.sha256((text + str(FLAGS)).encode()).hexdigest()[:24]}.so"
    if not library.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as scratch:
            built = Path(scratch, "kernels.so")
            subprocess.run(
                ["g++", *FLAGS, "-x", "c++", "-", "-o", built], input=text, text=True, check=True
            )
            built.replace(library)
    return ctypes.CDLL(str(library))


def _raw_module(cupy, code):
    def get_function(name):
        entry = getattr(_build(code, cupy.arch), f"launch_{name}")

        def launch(grid, block, arguments):
            assert 0 < grid[0] < 2**31 and block[0] % 32 == 0
            assert all(isinstance(value, DeviceArray | np.generic) for value in arguments)
            cells = [
                np.array(value.held.ctypes.data if isinstance(value, DeviceArray) else value)
                for value in arguments
            ]
            pointers = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
            cupy.launches.append(name)
            entry(pointers, grid[0], block[0], cupy.lanes_backwards)

        return launch

    return SimpleNamespace(get_function=get_function)


def _poisoned(shape, dtype):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[...] = 0xA5
    return DeviceArray(array)


def make_cupy(*, arch=900, lanes_backwards=False, free_bytes=2**32):
    cupy = ModuleType("cupy")
    for name in FUNCTIONS:
        setattr(cupy, name, _forward(getattr(np, name)))
    device = SimpleNamespace(id=0, synchronize=lambda: None, mem_info=(free_bytes, free_bytes))
    properties = {"name": b"Emulated GPU", "multiProcessorCount": 2}
    vars(cupy).update(
        __version__="emulated",
        arch=arch,
        lanes_backwards=lanes_backwards,
        launches=[],
        ndarray=DeviceArray,
        empty=_poisoned,
        asarray=lambda array: (
            array if isinstance(array, DeviceArray) else DeviceArray(np.array(array))
        ),
        RawModule=lambda code, options: _raw_module(cupy, code),
        get_default_memory_pool=lambda: SimpleNamespace(
            free_bytes=lambda: 0, free_all_blocks=lambda: None
        ),
        cuda=SimpleNamespace(
            Device=lambda: device, runtime=SimpleNamespace(getDeviceProperties=lambda _: properties)
        ),
    )
    return cupy
