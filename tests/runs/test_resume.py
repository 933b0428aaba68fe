import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import gpubn
from gpubn.runs.options import sample_run
from gpubn.runs.to_store import fill_parts
from gpubn.store import manifest
from gpubn.store.reader import find_manifest
from gpubn.support.progress import no_progress
from tests.processes import (
    SMALL_PARTS,
    assert_holds,
    assert_one_line,
    command,
    flip_a_bit,
    run_process,
    signal_before,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

RUN = {"nodes": 8, "max_parents": 3, "count": 1500, "first": 7, "seed": 5}
LINE = "sample --nodes 8 --max-parents 3 --count 1500 --first 7 --seed 5 --backend numpy -o run"
RESUME = "sample -o run --resume --backend numpy"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**16, 2**16))


def part(number):
    return manifest.part_path(Path("run"), number)


@pytest.mark.parametrize(
    "moment", [("os.mkdir", 2), ("os.rename", 1), ("os.mkdir", 4), ("os.rename", 4)], ids=str
)
def test_a_killed_run_is_finished_by_the_same_line(cli, moment):
    prelude = SMALL_PARTS + signal_before(*moment, "SIGKILL")
    run_process(f"{LINE} --resume", prelude=prelude, code=-signal.SIGKILL)
    with pytest.raises(ValueError, match=r"unfinished.*--resume|not a gpubn store"):
        gpubn.load("run")
    cli(f"{LINE} --resume")
    assert_holds("run", **RUN)


def test_a_kill_as_the_old_parts_go_is_resumed_as_the_new_store(cli):
    cli(LINE)
    prelude = signal_before("os.remove", 4, "SIGKILL")
    run_process("sample --seed 6 -o run --overwrite", prelude=prelude, code=-signal.SIGKILL)
    assert "unfinished" in cli("info run", code=1).stdout
    assert_one_line(cli(f"{LINE} --resume", code=2), "another run")
    cli(RESUME)
    assert_holds("run", seed=6)


def test_ctrl_c_keeps_whole_parts_and_nothing_else(cli):
    prelude = SMALL_PARTS + signal_before("os.rename", 3, "SIGINT")
    result = run_process(
        "sample --count 1e5 --chains 50 --steps 5 -o run", prelude=prelude, code=130
    )
    assert_one_line(result, "Interrupted")
    facts = json.loads(cli("info run --json", code=1).stdout)
    assert 2 <= facts["parts_present"] < facts["parts"]
    assert not facts["damaged"]
    assert not list(Path("run").glob("*.tmp"))


def test_a_full_disk_gets_one_line_and_loses_nothing(cli):
    cli(LINE)
    part(2).unlink()
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))"
    assert_one_line(run_process(RESUME, prelude=full, code=1), part(2).name, "--resume")
    assert not part(2).exists()
    assert not list(Path("run").glob("*.tmp"))
    cli(RESUME)
    assert_holds("run", **RUN)


def test_only_missing_and_damaged_parts_are_drawn_again(cli):
    cli(LINE)
    flip_a_bit(part(1))
    facts = json.loads(cli("info run --json", code=1).stdout)
    assert (facts["complete"], facts["damaged"]) == (False, [part(1).name])
    assert "--resume" in cli("info run", code=1).stdout
    assert_one_line(cli("export run --format dot -o out", code=2), part(1).name, "--resume")
    part(3).unlink()
    part(4).write_bytes(b"")
    kept = part(2).stat().st_ino
    assert json.loads(cli(f"{RESUME} --json").stdout)["drawn"] == 3 * facts["networks_per_part"]
    assert part(2).stat().st_ino == kept
    assert_holds("run", **RUN)
    assert "1,500 of 1,500, already stored" in cli(RESUME).stdout


@pytest.mark.parametrize(
    ("started", "resumed"),
    [
        ("--chains 40", ""),
        ("--chains 40", "--method auto --chains 7"),
        ("--count 40", "--chains 7"),
    ],
)
def test_the_seed_method_and_count_are_the_stored_ones(cli, backend, started, resumed):
    cli(f"sample --nodes 5 --no-cpts {started} --backend numpy -o run")
    settings = gpubn.load("run").settings
    part(0).unlink()
    cli(f"sample -o run --resume {resumed} --backend {backend}")
    assert_holds("run", **settings, count=40)


def test_another_size_is_named_when_the_other_settings_allow_it(cli):
    cli("sample --nodes 8 --max-degree 3 --backend numpy -o run")
    assert_one_line(cli(f"{RESUME} --nodes 9", code=2), "(--nodes 8, not 9)")


