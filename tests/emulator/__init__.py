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

from tests.emulator import arrays
from tests.emulator.arrays import DeviceArray
from tests.nvrtc import check_syntax

HEADERS = Path(__file__).parent
BUILDS = Path(__file__).parents[2] / "build" / "emulator"
FLAGS = [
    *("-std=c++17", "-O1", "-fPIC", "-fno-gnu-unique", "-U_FORTIFY_SOURCE"),
    *("-fno-strict-aliasing", "-ffp-contract=off", *os.environ.get("EMULATOR_FLAGS", "").split()),
]
# See races.h. It cannot go with another sanitizer.
WATCHING = ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"] * (
    "EMULATOR_FLAGS" not in os.environ
)


@cache
def _build(source, arch):
    exports = re.findall(r"KERNEL void\s+(?:__launch_bounds__\S+\s+)?(\w+)\(", source)
    header = (HEADERS / "warp.h").read_text()
    header = header.replace('#include "races.h"', (HEADERS / "races.h").read_text())
    text = f"#define EMULATED_ARCH {arch}\n{header}{source}"
    text += "".join(f"EXPORT_KERNEL({name})\n" for name in exports)
    flags = FLAGS + WATCHING
    library = BUILDS / f"{hashlib.sha256((text + str(flags)).encode()).hexdigest()[:24]}.so"
    if not library.exists():
        check_syntax(source)
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as scratch:
            # It is linked apart, or g++ would add the sanitizer's library in place of our hooks.
            compiled, built = Path(scratch, "kernels.o"), Path(scratch, "kernels.so")
            command = ["g++", *flags, "-c", "-x", "c++", "-", "-o", compiled]
            subprocess.run(command, input=text, text=True, check=True)
            subprocess.run(["g++", *FLAGS, "-shared", compiled, "-o", built], check=True)
            built.replace(library)
    return ctypes.CDLL(str(library))


def _raw_module(cupy, code):
    assert code.isascii(), "CuPy writes a source to a file in the locale's encoding"

    def get_function(name):
        entry = getattr(_build(code, cupy.arch), f"launch_{name}")
        loaded_on = arrays.current.device
        cupy.contexts.add(loaded_on)

        def launch(grid, block, arguments):
            assert 0 < grid[0] < 2**31 and block[0] % 32 == 0
            assert all(isinstance(value, DeviceArray | np.generic) for value in arguments)
            assert arrays.current.device == loaded_on
            cells = [
                np.array(value.ctypes.data if isinstance(value, np.ndarray) else value)
                for value in arrays.on_host(arguments)
            ]
            pointers = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
            cupy.launches.append(name)
            arrays.current.unfinished = True
            races = entry(pointers, grid[0], block[0], cupy.lanes_backwards)
            assert not races, f"lanes of {name} meet in shared memory with no barrier between"

        return launch

    return SimpleNamespace(get_function=get_function)


def _stream(**_):
    return SimpleNamespace(device=arrays.current.device, synchronize=arrays.wait)


def make_cupy(*, arch=900, lanes_backwards=False, free_bytes=2**32):
    """It has two devices, of two multiprocessors each. It serves as `cupyx` too."""
    cupy = ModuleType("cupy")
    for name in arrays.FUNCTIONS:
        setattr(cupy, name, arrays.forward(getattr(np, name)))
    properties = {"name": b"Emulated GPU", "multiProcessorCount": 2}
    properties |= {"major": arch // 100, "minor": arch // 10 % 10}
    vars(cupy).update(
        __version__="emulated",
        arch=arch,
        lanes_backwards=lanes_backwards,
        launches=[],
        contexts=set(),
        ndarray=DeviceArray,
        empty=arrays.poisoned,
        empty_pinned=np.empty,
        asarray=arrays.asarray,
        from_dlpack=lambda array: array.__dlpack__(),
        RawModule=lambda code, options: _raw_module(cupy, code),
        get_default_memory_pool=lambda: SimpleNamespace(
            free_bytes=lambda: 0, free_all_blocks=lambda: None, get_limit=lambda: 0
        ),
        cuda=SimpleNamespace(
            Device=type("Device", (arrays.Device,), {"mem_info": (free_bytes, free_bytes)}),
            Stream=_stream,
            get_current_stream=_stream,
            runtime=SimpleNamespace(
                getDeviceCount=lambda: 2, getDeviceProperties=lambda _: properties
            ),
        ),
    )
    return cupy
