import csv

import numpy as np
import pyarrow.parquet
import pytest

import gpubn
from gpubn.formats import data_files
from tests.formats.examples import STATES, garden

pandas = pytest.importorskip("pandas")

NODES = ["=wet", "rain, heavy", "hose"]
AWKWARD = [["@no", "-1"], ['5"', "é\n"], [" off", "+low", "<5"]]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_csv_holds_names_and_no_formula(tmp_path):
    network = garden(NODES, AWKWARD)
    gpubn.simulate_to(network, tmp_path / "a.csv", rows=200, seed=1)
    header, *rows = rows_of(tmp_path / "a.csv")
    spelled = [["'@no", "-1"], ['5"', "é\n"], [" off", "'+low", "<5"]]
    assert header == ["'=wet", "rain, heavy", "hose"]
    assert rows == [
        [own[state] for own, state in zip(spelled, row, strict=True)]
        for row in network.simulate(200, seed=1)
    ]


def test_states_without_names_stay_numbers(tmp_path):
    network = garden(states=None)
    gpubn.simulate_to(network, tmp_path / "a.csv", rows=20, seed=1)
    header, *rows = rows_of(tmp_path / "a.csv")
    assert header == network.names
    assert np.array_equal(np.array(rows, int), network.simulate(20, seed=1))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_log_prob_takes_the_file_back(ending, tmp_path, monkeypatch):
    monkeypatch.setattr(data_files, "_TEXT_BYTES_AT_ONCE", 500)
    batch = garden(NODES, AWKWARD).redraw(count=3, first=9, seed=1, backend="numpy")
    gpubn.simulate_to(batch, path := tmp_path / f"a.{ending}", rows=50, seed=2)
    frame = getattr(pandas, f"read_{ending}")(path)
    assert np.array_equal(batch.log_prob(frame), batch.log_prob(batch.simulate(50, seed=2)))


def test_parquet_lists_every_state_in_every_group_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(data_files, "_GROUP_CELLS", 1)
    pieces = [(range(1), np.full((1, 4, 3), state, np.uint8)) for state in (1, 0)]
    names, path = garden().batch.names, tmp_path / "a.parquet"
    data_files.write_data(
        pieces, path, data_files.columns_of(names), False, False, lambda rows: None
    )
    assert pyarrow.parquet.ParquetFile(path).num_row_groups == 2
    frame = pandas.read_parquet(path)
    assert [list(frame[node].cat.categories) for node in frame] == STATES
    assert list(frame["hose"]) == ["low"] * 4 + ["off"] * 4


def test_a_node_named_network_cannot_go_with_the_id_column(tmp_path):
    batch = garden(["network", "rain", "hose"]).to("numpy")
    with pytest.raises(ValueError, match=r"named 'network'.*`index`"):
        gpubn.simulate_to(batch, tmp_path / "a.csv", rows=1)
    gpubn.simulate_to(batch, tmp_path / "a.csv", rows=1, index=0)
    assert rows_of(tmp_path / "a.csv")[0] == batch[0].names
