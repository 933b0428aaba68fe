import numpy as np
import pytest

import gpubn
from gpubn.support.values import whole_number
from gpubn.tables.prior import TablePrior
from tests.helpers import graph_plan


@pytest.mark.parametrize(
    "typed",
    [10**6, 1e6, np.int32(10**6), "1000000", "1e6", "1E+6", "1_000_000", "1,000,000", " 1.0e6 "],
)
def test_counts_as_people_type_them(typed):
    assert whole_number("count", typed, 1) == 10**6


def test_large_seeds_are_read_exactly():
    assert graph_plan(seed="18446744073709551615").seed == 2**64 - 1


@pytest.mark.parametrize(
    "typed", ["2-5", " 2 - 5", "2..5", "2\N{EN DASH}5", (2, 5), [2, 5], np.array([2, 5])]
)
def test_state_ranges_as_people_type_them(typed):
    tables = TablePrior.of(states=typed)
    assert (tables.fewest_states, tables.most_states) == (2, 5)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("nodes", [0, 4097, 2.5, "ten", True, "1e999999999"]),
        ("kind", ["tree"]),
        ("max_degree", [-1]),
        ("count", [0, -1, 1.5, "1,5", "1.000", float("nan"), -float("inf"), 2**63]),
        ("chains", [0]),
        ("first", [-1, 2**63]),
        ("seed", [-1, 2**64]),
        ("steps", [-1, 2**32]),
        ("method", ["best"]),
        ("backend", ["tpu"]),
        ("states", [1, 256, "5-2", "2-3-4", "2-", "2,5", (), range(2, 5), -3]),
        ("alpha", [0, 1e-7, 1e7, "nan", "0,5"]),
        ("min_probability", [-0.1, 0.6]),
    ],
)
def test_bad_values_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"`{name}`"):
            gpubn.stream(**{name: value})


def test_a_floor_too_high_for_the_states_gives_one_that_works():
    with pytest.raises(ValueError, match=r"5 states: it can be at most 0\.1999999$"):
        TablePrior.of(states="2-5", min_probability=0.2)
    assert TablePrior.of(states="2-5", min_probability=0.1999999).floor * 5 <= 2**24


def test_the_floor_as_the_help_prints_it():
    assert TablePrior.of(min_probability="2^-24") == TablePrior.of()


def test_an_unknown_keyword_is_an_error():
    with pytest.raises(TypeError, match="max_degre"):
        gpubn.sample(max_degre=4)
