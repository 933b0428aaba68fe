"""Stores that version 0.1.0 wrote. Every release must read them: never write them again."""

import hashlib
import json
import re
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import gpubn
from tests.helpers import assert_same, contents

DATA = Path(__file__).parents[1] / "data"
STORES = [DATA / "format1-parents", DATA / "format1-arcs"]


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def test_the_store_with_parents_and_tables():
    store = gpubn.load(DATA / "format1-parents")
    whole, last = store[:], store[4]
    assert (store.ids, store.settings["seed"]) == (range(1000, 1005), 1)
    assert digest(whole.adjacency()) == "f595aea1325e8b77"
    assert digest(whole.states) == "e4fda05bb52489bd"
    assert digest(whole.probabilities) == "70281758f2209952"
    assert digest(whole.batch.tables.offsets) == "3a72f2c41c6d4ac1"
    assert last.arcs() == [(0, 5), (2, 1), (2, 3), (3, 0), (4, 7), (4, 8), (6, 4), (8, 2)]
    assert last.cpt(0)[1].tolist() == [0.5428603291511536, 0.31375205516815186, 0.14338761568069458]


def test_the_store_with_arcs():
    store = gpubn.load(DATA / "format1-arcs")
    whole = store[:]
    assert (store.ids, store.settings["seed"], whole.probabilities) == (range(6), 2, None)
    assert digest(whole.adjacency()) == "b8e97fa37aaca656"
    assert digest(whole.states) == "2be51847794e455a"
    assert store[5].arcs()[:4] == [(0, 30), (2, 52), (2, 69), (2, 88)]


@pytest.mark.parametrize("folder", STORES, ids=lambda folder: folder.name)
def test_info_finds_them_complete(cli, folder):
    assert json.loads(cli("info --json", folder).stdout)["complete"]


def test_checksums_and_labels_are_as_documented(cli):
    cli("sample --count 3 --first 9 -o run")
    fields = json.loads(Path("run/gpubn.json").read_text())
    assert int(fields.pop("checksum"), 16) == zlib.crc32(
        json.dumps(fields, sort_keys=True).encode()
    )
    [part] = Path("run/parts").iterdir()
    before, digits, after = re.fullmatch(
        rb"(?s)(.*gpubn-crc32:)(.{8})(.*)", part.read_bytes()
    ).groups()
    assert int(digits, 16) == zlib.crc32(before + after)
    label = {name: fields[name] for name in ("format", "stream", "settings", "first", "count")}
    assert pq.read_metadata(part).metadata[b"gpubn"] == json.dumps(label, sort_keys=True).encode()


def test_an_earlier_streams_steps_are_not_judged_by_todays_default(cli):
    new = gpubn.sample(nodes=70, max_degree=4, steps=604, cpts=False)
    gpubn.Networks(replace(new.batch, origin=replace(new.origin, stream=1))).save("old")
    new.save("new")
    for command in ("info", "stats"):
        assert "may be biased" not in cli(f"{command} old").stdout
        assert "may be biased" in cli(f"{command} new").stdout


@pytest.mark.parametrize("folder", STORES, ids=lambda folder: folder.name)
def test_they_open_whatever_the_planner_becomes(cli, monkeypatch, folder):
    for planner in ("gpubn.graphs.space.Space.of", "gpubn.runs.options.plan_graphs"):
        monkeypatch.setattr(planner, None)
    assert len(gpubn.load(folder)[:]) == len(gpubn.load(folder))
    for line in ("info", "stats", "export --format dot -o out"):
        cli(line, folder)


@pytest.mark.parametrize("folder", STORES, ids=lambda folder: folder.name)
def test_without_its_manifest_it_is_refused_and_left_alone(cli, folder):
    shutil.copytree(folder, "copy")
    Path("copy/gpubn.json").unlink()
    before = contents("copy/parts")
    assert "has no gpubn.json" in cli("info copy", code=2).stderr
    for flag in ("--resume", "--resume --count 1", "--overwrite"):
        cli(f"sample -o copy {flag}", code=2)
    assert contents("copy/parts") == before


def test_an_unfinished_one_is_refused_and_a_finished_one_is_left_alone(cli):
    shutil.copytree(STORES[0], "copy")
    assert "already stored" in cli("sample -o copy --resume --seed 1").stdout
    assert "--seed 1, not 2" in cli("sample -o copy --resume --seed 2", code=2).stderr
    Path("copy/parts/part-00000001.parquet").unlink()
    assert "would draw other networks" in cli("sample -o copy --resume", code=2).stderr


def test_they_can_be_saved_again(tmp_path):
    picked = gpubn.load(STORES[0])[[3, 0]]
    assert_same(picked.save(tmp_path)[:], picked)
    assert gpubn.load(tmp_path).origin == picked.origin


def test_their_data_is_independent_of_a_new_run_with_the_same_settings():
    old = gpubn.load(STORES[0])
    assert old.origin.key != gpubn.sample(**old.settings).origin.key
