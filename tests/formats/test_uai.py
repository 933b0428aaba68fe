"""The UAI competitions' models and evidence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.formats.uai import read_evidence, read_uai
from tests.formats.examples import UAI, assert_same, edited, garden, networks, plain_names
from tests.strategies import seeds

WET = "1 0 0.2 0.8 0.6 0.4 0.1 0.9 0.3 0.7 1e-12 1"


@given(networks(plain_names, plain_names), st.sampled_from(["BAYES", "MARKOV"]), seeds)
def test_the_child_may_stand_anywhere_in_its_scope(network, header, seed):
    random, scopes, tables = np.random.default_rng(seed), [], []
    for node in random.permutation(network.nodes):
        family = np.array([*network.parents(node), node])
        axes = random.permutation(len(family))
        scopes += [len(family), *family[axes]]
        tables += [network.cpt(node).size, *network.cpt(node).transpose(axes).ravel().tolist()]
    words = [header, network.nodes, *network.states, network.nodes, *scopes, *tables, ""]
    assert_same(read_uai(" ".join(map(str, words)).encode()), network, named=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ((WET, "1 0 .2 0 .6 0 .1 0 .3 0 0 0"), "evidence folded into its tables.*node 0"),
        ((WET, "1 0 0 0 .6 .4 0 0 .3 .7 0 0", "BAYES", "MARKOV"), "evidence folded into"),
        ((WET, "1 .2 .6 .1 .3 0 0 .8 .4 .9 .7 1"), "as pgmpy writes UAI"),
        (("0.75 0.25", "0.75 0.2"), "the table of node 1 sums to 0.95, not 1$"),
        (("BAYES", "MARKOV", "2 2 3\n3", "2 2 3\n4"), "Markov network.*4 tables"),
        (("BAYES", "MARKOV", "1 1\n", "2 1 2\n", "\n1 2\n", "\n2 0 2\n"), "Markov"),
    ],
)
def test_the_reason_why_factors_are_no_tables_is_named(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read("a.uai", edited(UAI, *changes))


def commented(*comments):
    lines = UAI.splitlines()
    lines[4:7] = map(str.__add__, lines[4:7], comments)
    return "\n".join(lines)


def test_pyagrums_comments_are_told_from_a_persons(read):
    for signed in [("   # the rain", "   # wet", "   # hose"), ("\t#rain", "\t#wet", "\t#hose")]:
        with pytest.raises(ValueError, match="pyAgrum wrote it"):
            read("a.uai", commented(*signed))
    typed = commented("     # P(rain)", " # P(wet | hose, rain)", "     # P(hose)")
    assert_same(read("a.uai", typed), garden(), named=False)


@pytest.mark.parametrize("row", ["0.0625 0.5 0.4375", "0.5 0.5 1e-30", "0.333 0.333 0.334"])
def test_a_cut_within_the_last_number_is_refused(row):
    whole = edited(UAI, "0.5 0.3 0.2\n", row).encode()
    assert read_uai(whole).nodes == 3
    for cut in range(1, 5):
        with pytest.raises(ValueError, match=r"cut short|sums to|no number"):
            read_uai(whole[:-cut])


def test_a_rounded_last_row_needs_no_line_break():
    assert read_uai(edited(UAI, "0.5 0.3 0.2\n", "0.333 0.333 0.333").encode()).nodes == 3


@pytest.fixture
def evidence(tmp_path):
    def read_text(text):
        (tmp_path / "a.evid").write_text(text)
        return read_evidence(tmp_path / "a.evid")

    return read_text


@pytest.mark.parametrize("samples", ["", "1 ", "1\n"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0\n", {}),
        ("1 1 0", {1: 0}),
        ("1\n 0 1\n", {0: 1}),
        ("2 12 1 0 2", {12: 1, 0: 2}),
        ("2\n0 1\n1 0\n", {0: 1, 1: 0}),
        ("2 3 1 3 1", {3: 1}),
    ],
)
def test_evidence_is_read_with_or_without_a_count_of_samples(evidence, samples, text, expected):
    assert evidence(samples + text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "expected the number of observed nodes"),
        ("2 0 1 3", "line 1: expected 2 pairs of a node and its state in full"),
        ("2 0 1 3 1\n4", "line 2: numbers go on"),
        ("2\n1 0 1\n1 3 0\n", "2 samples"),
        ("2\n0\n1 3 1\n", "2 samples"),
        ("2 0 1 0 0", "node 0 two states"),
        ("1 0 -1", "found -1"),
        ("1 rain 1", "line 1 holds 'rain'"),
        ("9999999999 0 1", "at most 4,096"),
    ],
)
def test_damaged_evidence_is_refused(evidence, text, message):
    with pytest.raises(ValueError, match=rf"a\.evid: .*{message}"):
        evidence(text)


def test_gpubns_own_problems_come_back_with_their_answers(cli, tmp_path):
    garden().write(tmp_path / "a.bif")
    cli("problems a.bif --observed 1 --seed 1 -o posed")
    [model] = (tmp_path / "posed").glob("*.uai")
    marginals = gpubn.read(model).marginals(read_evidence(f"{model}.evid"))
    answers = list(map(float, model.with_suffix(".uai.MAR").read_text().split()[2:]))
    assert np.allclose(marginals[0, :2], answers[1:3])
    assert np.allclose(marginals[2], answers[7:])
