"""A command removes or replaces only what gpubn recorded as that output, and never its input."""

import errno
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import gpubn
from gpubn.runs import to_files
from gpubn.runs.experiments import Experiment
from gpubn.store import manifest
from gpubn.support.claims import claimed
from tests.helpers import assert_same, contents, sprinkler
from tests.processes import assert_one_line, command, run_process, signal_before

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and rights")

ONE_FILE = {
    "a.bif": "sample --seed 1 -o",
    "a.uai": "export run --index 0 -o",
    "a.csv": "simulate run --rows 2 -o",
    "a.parquet": "simulate run --rows 2 -o",
    "a.svg": "show run -o",
    "b.svg": "stats run --statistics arcs --plot",
}
FOLDERS = ["sample --count 3 --seed 1 --format uai", "export run --format uai", "problems run"]


@pytest.fixture(autouse=True)
def stores(cli):
    cli("sample --nodes 4 --count 3 --seed 1 -o run")
    cli("sample --nodes 4 --count 2 --seed 2 -o other")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def hidden(folder="."):
    return sorted(path.name for path in Path(folder).glob(".*"))


def assert_refused(cli, line, *words):
    before = everything()
    assert_one_line(cli(line, code=2), *words)
    assert everything() == before


@pytest.mark.parametrize("line", FOLDERS)
def test_files_that_are_only_named_like_a_runs_are_left(cli, line):
    cli("simulate run --rows 2 -o out/network000000.csv")
    Path("out/network20240101.csv").write_text("mine")
    Path("out/network000007.uai").write_text("mine")
    mine = contents("out")
    cli("export other --format bif -o out")
    cli(f"{line} -o out --overwrite")
    assert contents("out").items() > mine.items()
    assert not list(Path("out").glob("*.bif"))


@pytest.mark.parametrize("flag", ["", "--overwrite"])
@pytest.mark.parametrize("line", FOLDERS)
def test_a_users_file_in_the_way_stops_the_run(cli, monkeypatch, line, flag):
    monkeypatch.setattr(to_files, "_MOST_FILES_IN_A_TASK", 1)
    Path("out").mkdir()
    Path("out/network000002.uai").write_text("mine")
    assert_refused(cli, f"{line} -o out {flag}", "network000002.uai", "no record")


def test_a_file_is_the_users_once_it_has_been_changed(cli):
    cli("export run --format csv -o out")
    cli("simulate run --rows 2 -o out/network000000.csv --overwrite")
    with Path("out/network000002.csv").open("a") as file:
        file.write("# checked")
    changed = {name: text for name, text in contents("out").items() if name != "network000001.csv"}
    assert_refused(cli, "export other --format csv -o out --overwrite", "network000000.csv")
    cli("export other --format dot -o out --overwrite")
    assert {name: text for name, text in contents("out").items() if "csv" in name} == changed


def test_a_file_that_comes_during_a_run_is_not_replaced(cli, monkeypatch):
    cells = Experiment.cells

    def meanwhile(*arguments):
        Path("a.csv").write_text("mine")
        return cells(*arguments)

    monkeypatch.setattr(Experiment, "cells", meanwhile)
    assert_one_line(cli("simulate run --rows 2 -o a.csv", code=2), "already exists")
    assert (Path("a.csv").read_text(), hidden()) == ("mine", [])


def test_a_marker_goes_with_a_copy_and_counts_only_for_files_that_are_there(cli):
    cli("export run --format bif -o out")
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    cli("export other --format bif -o copy --overwrite")
    for path in Path("out").glob("*.bif"):
        path.unlink()
    cli("export other --format bif -o out")
    assert contents("copy") == contents("out")


@pytest.mark.parametrize("text", ["", "[1", "7\n{}\n\xff", '["../run/gpubn.json", "", ""]'])
def test_a_damaged_marker_lists_nothing(cli, text):
    cli("export run --format bif -o out")
    Path("out/.gpubn.files").write_text(text, "latin-1")
    cli("export other --format dot -o out --overwrite")
    assert (len(contents("out")), len(gpubn.load("run"))) == (5, 3)


