import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpubn
from tests.processes import assert_one_line, command, run_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's paths and rights")

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture(autouse=True)
def store(cli):
    cli("sample --nodes 4 --count 3 -o run")


def obey_permissions():
    """Root gives up its right to write anywhere."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


@pytest.mark.parametrize(
    "name", ["mes réseaux [1] 网络", "~nobody-at-all", os.fsdecode(b"caf\xe9")], ids=ascii
)
def test_awkward_paths(cli, name):
    cli("sample --nodes 4 --count 3 --json -o", name)
    Path(name, "parts/part-00000000.parquet").unlink()
    assert "unfinished" in run_process("info", name, code=1).stdout
    run_process("sample --resume -o", name, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"})
    assert "complete" in cli("info", name).stdout
    cli("export --json --format bif -o", f"{name}/é à", name)
    cli("show --json -o", f"{name}/é à.svg", name)
    assert len(gpubn.load(name)[:]) == len(list(Path(name, "é à").glob("*.bif"))) == 3
    assert Path(name, "é à.svg").stat().st_size


@pytest.mark.parametrize(
    "line",
    [
        "sample -o locked",
        "sample -o locked/run",
        "sample -o locked/a.bif",
        "sample --format dot -o locked",
        "export run --format dot -o locked",
        "show run -o locked/a.svg",
        "simulate run --rows 2 --index 0 -o locked/a.csv",
    ],
)
def test_a_read_only_folder(line):
    Path("locked").mkdir(0o555)
    result = run_process(line, code=1, preexec_fn=obey_permissions)
    assert_one_line(result, "locked", "Permission denied")
    assert ".gpubn" not in result.stderr
    assert not list(Path("locked").iterdir())


def test_a_read_only_store_can_be_read():
    for path in (Path("run"), *Path("run").rglob("*")):
        path.chmod(0o555)
    run_process("export run --format dot -o out", preexec_fn=obey_permissions)
    assert len(list(Path("out").glob("*.dot"))) == 3


@pytest.mark.parametrize(
    "line",
    [
        "sample",
        "count",
        "info run",
        "export run --format dot -o out",
        "show run -o a.svg",
        "stats run",
        "simulate run --rows 2 --index 0 -o a.csv",
        "uniformity --nodes 3 --seed 1",
    ],
)
def test_a_closed_pipe_and_no_terminal(line):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        result = subprocess.run(
            command(line),
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize(
    "line", ["export run -o a.bif", "show run -o a.svg", "simulate run --rows 2 -o a.csv"]
)
def test_an_index_out_of_range(cli, line):
    for index in (3, -1):
        assert_one_line(cli(f"{line} --index {index}", code=2), "--index must be from 0 to 2")


@pytest.mark.parametrize(
    "line", ["info", "stats", "export -o a.bif", "show -o a.svg", "simulate --rows 2 -o a.csv"]
)
def test_what_is_no_store(cli, line):
    assert_one_line(cli(line, "nowhere", code=2), "nowhere does not exist")
    for path in ("run/parts", "run/gpubn.json"):
        assert_one_line(cli(line, path, code=2), "not a gpubn store")
