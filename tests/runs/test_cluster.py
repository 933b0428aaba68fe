"""Real Dask clusters, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

import gpubn
from tests.helpers import assert_same, sprinkler

pytest.importorskip("distributed")

import distributed

from gpubn.random import keys
from gpubn.runs import workers
from gpubn.runs.cluster import connection, open_workers
from gpubn.runs.options import sample_run
from gpubn.runs.workers import Job
from gpubn.store import manifest
from gpubn.support.progress import no_progress
from tests.helpers import contents
from tests.processes import (
    assert_holds,
    assert_one_line,
    command,
    flip_a_bit,
    run_process,
    signal_before,
)

RUN = {"nodes": 8, "max_parents": 3, "count": 3000, "first": 7, "seed": 5}
LINE = "sample --nodes 8 --max-parents 3 --count 3000 --first 7 --seed 5 --backend numpy"


@pytest.fixture(scope="module")
def client():
    environments = [{"CUDA_VISIBLE_DEVICES": name} for name in ("4", "5")]
    with (
        connection.local_cluster(environments) as cluster,
        distributed.Client(cluster.scheduler_address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(client, monkeypatch):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**16, 2**16))
    client.wait_for_workers(2, timeout=60)
    return client.scheduler.address


def test_workers_write_the_same_store_and_mend_it(cli, address, monkeypatch):
    with monkeypatch.context() as without_a_device:
        without_a_device.delattr(workers, "choose_backend")
        assert "(2 workers)" in cli(f"{LINE} -o run --scheduler {address}").stdout
        cli(f"{LINE} -o one.bif --count 1 --scheduler {address}")
    assert_holds("run", **RUN)
    flip_a_bit("run/parts/part-00000001.parquet")
    facts = json.loads(cli(f"{LINE} -o run --resume --json --scheduler {address}").stdout)
    assert facts["drawn"] == gpubn.load("run").source.manifest.networks_per_part
    assert_holds("run", **RUN)
    cli("export run --index 0 -o again.bif")
    assert Path("one.bif").read_text() == Path("again.bif").read_text()


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("stats --nodes 8 --count 3000 --first 7 --seed 5", "statistics"),
        ("stats run", "statistics"),
        ("uniformity --nodes 4 --count 9000 --seed 5", "tests"),
        ("uniformity --nodes 8 --max-degree 3 --count 500 --seed 5", "tests"),
    ],
)
def test_studies_are_those_of_one_process(cli, address, line, result):
    cli(f"{LINE} -o run")
    here, there = (
        json.loads(cli(f"{line} --backend numpy --json {more}").stdout)
        for more in ("", f"--scheduler {address}")
    )
    assert there["workers"] == 2
    assert there[result] == here[result]


def test_files_and_shown_graphs_are_those_of_one_process(cli, address):
    cli(f"{LINE} --count 9 --format bif -o here")
    cli(f"{LINE} --count 9 --format bif -o there --scheduler {address}")
    assert contents("there") == contents("here")
    here, there = (
        json.loads(cli(f"{LINE} --count 4 --json {more}").stdout)["graphs"]
        for more in ("", f"--scheduler {address}")
    )
    assert len(here) == 3
    assert there == here


def test_workers_redraw_the_same_tables(cli, address):
    sprinkler().write("garden.bif")
    line = "sample --structure garden.bif --count 3000 --seed 1 --backend numpy -o run"
    cli(f"{line} --scheduler {address}")
    expected = gpubn.read("garden.bif").redraw(3000, seed=1, backend="numpy")
    assert_same(gpubn.load("run")[:], expected)


def test_a_huge_run_is_submitted_a_little_at_a_time(address):
    run, taken, done = sample_run(count=1e15, cpts=False, backend="numpy"), [], []
    with open_workers(address, None, "numpy") as workers:
        parts = (taken.append(part) or part for part in workers.split(run))
        first = next(workers.map(lambda part, _: part.networks, parts, done.append))
    assert len(taken) == 4
    assert first in [part.networks for part in taken]
    assert done == [len(first)]


def test_each_worker_sees_its_own_gpu(client, address):
    seen = client.run(eval, "__import__('os').environ['CUDA_VISIBLE_DEVICES']")
    assert sorted(seen.values()) == ["4", "5"]


def test_gpus_are_dealt_out_in_turn(emulate, monkeypatch):
    cupy = emulate()
    monkeypatch.setattr(connection, "_gpu_works", lambda: True)

    def dealt(workers):
        environments = connection.worker_environments(workers, "auto")
        return [environment["CUDA_VISIBLE_DEVICES"] for environment in environments]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert dealt("auto") == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,3")
    assert dealt("3") == ["6", "3", "6"]
    assert connection.worker_environments("auto", "numpy") == [{}] * connection.CPU_COUNT
    assert not cupy.contexts, "in exclusive mode, a GPU that the leader opens is lost to its worker"


def test_without_a_gpu_workers_are_dealt_cores_unless_cuda_is_asked_for(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert connection.worker_environments(3, "auto") == [{}] * 3
    with pytest.raises(ValueError, match="the GPU cannot be used"):
        connection.worker_environments(3, "cuda")


def test_a_gpu_that_is_shown_but_does_not_work_leaves_a_worker_for_each_core(emulate, monkeypatch):
    emulate()  # in this process alone
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert connection.worker_environments("auto", "auto") == [{}] * connection.CPU_COUNT


@pytest.mark.parametrize("weakest", ["4", "5"])
def test_tasks_are_sized_for_the_weakest_worker(address, weakest):
    class Uneven(Job):
        def networks_at_once(self):
            return 1000 if os.environ["CUDA_VISIBLE_DEVICES"] == weakest else 10**7

    with open_workers(address, None, "numpy") as workers:
        assert len(next(workers.split(Uneven(range(10**12), "numpy"))).networks) <= 32 * 1000


def test_a_worker_with_another_stream_is_refused(cli, address, monkeypatch):
    monkeypatch.setattr(keys, "STREAM", keys.STREAM + 1)
    assert_one_line(cli(f"{LINE} -o run --scheduler {address}", code=2), "other networks")
    assert not Path("run").exists()
    with open_workers(address, None, "numpy") as workers, pytest.raises(ValueError, match="stream"):
        next(workers.map(print, [sample_run()], no_progress))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("options", ["", "--format dot"])
def test_a_folder_that_is_not_shared(cli, address, options):
    # Each process finds its own working directory under this name.
    line = f"{LINE} {options} --scheduler {address} -o /proc/self/cwd/unshared"
    assert_one_line(cli(line, code=2), "storage that every worker shares")
    assert {path.name for path in Path("unshared").iterdir()} <= {".gpubn.lock"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_worker_killed_mid_part_changes_nothing(cli, client, address):
    pids = partial(client.run, eval, "__import__('os').getpid()")
    before = pids()
    doom = signal_before("os.rename", 2, "SIGKILL")
    victim = min(before)
    client.run(exec, doom, {}, workers=[victim])
    cli(f"{LINE} -o run --scheduler {address}")
    client.wait_for_workers(2, timeout=60)
    assert before[victim] not in pids().values()
    assert_holds("run", **RUN)


def test_a_local_cluster_is_quiet_and_stays_on_loopback(cli):
    only_loopback = """
