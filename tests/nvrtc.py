"""Compiling with NVRTC, the compiler that users get. It needs no GPU."""

import re
from typing import NamedTuple

from cuda.bindings import nvrtc

from gpubn.backends.cuda.sources import OPTIONS

CUPYS_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")
"""CuPy adds these to ours."""


class Usage(NamedTuple):
    registers: int
    stack_bytes: int
    spilled_bytes: int
    shared_bytes: int


def compile_kernels(source, arch):
    """What each kernel of the source uses."""
    options = [*OPTIONS, *CUPYS_OPTIONS, f"-arch=sm_{arch}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"gpubn.cu", 0, [], [])
    (result,) = nvrtc.nvrtcCompileProgram(
        program, len(options), [option.encode() for option in options]
    )
    buffer = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, buffer)
    nvrtc.nvrtcDestroyProgram(program)
    log = buffer.decode()
    assert result == nvrtc.nvrtcResult.NVRTC_SUCCESS, log

    def number(section, pattern):
        return max(map(int, re.findall(rf"(\d+) {pattern}", section)), default=0)

    patterns = ("registers", "bytes stack frame", "bytes spill stores", "bytes smem")
    return {
        section.split("'")[0]: Usage(*(number(section, pattern) for pattern in patterns))
        for section in log.split("Compiling entry function '")[1:]
    }
