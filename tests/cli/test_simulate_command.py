from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpubn
from gpubn.api import simulate
from gpubn.formats import data_files


@pytest.fixture
def networks(cli):
    cli("sample --nodes 5 --states 2-3 --count 4 --first 10 --seed 1 -o run")
    return gpubn.load("run")[:]


@pytest.mark.parametrize("cells", [64, 400, 2**24])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_file_holds_what_python_draws(cli, networks, backend, monkeypatch, ending, cells):
    monkeypatch.setattr(simulate, "_CELLS_AT_ONCE", cells)
    monkeypatch.setattr(data_files, "_GROUP_CELLS", cells)
    read = getattr(pytest.importorskip("pandas"), f"read_{ending}")
    expected = networks.simulate(30, seed=2, do={3: 1, 0: 0})
    line = f"simulate run --rows 30 --seed 2 --do node3=state1 --do 0=0 --backend {backend}"
    cli(f"{line} -o all.{ending}")
    cli(f"{line} --index 2 -o one.{ending}")
    everything, one = read(f"all.{ending}"), read(f"one.{ending}")
    assert everything.pop("network").tolist() == np.repeat(range(10, 14), 30).tolist()
    assert list(everything) == list(one) == [f"node{node}" for node in range(5)]
    assert np.array_equal(everything, expected.reshape(-1, 5))
    assert np.array_equal(one, expected[2])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-o a.xlsx", ".csv or .parquet"),
        ("-o a.csv --index 4", "--index"),
        ("-o a.csv --do 3", "NODE=STATE"),
        ("-o a.csv --do 3=0,3=1", "two different states"),
        ("-o a.csv --do 3=7", "has no state 7"),
        ("-o a.csv --rows 1e10", "free"),
        ("-o mine.csv", "already exists"),
    ],
)
def test_mistakes_leave_nothing(cli, networks, monkeypatch, line, message):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**9))
    Path("mine.csv").write_text("mine")
    assert message in cli(f"simulate run --rows 5 {line}", code=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["mine.csv", "run"]
    assert Path("mine.csv").read_text() == "mine"