import os, sys
def hook(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != "127.0.0.1":
        os._exit(99)
sys.addaudithook(hook)
"""
    result = run_process(f"{LINE} -o run --workers 2", prelude=only_loopback)
    assert "(2 workers)" in result.stdout
    assert result.stderr == ""
    assert_holds("run", **RUN)


@contextmanager
def endless_run(options):
    """A process with a group of its own, as under a terminal, once its store is started."""
    line = f"sample --nodes 4 --no-cpts --count 1e8 --chains 1 --backend numpy -o run {options}"
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen(
        command(line, prelude=prelude), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            while process.poll() is None and not Path("run/parts").exists():
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_local_cluster_in_one_line(cli):
    with endless_run("--workers 1") as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=120)[1] == "Interrupted.\n"
    assert process.returncode == 130


def test_a_scheduler_that_is_not_there_or_has_no_workers(cli, monkeypatch):
    with monkeypatch.context() as impatient, socket.socket() as closed:
        impatient.setattr(connection, "_SECONDS_TO_CONNECT", 0.2)
        closed.bind(("127.0.0.1", 0))
        nobody = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert_one_line(cli(f"sample -o run --scheduler {nobody}", code=1), nobody, "answers")
    monkeypatch.setattr(connection, "_SECONDS_FOR_A_WORKER", 0.2)
    with connection.local_cluster([]) as cluster:
        line = f"sample -o run --scheduler {cluster.scheduler_address}"
        assert_one_line(cli(line, code=1), "has no workers")
    assert not Path("run").exists()


def test_mistaken_options(cli, monkeypatch):
    assert_one_line(cli("sample --workers 0", code=2), "--workers must be")
    assert_one_line(cli("sample --workers 2 --scheduler 127.0.0.1:1", code=2), "only one")
    assert_one_line(cli("sample --scheduler tcp://127.0.0.1:port", code=2), "not an address")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_one_line(cli("sample --workers 2", code=2), 'pip install -e ".[dask]"')
