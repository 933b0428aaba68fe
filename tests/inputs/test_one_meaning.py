"""The same evidence, data or graph has one meaning, or one refusal, in every container."""

import re

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.support.arrays import to_host

pd = pytest.importorskip("pandas")

M = gpubn.MISSING
REFUSED = None


def independent(state_names, names=None):
    """Every state has its own probability, so a row's score tells which states were read."""
    weights = [np.arange(1, len(own) + 1) ** (1.1 + at) for at, own in enumerate(state_names)]
    return gpubn.from_adjacency(
        np.zeros((len(state_names),) * 2),
        names=names or list("xyz"[: len(state_names)]),
        state_names=state_names,
        tables=[row / row.sum() for row in weights],
    )[0]


MEANINGS = {
    ("state0", "state1"): {0: 0, True: 1, "State1": 1, 2: REFUSED, 0.5: REFUSED, -1: M},
    ("low", "mid", "high"): {" HIGH ": 2, 2: 2, 255: M, "NA": M, " ": M, "None": REFUSED},
    ("1", "2", "3"): {1: 0, 3: 2, 0: REFUSED, -1: M, None: M},
    ("1", "0"): {1: 0, 0: 1},
    ("-1", "255", "0.1"): {-1: 0, 255: 1, 0.1: 2, 1: REFUSED, None: M},
    ("yes", "no"): {"no": 1, 1: REFUSED, 0: REFUSED, -1: M, 255: M},
    ("no", "yes"): {1: 1, False: 0},
    ("TRUE", "FALSE"): {True: 0, False: 1, "true": 0},
    ("True", "False"): {1: REFUSED, 0: REFUSED},
    ("on", "off"): {True: REFUSED, None: M},
    ("NA", "EU"): {"NA": 0, "": M, -1: M},
}
"""For some states, the position that each value means."""


def spellings(value):
    """The forms that containers and readers of files give a value."""
    if value is None:
        return [None, np.nan, np.float32("nan"), pd.NA, np.ma.masked, "", "NA"]
    if isinstance(value, str):
        return [value, np.str_(value), value.encode()]
    if isinstance(value, bool):
        return [value, np.bool_(value), str(value), str(value).upper()]
    forms = [value, float(value), np.float32(value), str(value), str(float(value)), f" {value}"]
    return forms + [np.int16(value), np.array(value)] * isinstance(value, int)


def as_column(cells):
    """In the dtype that pandas picks, unless that would change what a cell spells."""
    alike = len(set(map(type, cells))) == 1 and not isinstance(cells[0], np.ndarray)
    return pd.Series(cells, dtype=None if alike else object)


def as_frame(columns):
    return pd.DataFrame({label: as_column(cells) for label, cells in columns.items()})


def as_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_text(columns):
    def text(cell):
        blank = cell is np.ma.masked or pd.isna(cell)
        return "" if blank else cell.decode() if isinstance(cell, bytes) else str(cell)

    return {label: list(map(text, cells)) for label, cells in columns.items()}


def as_csv(columns):
    pd.DataFrame(as_text(columns)).to_csv("cases.csv")
    return "cases.csv"


def as_parquet(columns):
    pd.DataFrame(as_text(columns)).rename(columns=str).to_parquet("cases.parquet")
    return "cases.parquet"


TABLES = [
    as_csv,
    as_parquet,
    dict,
    as_records,
    as_frame,
    lambda columns: [as_frame(columns)],
    lambda columns: as_frame(columns).to_records(index=False),
    lambda columns: [pd.Series(row, dtype=object) for row in as_records(columns)],
    lambda columns: pd.DataFrame(as_text(columns), dtype="category"),
    lambda columns: pa.table({str(label): cells for label, cells in as_text(columns).items()}),
]
RECORDS = [
    lambda columns: as_records(columns)[0],
    lambda columns: as_frame(columns).astype(object).iloc[0],
    lambda columns: [f"{label}={cells[0]}" for label, cells in as_text(columns).items()],
]


@st.composite
def evidence(draw):
    """A network, labelled columns in any order and spelling, and the positions that they mean."""
    states = draw(st.lists(st.sampled_from(list(MEANINGS)), min_size=3, max_size=3))
    rows, may_refuse = draw(st.integers(1, 3)), draw(st.booleans())
    columns, meant = {}, np.full((rows, 3), M, object)
    for node in draw(st.permutations(range(3)))[: draw(st.integers(1, 3))]:
        pairs = [
            pair for pair in MEANINGS[states[node]].items() if may_refuse or pair[1] != REFUSED
        ]
        label = draw(st.sampled_from(["xyz"[node], f" {'XYZ'[node]}", node, str(node)]))
        for row in range(rows if pairs else 0):
            value, meant[row, node] = draw(st.sampled_from(pairs))
            columns.setdefault(label, []).append(draw(st.sampled_from(spellings(value))))
    return independent(states), columns or {"x": [None] * rows}, meant


def outcome(query, data):
    try:
        return query(data).round(6).tolist()
    except ValueError as refusal:
        assert re.search("no state|not taken for a position", str(refusal))
        return REFUSED