def test_other_settings_are_refused_by_name(cli):
    cli(LINE)
    part(0).unlink()
    for options, named in {
        "--seed 6 --alpha 2": "--alpha 1.0, not 2.0; --seed 5, not 6",
        "--nodes 4": "(--nodes 8, not 4)",
        "--max-parents 4": "(--max-parents 3, not 4)",
        "--arcs 9": "--min-arcs 7, not 9",
        "--states 2-3": "--states 2, not 2-3",
        "--count 1501": "--count 1500, not 1501",
        "--first 0": "--first 7, not 0",
        "--method paper": "--method",
        "--steps 9": "--steps",
        "--no-cpts": "without --no-cpts",
        "--nodes x": "must be a number",
        "--overwrite": "only one",
        "--format bif": "only a store",
    }.items():
        assert_one_line(cli(f"{RESUME} {options}", code=2), named)
    assert not part(0).exists()
    assert_one_line(cli("sample --resume", code=2), "-o PATH")


@pytest.mark.parametrize("fault", ["deleted", "flipped", "emptied"])
def test_a_lost_manifest_does_not_cost_the_parts(cli, fault):
    cli(LINE)
    path, kept = Path("run/gpubn.json"), part(1).stat().st_ino
    text = path.read_text()
    path.write_text(text.replace('"seed": 5', '"seed": 4') * (fault == "flipped"))
    if fault == "deleted":
        path.unlink()
    assert len(gpubn.load("run")[:]) == 1500
    assert "--resume" in cli("info run", code=1).stdout
    assert "already holds a store" in cli(LINE, code=2).stderr
    for lost in (0, max(manifest.present_parts(Path("run")))):
        part(lost).unlink()
    assert "--seed 5, not 4" in cli(f"{RESUME} --seed 4", code=2).stderr
    cli(RESUME)
    assert (path.read_text(), part(1).stat().st_ino) == (text, kept)
    assert_holds("run", **RUN)


def test_one_run_at_a_time(cli):
    prelude = SMALL_PARTS + signal_before("os.rename", 3, "SIGSTOP")
    with subprocess.Popen(command(LINE, prelude=prelude)) as first:
        try:
            assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
            for second in (RESUME, "sample --seed 6 -o run --overwrite"):
                assert_one_line(cli(second, code=2), "another run is writing")
        finally:
            first.kill()
    cli(RESUME)
    assert_holds("run", **RUN)


@pytest.mark.parametrize("mid_part", [False, True])
def test_a_task_that_outlives_its_run_cannot_write(cli, mid_part):
    cli("sample --count 3 --seed 1 --backend numpy -o run")
    part(0).unlink()
    folder, old_run = Path("run").absolute(), sample_run(count=3, seed=1, backend="numpy")
    old_manifest = find_manifest(folder).manifest

    def take_over(_done=None):
        cli(f"{LINE} --overwrite")

    (scratch := folder / ".gpubn.tmp/killed").mkdir(parents=True)
    with pytest.raises(FileNotFoundError):
        if not mid_part:
            take_over()
        fill_parts(folder, old_manifest, scratch, old_run, take_over if mid_part else no_progress)
    assert_holds("run", **RUN)


def test_contents_reach_the_disk_before_their_names(cli, monkeypatch):
    events, fsync, replace = [], os.fsync, Path.replace
    monkeypatch.setattr(os, "fsync", lambda fd: (fsync(fd), events.append(os.fstat(fd).st_ino)))
    monkeypatch.setattr(
        Path, "replace", lambda old, new: (replace(old, new), events.append(new.name))
    )
    cli("sample -o run")
    for path in (Path("run/gpubn.json"), part(0)):
        named = events.index(path.name)
        assert path.stat().st_ino in events[:named]
        assert events[named + 1] == path.parent.stat().st_ino


@pytest.mark.parametrize("options", ["--count 1e17", "--count 1e15 --format dot"])
def test_a_run_too_large_for_the_disk_leaves_nothing(cli, options):
    assert_one_line(cli(f"sample {options} -o new/run", code=2), "the disk of new/run has")
    assert not list(Path().iterdir())


def test_room_is_needed_only_for_what_is_to_be_written(cli, monkeypatch):
    cli(LINE)
    free = SimpleNamespace(free=part(0).stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: free)
    assert_one_line(cli(f"{LINE}2", code=2), "the disk of run2")
    assert_one_line(cli("export run --format dot -o out", code=2), "the disk of out")
    cli(f"{LINE} --overwrite")
    part(0).unlink()
    cli(RESUME)
    assert_holds("run", **RUN)
