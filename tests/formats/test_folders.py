"""A folder of files holds one run."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gpubn
from gpubn.formats import folders
from tests.helpers import contents, sprinkler
from tests.processes import assert_one_line, command, run_process, signal_before

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and locks")


def files_of(cli, options):
    cli(f"sample {options} --overwrite -o expected")
    return contents("expected")


@pytest.mark.parametrize(
    "earlier", ["--seed 1 --format bif", "--seed 2 --format bif", "--seed 2 --format dot"]
)
@pytest.mark.parametrize("line", ["export five", "sample --count 5 --seed 1"])
def test_overwrite_leaves_no_stale_file(cli, earlier, line):
    cli(f"sample --count 20 {earlier} -o out")
    Path("out/network1.bif").write_text("mine")
    cli("sample --count 5 --seed 1 -o five")
    before = contents("out")
    assert "--overwrite" in cli(f"{line} --format bif -o out", code=2).stderr
    assert contents("out") == before
    cli(f"{line} --format bif -o out --overwrite")
    expected = files_of(cli, "--count 5 --seed 1 --format bif")
    assert contents("out") == expected | {"network1.bif": b"mine"}


def test_one_run_may_arrive_in_pieces_and_in_several_formats(cli):
    cli("sample --count 2 --seed 1 -o a")
    cli("sample --count 2 --first 2 --seed 1 -o b")
    cli("export b --format bif -o out")
    cli("export a --index 1 --format bif -o out/")
    cli("export a --index 0 --format bif -o out/")
    cli("sample --first 4 --seed 1 --format bif -o out")
    cli("export a --index 1 --format bif -o out/ --overwrite")
    assert contents("out") == files_of(cli, "--count 5 --seed 1 --format bif")
    cli("export a --format dot -o out --overwrite")
    assert len(contents("out")) == 7


@pytest.mark.parametrize(
    "line",
    [
        "sample --first 3 --seed 2 --format bif -o out",
        "sample --first 3 --seed 2 --format bif -o out --overwrite",
        "sample --seed 2 --format net -o out",
        "export other --index 4 --format bif -o out/",
        "export other --index 0 --format bif -o out/ --overwrite",
    ],
)
def test_another_runs_files_are_not_mixed_in(cli, line):
    cli("sample --count 3 --seed 1 --format bif -o out")
    cli("sample --count 5 --seed 2 -o other")
    before = contents("out")
    assert_one_line(cli(line, code=2), "another run")
    assert contents("out") == before


def test_nothing_goes_until_a_new_file_has_landed(cli, monkeypatch):
    cli("sample --count 3 --format bif -o out")
    before = contents("out")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli("sample --nodes 100 --format bif -o out --overwrite", code=2)
    monkeypatch.setattr(folders, "staged", full)
    cli("sample --format bif -o out --overwrite", code=1)
    assert contents("out") == before


@posix_only
def test_one_run_at_a_time(cli):
    line = "sample --count 5 --format bif -o two --seed"
    with subprocess.Popen(
        command(line, 1, prelude=signal_before("os.rename", 1, "SIGSTOP"))
    ) as first:
        try:
            assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
            assert_one_line(cli(line, 2, code=2), "another run is writing")
        finally:
            first.send_signal(signal.SIGCONT)
    assert contents("two") == files_of(cli, "--count 5 --seed 1 --format bif")


@posix_only
@pytest.mark.parametrize("flag", ["", "--json"])
def test_a_killed_run_has_told_its_seed(cli, flag):
    prelude = signal_before("os.rename", 5, "SIGKILL")  # the notice, the marker and two files
    killed = run_process(f"sample --count 5 --format bif -o out {flag}", prelude=prelude, code=-9)
    words = (killed.stdout + killed.stderr).split()
    seed = words[words.index("seed") + 1]
    cli(f"sample --first 4 --seed {seed} --format bif -o out")
    assert b"network000004.bif" in contents("out")["gpubn-UNFINISHED.txt"]
    cli(f"sample --first 2 --count 2 --seed {seed} --format bif -o out")
    assert contents("out") == files_of(cli, f"--count 5 --seed {seed} --format bif")


def test_an_interrupted_call_tells_its_seed(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(folders, "stage_networks", interrupt)
    with pytest.raises(KeyboardInterrupt, match=r"seed is \d+"):
        gpubn.sample_to("out", format="bif")


@posix_only
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
@pytest.mark.parametrize("options", ["", "--format bif"])
def test_a_file_system_without_locks_is_not_taken_for_another_run(
    cli, monkeypatch, caplog, number, options
):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)
    cli(f"sample {options} -o out")
    assert "has no locks" in caplog.text
    assert {path.name for path in Path("out").iterdir()} & {"gpubn.json", "network000000.bif"}


@pytest.mark.parametrize("redrawn", [False, True])
def test_later_pieces_of_a_run_never_remove_earlier_ones(cli, redrawn):
    options = {"seed": 1} | ({"structure": sprinkler()} if redrawn else {})
    for batch in gpubn.stream(**options, count=6, batch_size=3):
        gpubn.export(batch, "out", format="bif", overwrite=True)
    gpubn.export(gpubn.sample_to("run", **options, first=6), "out", format="bif", overwrite=True)
    nets = gpubn.sample(**options, count=7)
    for piece in (nets[0], nets[5], nets[[4, 0]]):
        gpubn.export(piece, "out", format="bif", overwrite=True)
    gpubn.export(nets, "expected", format="bif")
    assert contents("out") == contents("expected")


def test_files_do_not_go_into_a_store(cli):
    cli("sample -o run")
    assert_one_line(cli("sample --format bif -o run --overwrite", code=2), "holds a store")