@pytest.mark.parametrize("line", [*FOLDERS[:2], "problems run --seed 1"])
def test_a_folder_with_no_marker_takes_only_its_own_run_again(cli, line):
    cli(f"{line} -o out")
    Path("out/.gpubn.files").unlink()
    before = contents("out")
    assert_refused(cli, "export other --format uai -o out --overwrite", "move or delete")
    cli(f"{line} -o out --overwrite")
    assert contents("out") == before
    cli("export other --format uai -o out --overwrite")
    assert len(contents("out")) == 2


def test_a_folder_with_no_marker_can_be_added_to(cli):
    cli("sample --count 2 --seed 1 --format bif -o out")
    Path("out/.gpubn.files").unlink()
    cli("sample --first 2 --seed 1 --format bif -o out")
    cli("sample --count 3 --seed 1 --format bif -o whole")
    assert contents("out") == contents("whole")


def test_graphs_alone_are_of_the_same_run_whatever_its_tables(cli):
    cli("sample --nodes 4 --seed 1 --no-cpts --format dot -o out")
    cli("export run --format bif -o out --overwrite")
    assert len(contents("out")) == 4
    assert_refused(cli, "sample --nodes 4 --seed 1 --alpha 2 --format net -o out", "another run")


def test_two_lots_of_a_users_graphs_are_two_runs():
    first, second = (gpubn.sample(count=2, seed=seed).to_numpy().adjacency() for seed in (1, 2))
    gpubn.export(first, "out", format="dot")
    gpubn.export(first, "out", format="csv")
    with pytest.raises(FileExistsError, match="another run"):
        gpubn.export(second, "out", format="modelstring")


@pytest.mark.parametrize(
    "line",
    [
        "sample --structure out/network000002.uai -o out --format net",
        "sample --structure link.uai -o out --format uai",
        "sample --structure link.uai -o out/network000002.uai",
        "export out/network000002.uai -o out/../out/network000002.uai",
        "export link.uai -o out/network000002.uai",
        "export out/network000002.uai --format uai -o out/",
        "problems out/network000002.uai -o out",
        "export run --index 0 --format bif -o run/gpubn.json",
        "export run --format bif -o run/parts",
        "simulate run --rows 2 -o run/parts/part-00000000.parquet",
        "simulate run --rows 2 -o run/parts/data.parquet",
    ],
)
def test_an_input_is_never_touched(cli, line):
    cli("export run --format uai -o out")
    Path("link.uai").symlink_to("out/network000002.uai")
    assert_refused(cli, f"{line} --overwrite", "the source")


def test_an_open_store_is_an_input_too():
    with pytest.raises(FileExistsError, match="the source"):
        gpubn.simulate_to(
            gpubn.load("run"), "run/parts/part-00000000.parquet", rows=1, overwrite=True
        )


def test_a_file_in_a_list_is_an_input_too():
    sprinkler().write("a.csv")
    with pytest.raises(FileExistsError, match="the source"):
        gpubn.export(["a.csv"], "a.csv", overwrite=True)


def test_a_file_named_like_a_part_is_not_the_stores(cli):
    Path("run/parts/part-20240101.parquet").write_text("mine")
    assert_refused(cli, "sample -o run --overwrite", "part-20240101.parquet")


def test_a_pipe_is_not_replaced(cli):
    os.mkfifo("a.bif")
    assert_one_line(cli("sample -o a.bif --overwrite", code=2), "pipe")
    assert Path("a.bif").is_fifo()


@pytest.mark.parametrize("source", ["run", "garden.bif"])
def test_a_replaced_model_takes_its_answers_with_it(cli, source):
    sprinkler().write("garden.bif")
    cli(f"problems {source} -o out")
    model, before = min(Path("out").glob("*.uai")), contents("out")
    (new := gpubn.load("other")[0]).write(model, overwrite=True)
    assert gpubn.read(model).arcs() == new.arcs()
    assert before.keys() - contents("out").keys() == {
        f"{model.name}.{ending}" for ending in ("evid", "PR", "MAR", "MPE")
    }


