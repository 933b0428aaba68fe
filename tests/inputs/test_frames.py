"""Labelled, masked and sparse input."""

import io
from itertools import pairwise

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import gpubn
from gpubn.support.arrays import to_host
from tests.helpers import assert_same, sprinkler

pd = pytest.importorskip("pandas")

NETS = gpubn.sample(
    nodes=12, max_parents=2, states=(2, 3), count=3, first=5, seed=1, backend="numpy"
)
NET = NETS[0]
DATA = NET.simulate(20, seed=1)
FRAME = pd.DataFrame(DATA, columns=NET.names)

FORMS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.astype("Int64"),
    "floats": lambda frame: frame.astype(float),
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype("category"),
    "state names": lambda frame: "state" + frame.astype(str),
    "numbered": lambda frame: frame.rename(columns=lambda name: int(name[4:])),
    "spaced": lambda frame: frame.rename(columns=lambda name: f" {name.upper()}"),
    "dict": lambda frame: frame.to_dict("list"),
    "arrow": pa.Table.from_pandas,
    "records": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("form", FORMS)
@given(st.permutations(NET.names))
def test_columns_are_matched_by_name(form, order):
    assert np.array_equal(NET.log_prob(FORMS[form](FRAME[order])), NET.log_prob(DATA))


def test_a_column_of_networks_sends_each_row_to_its_own(cli, backend):
    gpubn.simulate_to(NETS, "data.csv", rows=4, seed=1)
    nets, frame = NETS[::-1].to(backend), pd.read_csv("data.csv")
    expected = to_host(nets.log_prob(nets.simulate(4, seed=1)))
    assert np.array_equal(to_host(nets.log_prob(frame)), expected)
    assert np.array_equal(to_host(nets.log_prob(frame.astype(str))), expected)
    with pytest.raises(ValueError, match="each of these networks"):
        nets[:2].log_prob(frame)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.rename(columns={"node3": "age"}), "'age' names no node"),
        (FRAME.rename(columns={"node3": "node4"}), "two columns"),
        (FRAME.assign(node3=0.5), r"no state 0\.5"),
        (FRAME.assign(node3="yes"), "no state 'yes'"),
    ],
    ids=range(4),
)
def test_a_frame_that_does_not_fit(frame, message):
    with pytest.raises(ValueError, match=message):
        NET.log_prob(frame)


def test_masked_cells_are_not_scored_as_data():
    masked = np.ma.array(DATA, mask=False)
    assert np.array_equal(NET.log_prob(masked), NET.log_prob(DATA))
    masked[2, 7] = np.ma.masked
    blanked = FRAME.astype("Int64").mask(masked.mask)
    completions = np.tile(DATA[2], (NET.states[7], 1))
    completions[:, 7] = range(NET.states[7])
    expected = NET.log_prob(DATA)
    expected[2] = np.logaddexp.reduce(NET.log_prob(completions))
    signed, real = masked.astype(np.int8), masked.astype(float)
    forms = [
        masked,
        signed,
        list(masked),
        blanked,
        masked.filled(255),
        signed.filled(-1),
        real.filled(np.nan),
    ]
    for data in forms:
        assert NET.log_prob(data) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ValueError, match="masked"):
        gpubn.from_adjacency(np.ma.array([[0, 1], [0, 0]], mask=[[0, 1], [0, 0]]))


def one_node(*names):
    table = np.arange(1, len(names) + 1) / sum(range(len(names) + 1))
    return gpubn.from_adjacency([[0]], names=["x"], state_names=[names], tables=[table])[0]


def states_read(net, text, **options):
    scores = net.log_prob(pd.read_csv(io.StringIO("x\n" + text.replace(" ", "\n")), **options))
    return abs(np.exp(scores)[:, None] - net.cpt(0)).argmin(axis=1).tolist()


def test_names_that_a_csv_reader_takes_for_something_else():
    assert states_read(one_node("TRUE", "FALSE"), "TRUE FALSE") == [0, 1]
    assert states_read(one_node("1", "2", "3"), "3 1") == [2, 0]
    assert states_read(one_node("0.50", "1e3"), "1e3 0.50") == [1, 0]
    assert states_read(one_node("0", "1"), "1 0") == [1, 0]
    assert states_read(one_node("=a", "b"), "'=a b") == [0, 1]
    assert states_read(one_node("1", "0"), "1 0", dtype=np.uint8) == [0, 1]
    for text in ("None Mild", "1 1.0", "true True"):
        net = one_node(*text.split())
        with pytest.raises(ValueError, match=r"exact name, as text|keep_default_na"):
            states_read(net, text)
        assert states_read(net, text, dtype=str, keep_default_na=False) == [0, 1]


def test_named_states_are_matched_by_name_not_by_category_order():
    frame = pd.DataFrame(
        {"rain": ["FALSE"], "sprinkler": ["on"], "wet": ["soaked"]}, dtype="category"
    )
    assert sprinkler().log_prob(frame) == pytest.approx(np.log([0.8 * 0.4 * 0.7]))


