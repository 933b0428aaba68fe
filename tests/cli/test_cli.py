import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpubn
from tests.helpers import assert_same


def test_the_main_job(cli, backend):
    result = cli(f"sample --chains 4096 --seed 7 --backend {backend}")
    for expected in (
        "connected DAGs on 10 nodes",
        "chain",
        "steps",
        "seed    7",
        backend,
        "4,096 in",
    ):
        assert expected in result.stdout
    assert "{}->{}".format(*gpubn.sample(chains=1, seed=7)[0].arcs()[0]) in result.stdout
    assert result.stderr == ""


def test_json_is_one_object_that_repeats_the_run(cli):
    facts = json.loads(cli("sample --nodes 5 --max-degree 3 --count 1e1 --json").stdout)
    again = gpubn.sample(nodes=5, max_degree=3, seed=facts["seed"])
    assert facts["count"] == 10
    assert list(map(tuple, facts["graphs"][0]["arcs"])) == again[0].arcs()


def test_runs_that_are_not_uniform_say_so(cli):
    assert "for study" in cli("sample --method paper").stdout
    assert "may be biased" in cli("sample --steps 5").stdout
    assert "biased" not in cli("sample").stdout


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("--nodes 5 --max-arcs 3", "--max-arcs"),
        ("--count 1.5", "--count"),
        ("--nodes 100 -o run", "--no-cpts"),
        ("--format xmlbif", "-o PATH"),
        ("-o a.json", ".bifxml"),
        ("-o -", "give a name"),
        ("--nodes 4096 --max-degree 4000 --arcs 8191999 --no-cpts", "so nearly full"),
        ("--format word -o run", "--format"),
        ("--no-cpts -o a.bifxml", "--no-cpts"),
        ("--count 2 -o a.bifxml", "--format xmlbif"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(cli, line, named):
    result = cli(f"sample {line}", code=2)
    assert named in result.stderr
    assert len(result.output.splitlines()) == 1
    assert not list(Path().iterdir())


def test_a_file_for_each_network(cli):
    cli("sample --count 3 --seed 1 --format xmlbif -o nets")
    cli("sample --first 2 --seed 1 -o one.bifxml")
    assert Path("nets/network000002.bifxml").read_text() == Path("one.bifxml").read_text()
    assert "already exists" in cli("sample -o one.bifxml", code=2).stderr
    assert (
        "network000002" in cli("sample --first 2 --count 5 --format xmlbif -o nets", code=2).stderr
    )
    cli("sample --first 3 --seed 1 --format xmlbif -o nets")
    assert len(list(Path("nets").glob("[!.]*"))) == 4


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "gpubn", "sample", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--max-degree" in result.stdout
    assert not {"numpy", "cupy", "pyarrow"} & set(result.stderr.split())


def test_no_line_of_the_help_is_cut_short(cli):
    assert "..." not in cli("--help").stdout.partition("Commands:")[2]


def test_a_terminal_gets_a_progress_bar():
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [sys.executable, "-m", "gpubn", "sample", "--count", "1e12"]
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        try:
            while b"networks/s" not in shown:
                shown += os.read(ours, 1000)
        finally:
            process.kill()
    os.close(ours)
    assert b"%|" in shown


@pytest.mark.parametrize(
    "line",
    [
        "--chains 4096",
        "--nodes 37 --max-parents 4 --max-arcs 46 --states 2-4 --count 300",
    ],
)
def test_the_readmes_jobs_store_the_same_networks_on_both_backends(cli, cuda, line):
    for backend in ("cuda", "numpy"):
        cli(f"sample {line} --seed 1 --backend {backend} -o {backend}")
    assert_same(gpubn.load("cuda")[:], gpubn.load("numpy")[:])
