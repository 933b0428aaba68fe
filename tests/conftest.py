"""`cuda` tests run on the real GPU when there is one, and otherwise on the CPU emulator."""

import shutil
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from gpubn.backends.cuda.probe import GpuUnavailableError, find_gpu
from gpubn.cli import main
from tests.emulator import make_cupy

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

try:
    GPU = find_gpu()
except GpuUnavailableError:
    GPU = None


def pytest_report_header():
    return f"CUDA kernels run on: {GPU.name if GPU else 'the CPU emulator'}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`-m gpu` selects the tests that use a real GPU when there is one."""
    for item in items:
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        if "cuda" in item.fixturenames or parameters.get("backend") == "cuda":
            item.add_marker("gpu")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: launches CUDA kernels")


@pytest.fixture
def emulate(monkeypatch):
    """Puts the emulator in CuPy's place, even if there is a GPU."""
    if not (sys.platform == "linux" and shutil.which("g++")):
        pytest.skip("the emulator needs Linux and g++")

    def install(**options):
        cupy = make_cupy(**options)
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        monkeypatch.setitem(sys.modules, "cupyx", cupy)
        return cupy

    return install


@pytest.fixture
def cuda(request):
    """The module that backend="cuda" will use."""
    return GPU.xp if GPU else request.getfixturevalue("emulate")()


@pytest.fixture(params=["numpy", "cuda"])
def backend(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    return request.param


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, code=0):
        result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