@given(st.permutations(range(12)), st.permutations(range(12)))
def test_a_frame_of_arcs_is_read_by_its_labels(rows, columns):
    expected = gpubn.from_adjacency(NET.adjacency(), seed=1)
    for index, names in ((NET.names, NET.names), (None, None)):
        frame = pd.DataFrame(NET.adjacency(), index, names).iloc[rows, columns]
        assert_same(gpubn.from_adjacency(frame.astype("Int64"), seed=1), expected)


def test_a_frames_own_names_are_kept():
    frame = pd.DataFrame([[1, 0], [0, 0]], index=["a", "b"], columns=["b", "a"])
    for form in (frame, frame.reset_index(), [frame, frame.iloc[::-1, ::-1]]):
        net = gpubn.from_adjacency(form)[-1]
        assert (net.names, net.parents("b")) == (["b", "a"], (1,))
    assert gpubn.from_adjacency(frame, names=["a", "b"])[0].arcs() == [(0, 1)]
    with pytest.raises(ValueError, match="row 'c' names none"):
        gpubn.from_adjacency(frame.rename(index={"a": "c"}))
    unlabelled = pd.DataFrame([[0, 1], [0, 0]], columns=["a", "b"])
    assert gpubn.from_adjacency(unlabelled)[0].arcs() == [(0, 1)]
    assert gpubn.from_adjacency(unlabelled.iloc[::-1])[0].arcs() == [(0, 1)]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, sparse.dok_array])
def test_sparse_matrices(kind):
    matrices = [kind(matrix) for matrix in NETS.adjacency()]
    assert gpubn.from_adjacency(matrices[0])[0].arcs() == NET.arcs()
    assert np.array_equal(gpubn.from_adjacency(matrices).adjacency(), NETS.adjacency())
    with pytest.raises(ValueError, match="at most 4,096"):
        gpubn.from_adjacency(kind((10**6, 10**6)))


def test_lists_of_frames_and_of_records_go_by_name_too():
    backwards, expected = FRAME.iloc[:, ::-1], NET.log_prob(DATA)
    for records in (backwards.to_dict("records"), [row for _, row in backwards.iterrows()]):
        assert np.array_equal(NET.log_prob(records), expected)
    assert np.array_equal(NETS[[0, 0]].log_prob([backwards, FRAME]), [expected] * 2)


def test_only_data_may_say_which_node_a_row_forced():
    forced = FRAME.assign(intervened="node3")
    scores = NETS[[0, 0]].log_prob([forced, FRAME])
    assert np.array_equal(scores, [NET.log_prob(DATA, do=FRAME[["node3"]]), NET.log_prob(DATA)])
    with pytest.raises(ValueError, match="only log_prob reads"):
        NET.marginals(forced)


def test_a_shared_row_is_refused_for_a_network_that_lacks_its_state():
    nets = gpubn.concatenate([gpubn.sample(nodes=1, states=states) for states in (3, 2, 3)])
    for data in ([2], [[0], [2]]):
        with pytest.raises(ValueError, match="node 0 of network 1 has no state 2"):
            nets.log_prob(data)


def test_a_series_as_a_mask_goes_by_its_labels():
    collider = gpubn.from_adjacency(
        np.eye(4)[[2, 2, 2, 2]] * [[1], [1], [0], [0]], names=list("abcd")
    )
    assert not collider.d_separated(
        "a", "b", pd.Series({"a": False, "b": False, "d": False, "c": True})
    )


@pytest.mark.parametrize(
    "options",
    [
        {"tables": [pd.Series({"yes": 0.2, "no": 0.8})]},
        {"names": {0: "a"}},
        {"node_states": {2}},
    ],
    ids=range(3),
)
def test_labels_that_would_be_ignored_are_refused(options):
    with pytest.raises(ValueError, match=r"has labels|must be a list|one item for each"):
        gpubn.from_adjacency([[0]], **options)


def test_numbers_as_names_are_matched_as_names():
    graph = nx.DiGraph([(2, 0), (0, 1)])
    net = gpubn.from_adjacency(nx.to_pandas_adjacency(graph), names=list(graph))[0]
    assert (net.names, net.arcs()) == (["2", "0", "1"], [(0, 1), (1, 2)])


@pytest.mark.parametrize("names", [["1", "0", "2"], ["=a", "b", "c"]], ids=str)
def test_gpubns_own_csv_comes_back(tmp_path, names):
    net = gpubn.from_adjacency(np.eye(3, k=1), names=names)[0]
    net.write(tmp_path / "a.csv")
    frame = pd.read_csv(tmp_path / "a.csv")
    for order in (names, names[::-1]):
        found = gpubn.from_adjacency(frame, names=order)[0]
        assert {(order[i], order[j]) for i, j in found.arcs()} == set(pairwise(names))
    assert gpubn.from_adjacency(frame, names=names).compare(frame)["shd"] == 0
