import errno
import pickle
import re
import sys
import threading
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import gpubn
from gpubn.runs.options import sample_run
from gpubn.runs.to_store import describe
from gpubn.store import manifest, writer
from tests.helpers import assert_same, joined
from tests.processes import run_process

RUN = {"nodes": 6, "states": (2, 3), "count": 100, "first": 3, "seed": 1}


def limit(monkeypatch, run, step, most):
    """Make one step of the run's backend fail for more than `most` networks."""
    original = getattr(run.backend, step)
    at = {"start_chains": 1, "draw_exactly": 1, "draw_states": 2, "draw_tables": 3}[step]

    def limited(*arguments):
        if len(arguments[at]) > most():
            raise MemoryError
        return original(*arguments)

    monkeypatch.setattr(run.backend, step, limited)


@pytest.mark.parametrize("step", ["start_chains", "draw_exactly", "draw_states", "draw_tables"])
def test_failed_allocations_shrink_batches_and_change_nothing(monkeypatch, backend, step):
    options = RUN | {"backend": backend, "steps": 20 if step == "start_chains" else None}
    run, batches = sample_run(**options), []
    limit(monkeypatch, run, step, lambda: 7 if batches else 30)  # a neighbour takes more mid-run
    for batch in run.batches():
        batches.append(batch)
    assert len(batches[0]) > 7 >= max(map(len, batches[1:]))
    assert_same(joined(batches), gpubn.sample(**options))


def test_no_room_for_one_network_is_an_error(monkeypatch, backend):
    run = sample_run(**RUN, backend=backend)
    limit(monkeypatch, run, "draw_states", lambda: 0)
    with pytest.raises(MemoryError):
        next(run.batches())


def test_a_run_travels_without_its_device(backend):
    run = sample_run(**RUN, backend=backend)
    assert run.backend.name == backend
    arrived = pickle.loads(pickle.dumps(run))
    assert arrived == run
    assert "backend" not in vars(arrived)


def test_a_slice_that_cannot_fit_is_refused(cli, monkeypatch):
    cli("sample --count 1000 -o run")
    store = gpubn.load("run")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**5))
    with pytest.raises(ValueError, match=r"1,000 networks need.*batches\(\)"):
        store[:]
    assert len(store[::200]) == 5


def test_peak_memory_is_flat_in_the_count(cli, monkeypatch):
    monkeypatch.setattr(writer, "_BACKLOG_BYTES", 2**18)
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**18, 2**18))

    line = "sample --nodes 6 --method exact --chains 2000 --backend numpy"

    def peak(count):
        tracemalloc.start()
        try:
            cli(f"{line} --count {count} -o {count}")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # imports and caches
    assert peak(100_000) < 1.5 * peak(10_000)


@pytest.mark.parametrize("scarce", ["host", "gpu"])
def test_drawing_runs_ahead_of_a_stalled_disk_but_not_far(tmp_path, monkeypatch, emulate, scarce):
    options = {"nodes": 6, "count": 100, "chains": 1, "method": "exact", "cpts": False}
    room = 3 * gpubn.sample(**options, backend="numpy")[:1].nbytes
    if scarce == "host":
        monkeypatch.setattr(writer, "_BACKLOG_BYTES", room)
    else:
        emulate(free_bytes=4 * room)
    run = sample_run(**options, backend="numpy" if scarce == "host" else "cuda")
    drawn, ahead = [], threading.Event()

    def batches():
        for batch in run.batches():
            drawn.append(batch)
            if len(drawn) == 4:
                ahead.set()
            yield batch

    def stalled(*_):
        ahead.wait(60)
        raise OSError(errno.EIO, "the disk gave up")

    monkeypatch.setattr(writer, "write_part", stalled)
    described = describe(run, "numpy")
    with pytest.raises(OSError, match="gave up"):
        writer.write_parts(tmp_path, described, batches(), tmp_path)
    assert len(drawn) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's record of the peak")
def test_a_large_network_takes_little_more_than_its_size_to_store_and_simulate(cli):
    def peak(line):
        report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
        status = run_process(f"{line} --backend numpy", prelude=report).stdout
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    idle = peak("sample -o small")
    storing = peak("sample --nodes 5 --max-parents 2 --arcs 7 --states 230 --seed 1 -o large")
    size = Path("large/parts/part-00000000.parquet").stat().st_size
    assert size > 10**8
    assert storing - idle < 2 * size
    assert peak("simulate large --rows 100 -o data.csv") - idle < 2 * size
