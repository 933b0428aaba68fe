import json
import sys

import numpy as np
import pytest

import gpubn
from gpubn.backends.cuda import probe, sources
from gpubn.backends.cuda.probe import find_gpu
from tests.helpers import assert_same, joined


def failing(message):
    def fail(*_, **__):
        raise RuntimeError(message)

    return fail


def test_a_working_gpu_is_taken(cli, cuda):
    assert "agree with NumPy" in cli("info").stdout
    assert json.loads(cli("sample --chains 64 --json").stdout)["backend"] == "cuda"


def test_without_cupy_auto_says_why_and_cuda_fails(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(probe, "_has_driver", lambda: False)
    for command in ("sample", "info"):
        assert "no NVIDIA driver" in cli(command).stdout and "CuPy" not in cli(command).stdout
    monkeypatch.setattr(probe, "_has_driver", lambda: True)
    assert "no GPU: CuPy is not installed" in cli("sample").stdout
    assert ".[cuda13]" in cli("info").stdout
    assert ".[cuda13]" in cli("sample --backend cuda", code=2).stderr
    with pytest.raises(ValueError, match="CuPy is not installed"):
        gpubn.sample(backend="cuda")


@pytest.mark.parametrize(
    ("message", "driver", "expected"),
    [
        ("cudaErrorInsufficientDriver: ...", 0, "no NVIDIA driver"),
        ("cudaErrorInsufficientDriver: ...", 12040, "supports CUDA 12.4"),
        ("cudaErrorNoDevice: ...", 13000, "CUDA_VISIBLE_DEVICES"),
        ("cudaErrorMemoryAllocation: ...", 13000, "full or taken"),
        ("cudaErrorInitializationError: initialization error", 13000, '"spawn"'),
        ("cudaErrorIllegalAddress: an illegal memory access", 13000, "restart the process"),
        ("cudaErrorSystemDriverMismatch: ...", 13000, "reboot"),
    ],
)
def test_driver_faults_are_explained(cli, emulate, message, driver, expected):
    cupy = emulate()
    cupy.cuda.Device = failing(message)
    cupy.cuda.runtime.driverGetVersion = lambda: driver
    assert expected in cli("info").stdout


def test_a_gpu_that_cannot_compile_is_not_taken(cli, emulate):
    emulate().RawModule = failing("libnvrtc.so.13 was not found")
    facts = json.loads(cli("info --json").stdout)
    assert facts["backend"] == "numpy"
    assert "libnvrtc" in facts["problem"]
    assert "uninstall" in facts["fix"]


def test_a_card_that_cannot_run_inference_is_not_taken(cli, emulate):
    emulate(arch=520)
    assert "compute capability 5.2, and gpubn needs 6.0" in cli("info").stdout
    assert json.loads(cli("sample --json").stdout)["backend"] == "numpy"


def with_a_fault(cupy, right, wrong):
    build = cupy.RawModule
    cupy.RawModule = lambda code, options: build(code.replace(right, wrong), options)


@pytest.mark.parametrize(
    ("right", "wrong"), [("(u64)one * two >> 32", "(u64)one * two >> 31"), ("31 - __b", "32 - __b")]
)
def test_a_gpu_that_gets_a_handwritten_instruction_wrong_is_not_taken(cli, emulate, right, wrong):
    with_a_fault(emulate(), right, wrong)
    assert "wrong results" in json.loads(cli("info --json").stdout)["problem"]


def test_info_fails_a_gpu_that_draws_other_networks(cli, emulate):
    with_a_fault(emulate(), "illegal = CONNECTED &&", "illegal = node == 3 ||")
    assert "graphs of method chain differ" in cli("info", code=1).stdout


def test_an_unknown_fault_is_quoted_and_not_blamed_on_cupy(cli, emulate):
    emulate().cuda.Device = failing("cudaErrorECCUncorrectable: uncorrectable ECC error")
    facts = json.loads(cli("info --json").stdout)
    assert "ECCUncorrectable" in facts["problem"]
    assert "install" not in facts["fix"]


def test_kernel_arguments_are_checked(cuda):
    probe = find_gpu().kernel(sources.source("common/probe.cu", NODES=1), "probe")
    for wrong in (cuda.empty(32, np.int64), cuda.empty(64, np.uint32)[::2]):
        with pytest.raises(TypeError, match="out must be a contiguous array of u32"):
            probe(32, wrong, 0, 0, block=32)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_launch_that_the_driver_has_no_memory_for_is_tried_again(emulate, failures):
    cupy, options = emulate(), {"nodes": 5, "count": 8, "seed": 1, "backend": "cuda"}
    expected, left = gpubn.sample(**options), [failures]

    class Launches(list):
        def append(self, _name):
            left[0] -= 1
            if left[0] >= 0:
                raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: out of memory")

    cupy.launches = Launches()
    batches = list(gpubn.stream(**options))
    assert len(batches) == failures  # a second failure halves the batch
    assert_same(joined(batches), expected)
