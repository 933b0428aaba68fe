"""`Networks.save`, `sample_to`, and stores of redrawn tables."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.runs import to_store
from gpubn.runs.options import sample_run
from gpubn.store import manifest
from gpubn.store.manifest import part_path
from gpubn.support.arrays import to_host
from tests.helpers import assert_same, joined, sprinkler


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, cli):
    monkeypatch.setattr(manifest, "_PART_BYTES", (2**9, 2**9))


def drawn(**options):
    return gpubn.sample(
        **{"nodes": 5, "states": (2, 3), "count": 30, "first": 9, "seed": 1} | options
    )


BATCHES = {
    "a run": drawn,
    "a slice": lambda: drawn()[3:20],
    "backwards": lambda: drawn()[::-2],
    "repeats": lambda: drawn()[[7, 7, 29, 0] * 5],
    "one": lambda: drawn()[[4]],
    "no tables": lambda: drawn().without_tables()[::3],
    "sparse": lambda: drawn(nodes=200, max_parents=1, count=4)[[3, 1]],
    "brought graphs": lambda: gpubn.from_adjacency(
        drawn().adjacency(), names=["a", "b", "c", "d", "e"]
    ),
    "brought tables": lambda: sprinkler().to("numpy"),
    "redrawn": lambda: sprinkler().redraw(30),
    "partly redrawn": lambda: sprinkler().redraw(30, nodes=["wet"])[::2],
}


@pytest.mark.parametrize("kind", BATCHES)
def test_any_batch_comes_back_whole(cli, kind, backend):
    nets = BATCHES[kind]().to(backend)
    nets.save("run")
    store = gpubn.load("run")
    assert_same(store[:], nets)
    assert_same(joined(store.batches()), nets)
    assert (store.origin, list(store.ids), store[-1].id) == (
        nets.origin,
        list(nets.ids),
        nets.ids[-1],
    )
    if nets.probabilities is not None:
        assert np.array_equal(store[:].simulate(9, seed=1), to_host(nets.simulate(9, seed=1)))
        cli("simulate run --rows 2 -o data.csv")
    assert json.loads(cli("stats run --json").stdout)["count"] == len(nets)
    assert "complete" in cli("info run").stdout
    cli("export run --format dot -o out", code=2 * (kind == "repeats"))
    assert len(list(Path().glob("out/[!.]*"))) == len(nets) * (kind != "repeats")


def test_a_store_is_indexed_as_a_batch_is():
    nets = drawn()[::-1]
    store = nets.save("run")

    @given(st.slices(30) | st.lists(st.integers(-30, 29)) | st.builds(range, st.integers(0, 30)))
    def agree(index):
        assert_same(store[index], nets[index])

    agree()
    assert_same(store[np.arange(30) % 7 == 0], nets[::7])


def test_pandas_reads_the_ids_and_the_tables_of_a_selection():
    nets = sprinkler().redraw(30)[[29, 3, 3]]
    nets.save("run")
    frame = pytest.importorskip("pandas").read_parquet("run/parts")
    assert frame["id"].tolist() == [29, 3, 3]
    assert np.array_equal(np.concatenate(frame["probabilities"]), nets.probabilities)
    assert json.loads(Path("run/gpubn.json").read_text())["names"]["nodes"] == nets.names


def test_a_failed_save_keeps_the_earlier_store(monkeypatch):
    drawn().save("run")
    with pytest.raises(FileExistsError):
        drawn(seed=2).save("run")
    with pytest.raises(ValueError, match="no networks"):
        drawn()[:0].save("run", overwrite=True)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("gpubn.store.writer.write_part", None)
        drawn(seed=2).save("run", overwrite=True)
    assert_same(gpubn.load("run")[:], drawn())
    assert_same(gpubn.load("run")[[1, 0]].save("run", overwrite=True)[:], drawn()[[1, 0]])


def test_what_was_saved_gets_its_manifest_back_but_cannot_be_drawn_again(cli):
    drawn()[::-1].save("run")
    Path("run/gpubn.json").unlink()
    assert_same(gpubn.sample_to("run", resume=True)[:], drawn()[::-1])
    assert "other networks" in cli("sample -o run --resume --nodes 5", code=2).stderr
    part_path(Path("run"), 1).unlink()
    assert "save them again" in cli("sample -o run --resume", code=2).stderr


def test_a_saved_stretch_of_a_run_can_be_repaired():
    drawn()[3:20].save("run")
    part_path(Path("run"), 1).unlink()
    assert_same(gpubn.sample_to("run", resume=True)[:], drawn()[3:20])


def test_redrawn_tables_resume_without_their_file(cli, backend):
    options = {"count": 40, "first": 5, "alpha": 0.5, "seed": 3, "backend": backend}
    expected = sprinkler().redraw(**options)
    assert_same(gpubn.sample_to("run", structure=sprinkler(), **options)[:], expected)
    for again in ({}, {"structure": sprinkler(), "seed": 3}):
        part_path(Path("run"), 1).unlink()
        assert_same(gpubn.sample_to("run", resume=True, backend=backend, **again)[:], expected)
    for change, named in [
        ({"alpha": 2}, "`alpha` 0.5, not 2"),
        ({"nodes": 3}, "cannot go with `nodes`"),
        ({"structure": expected[0]}, "another `structure`"),
    ]:
        with pytest.raises(ValueError, match=named):
            gpubn.sample_to("run", resume=True, **change)


@pytest.mark.parametrize("name", [".DS_Store", "lost+found", "Thumbs.db", ".ipynb_checkpoints"])
def test_a_systems_own_files_leave_a_folder_empty(name):
    Path("run", name).mkdir(parents=True)
    assert len(gpubn.sample_to("run", count=2)) == 2
    assert Path("run", name).exists()


@pytest.mark.parametrize(("nodes", "fewest", "most"), [(1000, 400, 800), (4096, 15, 45)])
def test_a_slow_run_has_parts_of_about_a_minute(monkeypatch, nodes, fewest, most):
    monkeypatch.undo()
    run = sample_run(nodes=nodes, max_degree=4, method="chain", count=10**6)
    assert fewest <= to_store.describe(run, "numpy").networks_per_part <= most
    assert to_store.describe(run, "cuda").networks_per_part > 2 * most


def test_a_slow_runs_first_part_is_drawn_on_its_own(monkeypatch):
    monkeypatch.setattr(to_store, "SECONDS_AT_RISK", 0.05)
    sizes, write = [], to_store.write_parts

    def noting(folder, described, batches, scratch):
        write(folder, described, (sizes.append(len(each)) or each for each in batches), scratch)

    monkeypatch.setattr(to_store, "write_parts", noting)
    store = gpubn.sample_to("run", nodes=10, method="chain", cpts=False, count=9, backend="numpy")
    assert sizes == [store.source.manifest.networks_per_part] * 3


def test_an_open_store_does_not_read_its_replacement():
    store = drawn(cpts=False).save("run")
    assert store[3].id == 12
    drawn(seed=2, cpts=False).save("run", overwrite=True)
    for place in (3, -1):
        with pytest.raises(ValueError, match=r"has changed|does not hold"):
            store[place]
