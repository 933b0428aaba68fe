from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.graphs import enumeration
from gpubn.graphs.exact import obstacle
from gpubn.graphs.space import Space
from scripts.calibration.transitions import all_spaces
from tests.brute_force import graphs_in
from tests.strategies import legal_space_options


@pytest.mark.parametrize(
    ("options", "counts"),
    [  # OEIS A003024, A082402, A397711 and A097629, on 4 to 8 nodes
        ({"kind": "dag"}, [543, 29281, 3781503, 1138779265, 783702329343]),
        ({}, [446, 26430, 3596762, 1111506858, 774460794326]),
        ({"kind": "dag", "max_children": 2}, [443, 13956, 695902, 50741797, 5111573805]),
        ({"kind": "polytree"}, [128, 2000, 41472, 1075648, 33554432]),
    ],
    ids=str,
)
def test_published_counts(options, counts):
    assert [gpubn.count(nodes=nodes, **options) for nodes in range(4, 9)] == counts


@given(legal_space_options(st.integers(1, 5)))
def test_any_small_space_against_brute_force(options):
    assert gpubn.count(**options) == len(graphs_in(**options))


def test_formulas_against_enumeration():
    for space in all_spaces(6):
        if not obstacle(space):
            assert gpubn.count(**asdict(space)) == enumeration.size_of(space), space


def test_enumeration_on_7_nodes():
    space = Space.of(7, max_arcs=20)
    assert enumeration.size_of(space) == gpubn.count(nodes=7, max_arcs=20) == 1111506858 - 5040


def test_the_command_prints_the_number_alone(cli):
    assert cli("count --nodes 5 --max-parents 2").stdout == "11605\n"
    digits = cli("count --nodes 4096 --max-parents 1").stdout.strip()
    assert (len(digits), int(digits[-9:])) == (14793, pow(4096, 4095, 10**9))
    assert "not known: --max-degree" in cli("count --nodes 8 --max-degree 3", code=2).stderr
    assert "not known" in cli("count --nodes 4096", code=2).stderr
