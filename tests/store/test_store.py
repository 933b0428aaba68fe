import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.store import manifest, writer
from tests.helpers import assert_same, joined

DENSE = "--nodes 9 --states 2-3 --count 50 --first 1000 --chains 13 --seed 1"
SPARSE = "--nodes 200 --max-degree 3 --steps 30 --count 50 --seed 1"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**16, 2**16))
    monkeypatch.setattr(writer, "_ROW_GROUP_BYTES", 2**14)


@pytest.fixture(params=[DENSE, SPARSE, f"{SPARSE} --no-cpts", "--nodes 1 --count 50"])
def store(request, cli):
    cli(f"sample {request.param} --backend numpy -o run")
    return gpubn.load("run")


def drawn_again(store, backend="numpy"):
    return gpubn.sample(**store.settings, first=store.ids[0], count=len(store), backend=backend)


def test_a_store_holds_the_run(store):
    expected = drawn_again(store)
    assert_same(joined(list(store.batches())), expected)
    assert [network.id for network in store] == list(store.ids)
    assert store[-1].arcs() == expected[49].arcs()
    with pytest.raises(IndexError, match="out of range"):
        store[50]

    @given(st.slices(50))
    def slices_agree(part):
        assert_same(store[part], expected[part])

    slices_agree()


def test_the_gpu_writes_one_too(cli, cuda):
    cli(f"sample {DENSE} --backend cuda -o run")
    assert_same(gpubn.load("run")[:], drawn_again(gpubn.load("run"), "cuda"))


