import json
import weakref
from pathlib import Path

import numpy as np
import pytest

import gpubn
from gpubn.formats.folders import stage_networks
from gpubn.formats.registry import FORMATS
from gpubn.support.claims import claimed
from tests.helpers import assert_same, contents, sprinkler

RUN = "sample --nodes 6 --states 2-3 --first 10 --count 3 --seed 1 --backend numpy"


@pytest.fixture
def store(cli):
    cli(f"{RUN} -o store")
    return gpubn.load("store")


@pytest.mark.parametrize("name", FORMATS)
def test_export_sample_and_write_give_the_same_files(cli, store, name):
    report = cli(f"export store --format {name} -o exported --json")
    assert json.loads(report.stdout) == {"count": 3, "format": name, "output": "exported"}
    cli(f"{RUN} --format {name} -o sampled")
    for network in store:
        network.write(f"written/network{network.id:06}{FORMATS[name].endings[0]}")
    assert contents("exported") == contents("sampled") == contents("written")


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ("-o a.bif", "a.bif"),
        ("--format bif -o a.txt", "a.txt"),
        ("--format bif -o a", "a"),
        ("--format bif -o a/", "a/network000012.bif"),
        ("--format bif -o .", "network000012.bif"),
    ],
)
def test_index_is_the_position_in_the_store(cli, store, options, path):
    cli(f"export store --index 2 {options}")
    assert Path(path).read_text() == "".join(FORMATS["bif"].render(store[2]))


def test_nothing_is_written_if_one_file_is_in_the_way(cli, store):
    cli("export store --index 2 --format net -o out/")
    before = contents("out")
    assert "pass --overwrite" in cli("export store --format net -o out", code=2).stderr
    assert contents("out") == before
    cli("export store --format net -o out --overwrite")
    assert [text[:3] for text in contents("out").values()] == [b"net"] * 3


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("export store -o out", "--format"),
        ("export store --format word -o out", "modelstring"),
        ("export store --format bif --index 0 -o a.net", "contradicts"),
        ("export store -o a.bif", "-o FOLDER"),
        ("export store --format csv -o a.txt", "-o FOLDER"),
        ("export store --index 3 -o a.bif", "--index must be from 0 to 2"),
        ("export nowhere -o a.bif", "does not exist"),
        ("sample --format bif -o a.net", "contradicts"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(cli, store, line, named):
    result = cli(line, code=2)
    assert named in result.stderr
    assert len(result.output.splitlines()) == 1
    assert list(Path().iterdir()) == [Path("store")]


def test_a_store_without_tables_gives_only_graphs(cli):
    cli(f"{RUN} --no-cpts -o store")
    assert "dot, modelstring, csv" in cli("export store --format uai -o out", code=2).stderr
    cli("export store --format dot -o out")
    assert [text[:7] for text in contents("out").values()] == [b"digraph"] * 3


def test_written_batches_are_let_go(tmp_path):
    networks, alive, held = gpubn.sample(count=20, nodes=3), weakref.WeakSet(), []

    def batches():
        for at in range(len(networks)):
            alive.add(batch := networks.batch[at : at + 1])
            held.append(len(alive))
            yield batch

    with claimed(tmp_path) as scratch:
        stage_networks(batches(), FORMATS["bif"], scratch)
        assert len(held) == len(contents(scratch)) == 20
    assert max(held) <= 2


@pytest.mark.parametrize("line", ["export run", "sample --structure a.bifxml --count 2"])
def test_a_name_that_the_format_cannot_hold_leaves_nothing(cli, line):
    net = sprinkler(names=["wet grass", "rain", "sprinkler"])
    net.write("a.bifxml")
    net.redraw(2).save("run")
    assert "'wet grass'" in cli(f"{line} --format net -o out", code=2).stderr
    assert not Path("out").exists()


def test_commands_take_a_networks_file_for_a_store(cli):
    sprinkler().write("garden.bif")
    cli("export garden.bif --format net -o out/")
    assert np.array_equal(gpubn.read("out/garden.net").probabilities, sprinkler().probabilities)
    assert json.loads(cli("info garden.bif --json").stdout)["zeros"] == 4
    assert json.loads(cli("stats garden.bif --json").stdout)["statistics"]["arcs"]["mean"] == 3
    cli("simulate garden.bif --rows 1 --do rain=FALSE,sprinkler=on,wet=dry -o a.csv")
    assert Path("a.csv").read_text() == "wet,rain,sprinkler\ndry,FALSE,on\n"
    cli("sample --structure garden.bif --count 5 --seed 1 -o run")
    assert_same(gpubn.load("run")[:], gpubn.read("garden.bif").redraw(5, seed=1))
