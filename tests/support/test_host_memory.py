import sys

import pytest

import gpubn
from gpubn.support import host_memory
from tests.helpers import without_caches
from tests.processes import run_process

MB = 10**6


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Puts the process in made-up control groups."""

    def enter(memberships, files):
        for name, text in (files | {"self": memberships}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(host_memory, "_MEMBERSHIPS", tmp_path / "self")
    monkeypatch.setattr(host_memory, "_GROUPS", tmp_path)
    without_caches(monkeypatch, host_memory)
    return enter


def test_a_jobs_limit_binds_its_steps_and_cached_files_count_as_free(groups):
    job = {"max": 90 * MB, "current": 70 * MB, "stat": f"anon 5\ninactive_file {30 * MB}"}
    files = {f"slurm/job/memory.{name}": text for name, text in job.items()}
    groups("0::/slurm/job/step", files | {"slurm/job/step/memory.max": "max"})
    assert host_memory.free_host_bytes() == 50 * MB
    with pytest.raises(ValueError, match="50 MB is free"):
        gpubn.sample(count=10**6, backend="numpy")


def test_a_container_sees_its_own_group_as_the_root(groups):
    root = {"limit_in_bytes": 90 * MB, "usage_in_bytes": 70 * MB, "stat": "total_inactive_file 0"}
    files = {f"memory/memory.{name}": text for name, text in root.items()}
    groups("5:cpu:/docker/a\n4:memory:/docker/a\n0::/", files)
    assert host_memory.free_host_bytes() == 20 * MB


def test_control_no_limit(groups):
    groups("0::/", {"memory.max": "max"})
    assert host_memory.free_host_bytes() > 200 * MB


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("resource", ["AS", "DATA"])
def test_inference_heeds_ulimit(tmp_path, resource):
    run = {"nodes": 60, "max_parents": 3, "count": 50, "seed": 1, "backend": "numpy"}
    nets = gpubn.sample(**run)
    nets[nets.statistics()["induced_width"] == 26][0].write(tmp_path / "wide.bif")
    capped = f"""
import resource, psutil, gpubn.api.infer
used = getattr(psutil.Process().memory_info(), "{"vms" if resource == "AS" else "data"}")
resource.setrlimit(resource.RLIMIT_{resource}, (used + 3 * 10**8,) * 2)
"""
    result = run_process("infer --backend numpy", tmp_path / "wide.bif", prelude=capped, code=2)
    assert "too wide" in result.stderr and "MB can be used" in result.stderr