@settings(max_examples=100)
@given(evidence())
def test_evidence_means_the_same_in_every_container(cli, drawn):
    net, columns, meant = drawn
    for query in (net.log_prob, net.marginals):
        for forms, rows in ((TABLES, meant), (RECORDS, meant[0])):
            expected = REFUSED if REFUSED in list(rows.flat) else outcome(query, rows.astype(int))
            assert [outcome(query, form(columns)) for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize("dtype", ["u1", "i8", ">i4", "f2", "f4", "f8", "O", "U3", "S3"])
def test_a_columns_dtype_changes_nothing(dtype, backend):
    nets, column = independent([("1", "2", "3")]).to(backend), np.array([1, 2, 255]).astype(dtype)
    expected = to_host(nets.log_prob([[0], [1], [M]]))
    assert np.array_equal(to_host(nets.log_prob({"x": column})), expected)
    assert to_host(nets.log_prob({"x": column[0]})) == expected[:, 0]


def test_labelled_values_may_be_on_the_gpu(cuda):
    nets, column = independent([("1", "2", "3")]).to("cuda"), cuda.asarray(np.array([1, 3]))
    expected = nets.log_prob([[0], [2]]).get()
    for data in ({"x": column}, {"x": list(column)}, [{"x": cell} for cell in column]):
        assert np.array_equal(nets.log_prob(data).get(), expected)


def test_interventions_follow_the_same_rule():
    net = independent([("1", "2", "3"), ("yes", "no")])
    for do in ({"x": 1, "y": None}, ["x=1.0"], pd.DataFrame({"x": [1]}), [0, M]):
        assert np.array_equal(net.simulate(9, seed=1, do=do), net.simulate(9, 1, {"x": "1"}))
    assert net.marginals(do={"x": 1})[0].tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match=r"1 is 'no': give the name, or a plain array"):
        net.simulate(1, do={"y": 1})


@pytest.mark.parametrize(
    "data",
    [
        np.array([[True, True]]),
        [True, False],
        [[0, True], [1, M]],
        [[None, np.True_]],
        [np.array([0, 0]), np.array([True, True])],
        np.ma.array([[True, True]], mask=[[True, False]]),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("states", [("yes", "no"), ("True", "False")])
def test_booleans_are_refused_where_true_would_say_no(data, states):
    with pytest.raises(ValueError, match=f"'y' True would be the state '{states[1]}'"):
        independent([("low", "high"), states]).log_prob(data)
    assert np.isfinite(independent([states[::-1]] * 2).log_prob(data)).all()


def test_booleans_are_positions_elsewhere(backend):
    nets = independent([("low", "high"), ("yes", "no")]).to(backend)
    expected = to_host(nets.log_prob([[1, M]]))
    for data in ([[True, None]], np.ma.array([[True, True]], mask=[[False, True]])):
        assert np.array_equal(to_host(nets.log_prob(data)), expected)
    with pytest.raises(ValueError, match="holds booleans"):
        nets.log_prob(nets.xp.asarray(np.ones((1, 2), bool)))


def test_a_number_as_a_label_is_a_name_and_alone_is_a_position():
    net = independent([("a", "b"), ("a", "b", "c")], names=[1, 2])
    for given_ in ({1: "b"}, {"1.0": "b"}, pd.DataFrame({1: ["b"]})):
        assert np.ravel(net.log_prob(given_)) == net.log_prob([[1, M]])
    with pytest.raises(ValueError, match=r"label, 0 is none of the names \('1', '2'\)"):
        net.marginals({0: "b"})
    assert (net.cpt(1).shape, net.cpt("1").shape) == ((3,), (2,))
    counted = gpubn.from_adjacency(np.zeros((2, 2)), names=[1, 0], node_states={0: 2, 1: 3})
    assert counted.states.tolist() == [[3, 2]]
    assert net.mag(pd.Series({2: False, 1: True})).shape == (1, 1)


def test_a_series_of_states_is_not_a_list_of_nodes():
    net = independent([("a", "b")] * 3)
    with pytest.raises(ValueError, match="without their states"):
        net.d_separated("y", "z", pd.Series({"x": 0}))
    assert net.d_separated("y", "z", pd.Series(["x"]))


def test_a_refusal_names_the_row_and_an_unused_category_is_no_fault():
    net = independent([("a", "b")])
    column = pd.Series(["a", "b", "c"], dtype="category")
    assert np.array_equal(net.log_prob({"x": column[:2]}), net.log_prob([[0], [1]]))
    with pytest.raises(ValueError, match=r"no state 'c': it has 'a', 'b' \(row 2\)"):
        net.log_prob({"x": column})


def graph_forms(matrix, labels):
    """A matrix whose rows and columns are both in the order of its labels."""
    frame = pd.DataFrame(matrix, labels, labels)
    unlabelled = frame.reset_index(drop=True).rename(columns=str)
    yield from (frame, frame.iloc[::-1], frame.iloc[:, ::-1], frame.reset_index(names="row"))
    yield from (unlabelled, unlabelled.astype(str), unlabelled.astype(bool))
    yield from (unlabelled.to_dict("list"), pa.Table.from_pandas(unlabelled))
    yield nx.from_pandas_adjacency(frame, create_using=nx.DiGraph)
    yield gpubn.from_adjacency(matrix, names=labels, seed=1)


@pytest.mark.parametrize("names", [list("abcde"), [3, 0, 4, 1, 2], [1, 2, 3, 4, 5]], ids=str)
@settings(max_examples=10)
@given(st.permutations(range(5)), st.integers(0, 99))
def test_a_graph_means_the_same_in_every_container_and_order(names, order, seed):
    matrix = gpubn.sample(nodes=5, seed=seed, backend="numpy").adjacency()[0].astype(int)
    truth = gpubn.from_adjacency(matrix, names=names, seed=1)[0]
    labels = [names[node] for node in order]
    for form in graph_forms(matrix[np.ix_(order, order)], labels):
        assert truth.compare(form)["shd"] == 0
        assert gpubn.from_adjacency(form, names=names, seed=1)[0].arcs() == truth.arcs()
