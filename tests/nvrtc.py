"""Compiling with NVRTC 12 and 13, the compilers that users get. They need no GPU.

The extra `compilers` installs both. Tests use those that are there.
"""

import ctypes
import re
from functools import cache
from importlib import metadata
from typing import NamedTuple

import pytest

from gpubn.backends.cuda.probe import OLDEST_CAPABILITY
from gpubn.backends.cuda.sources import OPTIONS

CUPYS_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")
"""CuPy adds these to ours."""

PACKAGES = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


class Target(NamedTuple):
    compiler: int
    arch: int


OLDEST, NEWEST = Target(12, 10 * OLDEST_CAPABILITY[0] + OLDEST_CAPABILITY[1]), Target(13, 90)
TARGETS = pytest.mark.parametrize("target", [OLDEST, NEWEST], ids=str)


class Usage(NamedTuple):
    registers: int
    stack_bytes: int
    spilled_bytes: int
    shared_bytes: int


@cache
def _library(compiler):
    try:
        files = {file.name: file.locate() for file in metadata.files(PACKAGES[compiler])}
    except metadata.PackageNotFoundError:
        return None
    needed = [name for name in sorted(files) if re.match(r"libnvrtc(-builtins)?\.so\.", name)]
    return [None, *(ctypes.CDLL(str(files[name])) for name in needed)][-1]  # builtins come first


def _log_of(source, compiler, *more_options):
    """Fails unless the source compiles."""
    nvrtc, program, size = _library(compiler), ctypes.c_void_p(), ctypes.c_size_t()
    options = [option.encode() for option in (*OPTIONS, *CUPYS_OPTIONS, *more_options)]
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"gpubn.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(
        program, len(options), (ctypes.c_char_p * len(options))(*options)
    )
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, f"NVRTC {compiler}: {log.value.decode()}"
    return log.value.decode()


def check_syntax(source):
    """Use each compiler's front end alone, which is quick enough for every test's kernels."""
    for compiler, arch in (OLDEST, NEWEST):
        if _library(compiler):
            _log_of(source, compiler, f"-arch=compute_{arch}", "--fdevice-syntax-only")


def compile_kernels(source, target):
    """What each kernel of the source uses."""
    if not _library(target.compiler):
        pytest.skip(f"needs NVRTC {target.compiler}, from the extra `compilers`")
    log = _log_of(source, target.compiler, f"-arch=sm_{target.arch}", "--ptxas-options=-v")

    def number(section, pattern):
        return max(map(int, re.findall(rf"(\d+) {pattern}", section)), default=0)

    patterns = ("registers", "bytes stack frame", "bytes spill stores", "bytes smem")
    return {
        section.split("'")[0]: Usage(*(number(section, pattern) for pattern in patterns))
        for section in log.split("Compiling entry function '")[1:]
    }
