"""Chosen statistics, the user's own, and several sizes at once."""

import json
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.studies import histogram
from gpubn.studies.histogram import Histogram
from gpubn.studies.sizes import size_list
from gpubn.support.arrays import to_host
from tests.processes import assert_one_line

RUN = {"nodes": 6, "count": 700, "seed": 1, "method": "exact"}


def strongest(batch):
    return batch.arc_strengths().max(axis=(1, 2))


def test_your_own_statistic_of_a_run_and_of_its_store(tmp_path, backend):
    nets = gpubn.sample(**RUN, alpha=0.5, backend=backend)
    values, asked = (
        to_host(strongest(nets)).astype(float),
        {"extra": {"mine": strongest}, "backend": backend},
    )
    for found in (
        gpubn.stats(**RUN, alpha=0.5, chains=99, **asked),
        gpubn.stats(nets.save(tmp_path), **asked),
    ):
        assert list(found)[-2:] == ["induced_width", "mine"]
        assert found["mine"].mean == pytest.approx(values.mean())
        assert found["mine"].standard_error == pytest.approx(values.std(ddof=1) / 700**0.5)
        assert np.repeat(found["mine"].values, found["mine"].counts).tolist() == sorted(values)
        assert "mine" in repr(found)


def test_large_tables_are_not_drawn_for_a_statistic_of_graphs():
    found = gpubn.stats(
        nodes=60, count=5, statistics=[], extra={"n": lambda batch: [batch.nodes] * len(batch)}
    )
    assert (list(found), found["n"].mean) == (["n"], 60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra": {"mine": len}}, "a number for each network"),
        ({"extra": {"mine": lambda batch: np.full(len(batch), np.nan)}}, "nan for network 0"),
        ({"extra": {"arcs": len}}, "and so has gpubn"),
        ({"extra": len}, "dict of names and functions"),
        ({"extra": {1: len}}, "dict of names and functions"),
        ({"extra": {"mine": strongest}, "nodes": 60}, "'mine' needs tables.*cpts=True"),
        ({"statistics": ["edges"]}, "one of .*class_size"),
        ({"statistics": 3}, "one of .*class_size"),
    ],
    ids=range(8),
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        gpubn.stats(count=3, **options)


@given(
    st.lists(st.floats(-1e200, 1e200) | st.floats(-1, 1), min_size=2, max_size=60),
    st.integers(1, 9),
)
def test_real_values_do_not_depend_on_their_batches(monkeypatch, numbers, size):
    monkeypatch.setattr(histogram, "_MOST_REAL_VALUES", 8)
    values = np.array(numbers)
    whole = Histogram.of_reals(values)
    added = reduce(add, map(Histogram.of_reals, np.split(values, range(size, len(values), size))))
    assert len(whole.values) <= 8
    assert (added.bin_width, added.counts.tolist()) == (whole.bin_width, whole.counts.tolist())
    scale = abs(values).max() or 1
    assert added.mean / scale == pytest.approx((values / scale).mean(), abs=1e-9)
    assert added.deviation / scale == pytest.approx((values / scale).std(ddof=1), abs=1e-9)


def test_the_extremes_are_exact_beside_a_rounded_histogram():
    extra = {"mine": lambda batch: 1 + np.array(batch.ids) ** 2.0}
    found = gpubn.stats(nodes=3, count=9000, chains=2000, statistics=[], extra=extra)
    assert len(found["mine"].values) <= 4096
    assert found.to_pandas().loc["mine", ["min", "max"]].tolist() == [1, 1 + 8999**2]
    assert " 1 [" in repr(found["mine"])


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([1e-20, 3e-20], ["2e-20", "1e-20"]),
        ([0.004] * 2, ["0.004", "0.00"]),
        ([1, 3], ["2.0", "1.0"]),
    ],
)
def test_small_values_do_not_print_as_zero(values, shown):
    found = gpubn.stats(np.zeros((2, 1, 1)), extra={"mine": lambda batch: values})["mine"]
    assert found.line().split()[:2] == shown


def test_only_the_chosen_statistics(cli):
    line = "stats --nodes 6 --count 700 --seed 1 --json --statistics class_size,arcs"
    found, values = json.loads(cli(line).stdout)["statistics"], gpubn.sample(**RUN).to_numpy()
    assert list(found) == ["class_size", "arcs"]
    for name, each in values.statistics(list(found)).items():
        assert found[name]["mean"] == pytest.approx(each.mean())


@pytest.mark.parametrize(
    ("typed", "sizes"),
    [
        ("10,20,40", [10, 20, 40]),
        ("100,200", [100, 200]),
        ("5,100", [5, 100]),
        ("2, 500", [2, 500]),
        ("10 , 20 ,40", [10, 20, 40]),
        ("1,000, 2,500", [1000, 2500]),
        ("10 200", [10, 200]),
        ("500 1,500", [500, 1500]),
        ("1e1,20", [10, 20]),
        (range(3, 5), [3, 4]),
        (np.array([7]), [7]),
        *((one, None) for one in ("1,000", "4,096", "12", 12, np.int64(3), None)),
    ],
    ids=repr,
)
def test_lists_of_sizes(typed, sizes):
    assert size_list(typed) == sizes


@pytest.mark.parametrize(
    "typed",
    ["2,500", "1 024", "2 500", "500,1,200", "500,1,000", "10,000", "10,10", "10,", "10,9999"],
)
def test_a_list_that_is_in_doubt_is_refused(cli, typed):
    assert_one_line(cli("stats --nodes", typed, code=2), "--nodes")


@pytest.mark.parametrize("typed", ["4, 5, 6", "4 5 6", "4,5 6"])
def test_sizes_that_the_shell_has_cut_apart(cli, typed):
    assert json.loads(cli(f"stats --nodes {typed} --count 5 --json").stdout)["nodes"] == [4, 5, 6]


def test_one_table_and_one_plot_across_sizes(cli):
    pytest.importorskip("matplotlib")
    line = "stats --nodes 4,8,6 --kind polytree --count 50 --seed 1"
    [arcs] = [
        row for row in cli(f"{line} --plot a.svg").stdout.splitlines() if row.startswith("arcs")
    ]
    assert arcs.split()[1::3] == ["3.00", "7.00", "5.00"]
    assert "mean_markov_blanket" in Path("a.svg").read_text()
    alone = gpubn.stats(nodes=8, kind="polytree", count=50, seed=1).to_dict()["statistics"]
    assert json.loads(cli(f"{line} --json").stdout)["sizes"][1]["statistics"] == alone
    frame = gpubn.stats(nodes=(4, 8), kind="polytree", count=5).to_pandas()
    assert frame.loc[(8, "arcs"), "mean"] == 7


@pytest.mark.parametrize("largest", [1e300, 1e308])
def test_a_statistic_may_span_all_but_the_largest_doubles(largest):
    extra = {"huge": lambda batch: np.resize([-largest, largest], len(batch))}
    if largest == 1e300:
        assert "-1e+300 [" in str(gpubn.stats(**RUN, extra=extra))
    else:
        with pytest.raises(ValueError, match=r"'huge' is -1e\+308 for network 0.*within ±1e\+300"):
            gpubn.stats(**RUN, extra=extra)