@pytest.mark.parametrize(
    "line", ["sample -o out/network000000.uai", "export other --format uai -o out"]
)
def test_a_users_answers_are_neither_removed_nor_left_beside_another_model(cli, line):
    cli("export run --format uai -o out")
    Path("out/network000000.uai.evid").write_text("0")
    Path("out/network000000.uai.MAR").write_text("mine")
    assert_refused(cli, f"{line} --overwrite", "network000000.uai.MAR", "another model")
    Path("out/network000000.uai.MAR").unlink()
    cli(f"{line} --overwrite")
    assert Path("out/network000000.uai.evid").read_text() == "0"


def test_a_problem_does_not_replace_a_users_model_of_the_same_name(cli):
    sprinkler().write("garden.bif")
    Path("garden.uai").write_text("mine")
    assert_refused(cli, "problems garden.bif -o . --overwrite", "garden.uai", "no record")


def test_problems_from_files_may_be_written_side_by_side(cli):
    sprinkler().write("garden.bif")
    Path("out").mkdir()
    with claimed(Path("out"), "lawn.uai"):
        cli("problems garden.bif -o out")
    assert len(contents("out")) == 5


@pytest.mark.parametrize(("name", "line"), ONE_FILE.items())
def test_one_run_at_a_time_writes_a_file(cli, name, line):
    with claimed(Path(), name):
        assert_one_line(cli(line, name, code=2), f"another run is writing to {name}")
    assert not Path(name).exists()


def test_a_live_runs_work_is_left_alone(cli):
    prelude = signal_before("os.rename", 1, "SIGSTOP")
    with subprocess.Popen(command("simulate run --rows 9 -o out/d.csv", prelude=prelude)) as first:
        try:
            assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
            assert_one_line(cli("simulate run --rows 1 -o out/d.csv", code=2), "another run")
            cli("export run --format bif -o out")
            cli("simulate run --rows 1 -o out/e.csv")
        finally:
            first.send_signal(signal.SIGCONT)
    assert first.returncode == 0
    assert len(Path("out/d.csv").read_text().splitlines()) == 1 + 3 * 9


def test_a_killed_runs_work_is_cleared_by_any_later_one(cli):
    prelude = signal_before("os.rename", 1, "SIGKILL")
    run_process("simulate run --rows 9 -o out/d.csv", prelude=prelude, code=-signal.SIGKILL)
    assert hidden("out")
    sprinkler().write("out/garden.bif")
    assert [path.name for path in Path("out").iterdir()] == ["garden.bif"]


def test_without_locks_a_file_is_written_and_no_other_work_is_cleared(cli, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.flock", flock)
    with claimed(Path(), "a.csv") as scratch:
        cli("simulate run --rows 1 -o b.csv")
        assert scratch.is_dir()
    assert (Path("b.csv").exists(), hidden()) == (True, [])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        *((f"{line} out/{name}",) * 2 for name, line in ONE_FILE.items()),
        *(("export other --format uai -o out", f"{line} -o out") for line in FOLDERS),
        ("sample --count 2 -o out", "sample --count 9 -o out"),
    ],
)
def test_what_replaces_private_files_is_private(cli, monkeypatch, earlier, later):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**9, 2**9))
    cli(earlier)
    for path in filter(Path.is_file, Path("out").rglob("*")):
        path.chmod(0o600)
        os.utime(path, (0, 0))
    cli(f"{later} --overwrite")
    files = [path.stat() for path in Path("out").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(file.st_mode) for file in files} == {0o600}
    assert all(file.st_mtime for file in files)


def test_a_saved_store_stays_private():
    for path in filter(Path.is_file, Path("run").rglob("*")):
        path.chmod(0o640)
    new = gpubn.load("other")[:]
    assert_same(new.save("run", overwrite=True)[:], new)
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("run").rglob("*.*")} == {0o640}
