"""`gpubn simulate --intervene`, `--missing` and `--hidden`."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import gpubn
from gpubn.api import simulate
from gpubn.support.arrays import to_host
from tests.brute_force import P_PASS, fit
from tests.helpers import sprinkler
from tests.processes import assert_one_line

pd = pytest.importorskip("pandas")


@pytest.fixture
def nets(cli):
    return gpubn.sample_to("run", nodes=6, states=(2, 3), count=2, seed=1)[:]


def has_share(flags, share):
    return stats.binomtest(int(flags.sum()), flags.size, share).pvalue > P_PASS


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_file_says_which_node_was_forced(cli, nets, backend, ending):
    cli(
        f"simulate run --rows 3000 --intervene 0.4 --do 5=1 --seed 2 -o a.{ending} --backend",
        backend,
    )
    frame = getattr(pd, f"read_{ending}")(f"a.{ending}")
    data = frame[nets.names].to_numpy().reshape(2, 3000, 6)
    forced = (
        frame["intervened"].astype(object).to_numpy()[:, None] == np.array(nets.names, object)
    ).reshape(data.shape)
    assert has_share(forced.any(axis=2), 0.4) and not has_share(forced.any(axis=2), 0.45)
    assert not forced[..., 5].any()
    assert fit(forced.sum(axis=(0, 1))[:5]) > P_PASS
    for node in range(5):
        assert (
            fit(np.bincount(data[0, forced[0, :, node], node], minlength=nets.states[0, node]))
            > P_PASS
        )
    do = np.where(forced | (np.arange(6) == 5), data, gpubn.MISSING)
    assert np.array_equal(data, nets.simulate(3000, seed=2, do=do))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_missing_cells_and_hidden_nodes_leave_the_rest_as_it_was(cli, nets, ending):
    line = f"simulate run --rows 2000 --missing 0.2 --hidden 2 --seed 2 -o a.{ending}"
    hidden = json.loads(cli(f"{line} --json").stdout)["hidden"]
    assert ", ".join(hidden) in cli(f"{line} --overwrite").stdout
    frame = getattr(pd, f"read_{ending}")(f"a.{ending}").drop(columns="network")
    assert len(hidden) == 2
    assert list(frame) == [name for name in nets.names if name not in hidden]
    whole = pd.DataFrame(nets.simulate(2000, seed=2).reshape(-1, 6), columns=nets.names)[
        list(frame)
    ]
    blank = frame.isna().to_numpy()
    assert np.array_equal(frame.to_numpy()[~blank], whole.to_numpy()[~blank])
    assert has_share(blank, 0.2) and not has_share(blank, 0.23)
    assert (
        abs(np.corrcoef(blank.reshape(2, 2000, 4).swapaxes(1, 2).reshape(8, -1)) - np.eye(8)).max()
        < 0.1
    )


def test_it_all_follows_from_the_seed(cli, nets, monkeypatch):
    line = "simulate run --rows 50 --missing 0.2 --hidden 1 --intervene 0.5"
    cli(f"{line} --seed 2 -o a.csv")
    monkeypatch.setattr(simulate, "_CELLS_AT_ONCE", 64)
    cli(f"{line} --seed 2 --index 1 -o b.csv")
    assert pd.read_csv("a.csv").iloc[50:, 1:].reset_index(drop=True).equals(pd.read_csv("b.csv"))
    hidden = {
        gpubn.simulate_to(nets, f"{seed}.csv", rows=1, hidden=1, seed=seed)["hidden"][0]
        for seed in range(40)
    }
    assert hidden == set(nets.names)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_log_prob_takes_such_a_file_back(cli, ending):
    net = sprinkler()
    gpubn.simulate_to(net, f"a.{ending}", rows=200, intervene=0.5, missing=0.3, seed=1)
    frame = pd.read_csv("a.csv", dtype=str) if ending == "csv" else pd.read_parquet("a.parquet")
    cells = frame[net.names].astype(object)
    do = cells.where(
        frame["intervened"].astype(object).to_numpy()[:, None] == np.array(net.names, object)
    )
    assert do.notna().to_numpy().sum() == frame["intervened"].notna().sum() > 50
    assert np.isfinite(net.log_prob(frame)).all()
    assert np.array_equal(net.log_prob(frame), net.log_prob(cells, do=do))


def test_a_file_with_a_held_node_is_scored_under_both_kinds_of_intervention(cli):
    net = gpubn.from_adjacency(np.zeros((3, 3)), names=list("abc"), tables=[[0.5, 0.5]] * 3)[0]
    gpubn.simulate_to(net, "a.csv", rows=50, do={"a": 1}, intervene=0.5, seed=1)
    frame = pd.read_csv("a.csv")
    free = 1 + frame["intervened"].isna().to_numpy()
    assert net.log_prob(frame, do={"a": 1}) == pytest.approx(free * np.log(0.5))
    assert (net.log_prob(frame, do={"a": 0}) == -np.inf).all()


def test_a_forced_node_whose_name_reads_as_missing(cli):
    net = gpubn.from_adjacency(np.zeros((2, 2)), names=["NA", "K"], tables=[[0.5, 0.5]] * 2)[0]
    gpubn.simulate_to(net, "a.csv", rows=50, intervene=1, seed=1)
    with pytest.raises(ValueError, match="keep_default_na"):
        net.log_prob(pd.read_csv("a.csv"))
    assert net.log_prob(pd.read_csv("a.csv", keep_default_na=False)) == pytest.approx(np.log(0.5))
    gpubn.simulate_to(net, "a.parquet", rows=5, intervene=0, seed=1)
    assert net.log_prob(pd.read_parquet("a.parquet")) == pytest.approx(np.log(0.25))


def test_a_blank_row_of_one_column_is_still_a_row(cli):
    gpubn.simulate_to(sprinkler(), "a.csv", rows=100, hidden=2, missing=0.5, seed=1)
    assert len(pd.read_csv("a.csv")) == 100


@pytest.mark.parametrize(
    "options", ["--hidden 6", "--missing 20", "--intervene -1", "--intervene 0.1 --given 0=0"]
)
def test_mistakes(cli, nets, options):
    assert_one_line(cli(f"simulate run --rows 5 {options} -o a.csv", code=2), options.split()[0])
    assert not Path("a.csv").exists()


@pytest.mark.parametrize("respell", [str.upper, " {} ".format])
def test_headings_may_be_respelt(cli, nets, respell):
    cli("simulate run --rows 50 --intervene 0.4 --seed 2 -o a.csv")
    frame = pd.read_csv("a.csv")
    assert np.array_equal(
        to_host(nets.log_prob(frame.rename(columns=respell))), to_host(nets.log_prob(frame))
    )