def test_pandas_reads_it_as_the_docs_say(store):
    frame = pytest.importorskip("pandas").read_parquet("run/parts")
    nodes, row, network = store.settings["nodes"], frame.iloc[7], store[7]
    assert frame["id"].tolist() == list(store.ids)
    assert list(row["states"]) == network.states.tolist()
    if "arcs" in row:
        assert sorted((code % nodes, code // nodes) for code in row["arcs"]) == network.arcs()
    else:
        rows = np.frombuffer(row["parents"], np.uint8).reshape(nodes, -1)
        adjacency = np.unpackbits(rows, axis=1, count=nodes, bitorder="little").T
        assert np.array_equal(adjacency, network.adjacency())
    assert np.array_equal(row.get("probabilities"), network.probabilities)


def test_duckdb_reads_it(store):
    column = json.loads(Path("run/gpubn.json").read_text())["graph_column"]
    arcs = {"arcs": "len(arcs)", "parents": "bit_count(parents::BIT)"}[column]
    counted = pytest.importorskip("duckdb").sql(
        f"SELECT {arcs} FROM 'run/parts/*.parquet' ORDER BY id"
    )
    assert [count for (count,) in counted.fetchall()] == [len(network.arcs()) for network in store]


def test_sparse_graphs_stay_small(cli):
    cli("sample --nodes 1000 --max-degree 4 --steps 10 --no-cpts -o run")
    assert len(gpubn.load("run")[0].arcs()) > 1900
    assert sum(file.stat().st_size for file in Path("run").rglob("*.*")) < 8000


def test_a_store_is_replaced_only_when_asked(cli):
    cli(f"sample {DENSE} -o run")
    Path("run/notes.txt").write_text("mine")
    assert "--overwrite" in cli("sample -o run", code=2).stderr
    cli("sample --nodes 100 -o run --overwrite", code=2)
    assert len(gpubn.load("run")[:]) == 50
    cli("sample -o run --overwrite")
    assert len(gpubn.load("run")) == len(list(Path("run/parts").iterdir())) == 1
    assert Path("run/notes.txt").read_text() == "mine"


def test_a_store_outlives_a_replacement_that_proves_impossible(cli):
    cli("sample --nodes 10 --count 1000 --seed 1 -o keep")
    before = gpubn.load("keep")[:]
    assert "would not fit" in cli("sample --nodes 70 --seed 1 -o keep --overwrite", code=2).stderr
    assert_same(gpubn.load("keep")[:], before)


@pytest.mark.parametrize("text", ['{"theme": "dark"}', "[1]", "not JSON"])
def test_another_programs_file_is_not_taken_for_a_manifest(cli, text):
    Path("work").mkdir()
    Path("work/gpubn.json").write_text(text)
    assert "not a manifest of gpubn's" in cli("sample -o work --overwrite", code=2).stderr
    assert [file.read_text() for file in Path("work").iterdir()] == [text]


def test_resuming_a_mistyped_folder_starts_nothing(cli):
    assert "no store at typo" in cli("sample -o typo --resume --backend numpy", code=2).stderr
    assert not Path("typo").exists()


@pytest.mark.parametrize("flag", ["", "--overwrite"])
def test_a_store_is_not_started_among_other_things(cli, flag):
    Path("work").mkdir()
    Path("work/thesis.tex").write_text("mine")
    assert "thesis.tex" in cli(f"sample -o work {flag}", code=2).stderr
    assert "is a file" in cli(f"sample -o work/thesis.tex {flag}", code=2).stderr
    assert [file.read_text() for file in Path("work").iterdir()] == ["mine"]


def test_an_unfinished_store_does_not_load(cli):
    cli(f"sample {DENSE} -o run")
    assert json.loads(cli("info run --json").stdout)["complete"]
    Path("run/parts/part-00000001.parquet").unlink()
    assert "unfinished" in cli("info run", code=1).stdout
    with pytest.raises(ValueError, match=r"part-00000001\.parquet is missing"):
        gpubn.load("run")


def test_any_flipped_bit_is_an_error_that_names_the_part(cli):
    cli("sample --nodes 4 --count 3 -o run")
    [part] = Path("run/parts").iterdir()
    whole = part.read_bytes()
    for at in range(len(whole)):
        part.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with pytest.raises(ValueError, match=r"part-00000000\.parquet is damaged"):
            gpubn.load("run")[0]


def test_a_part_of_another_run_is_noticed(cli):
    cli("sample --seed 1 -o run")
    cli("sample --seed 2 -o other")
    Path("other/parts/part-00000000.parquet").replace("run/parts/part-00000000.parquet")
    with pytest.raises(ValueError, match="does not hold the networks"):
        gpubn.load("run")[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "not a gpubn store"),
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ('{"format": 3}', "upgrade gpubn"),
    ],
)
def test_what_is_not_a_store(tmp_path, text, message):
    if text:
        (tmp_path / "gpubn.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        gpubn.load(tmp_path)


def test_a_huge_network_takes_several_rows(cli, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_ENTRIES_IN_A_ROW", 800)
    monkeypatch.setattr(writer, "_ENTRIES_IN_A_SPLIT_ROW", 300)
    nets = gpubn.sample(nodes=9, states=(2, 3), count=50, seed=1, backend="numpy")[::-1]
    store, sizes = nets.save("run"), np.diff(nets.batch.tables.offsets)
    assert 5 < (sizes > 800).sum() < 45
    assert list(store.ids) == list(nets.ids)
    assert_same(store[:], nets)
    assert_same(store[3::7], nets[3::7])
    frame = pytest.importorskip("pandas").read_parquet("run/parts")
    assert len(frame) == np.where(sizes > 800, -(-sizes // 300), 1).sum()
    assert np.array_equal(np.concatenate(frame["probabilities"]), nets.probabilities)
    assert json.loads(cli("stats run --json").stdout)["count"] == 50


@pytest.mark.parametrize("count", [3, 200])
def test_a_store_names_the_states_of_all_its_networks(tmp_path, count):
    nets = gpubn.sample(nodes=6, states=(2, 5), count=count, seed=1, backend="numpy")
    assert nets[0].state_names != nets.state_names  # the control
    assert nets.save(tmp_path / "store").state_names == nets.state_names
