import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpubn
from gpubn.support.arrays import to_host


def drawn(**options):
    usual = {"nodes": 5, "states": (2, 3), "count": 4, "seed": 1, "backend": "numpy"}
    return gpubn.sample(**usual | options)


def test_parts_of_one_run_stay_what_they_were(backend):
    nets = drawn(backend=backend)
    joined = gpubn.concatenate(iter([nets[0], nets[:0], nets[1:3], nets[3]]))
    assert (joined.ids, joined.origin, joined.backend) == (nets.ids, nets.origin, backend)
    assert (to_host(joined.simulate(9, seed=1)) == to_host(nets.simulate(9, seed=1))).all()


def test_other_networks_are_numbered_afresh_and_can_be_kept(backend, tmp_path):
    one, other = drawn(backend=backend), drawn(seed=2, states=4, alpha=0.5)
    joined = gpubn.concatenate([other[3], one, one])
    assert (joined.ids, joined.seed, joined.backend) == (range(9), None, backend)
    expected = [other[3].probabilities, *[to_host(one.probabilities)] * 2]
    assert (to_host(joined.probabilities) == np.concatenate(expected)).all()
    data = to_host(joined.simulate(50, seed=1))
    assert (data[1] != data[5]).any()
    assert (to_host(gpubn.concatenate([one[0], one]).simulate(50, seed=1))[1] != data[1]).any()

    assert (joined.save(tmp_path / "store")[:].to_numpy().simulate(50, seed=1) == data).all()
    gpubn.export(joined, tmp_path / "files", format="bif")
    assert len(list((tmp_path / "files").glob("*.bif"))) == 9


def test_a_shared_law_of_tables_is_kept_for_redraw():
    joined = gpubn.concatenate([drawn(zeros=1), drawn(zeros=1, seed=2, states=4)])
    assert set(joined.redraw(seed=1).probabilities.tolist()) == {0, 1}


def test_graphs_without_tables(tmp_path):
    parts = [drawn(cpts=False), drawn(cpts=False, seed=2)]
    loaded = gpubn.concatenate(parts).save(tmp_path / "store")[:].to_numpy()
    assert (loaded.adjacency()[4:] == parts[1].adjacency()).all()
    assert len(loaded.redraw(seed=1).probabilities)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), order=st.permutations(range(5)))
def test_nodes_and_states_are_matched_by_name(seed, order):
    others, rng = drawn(seed=seed), np.random.default_rng(seed)
    first = gpubn.from_adjacency(np.zeros((5, 5)), names=[others.names[at] for at in order], seed=1)
    joined, data = gpubn.concatenate([first, others]), others.simulate(20, seed=1)
    assert (joined[1:].adjacency() == others.adjacency()[:, order][:, :, order]).all()
    assert joined[1:].log_prob(data[..., order]) == pytest.approx(others.log_prob(data))

    states = [list("xyz"[:count]) for count in others[0].states]
    named = gpubn.from_adjacency(others[0], state_names=states)
    shuffled = [rng.permutation(states[at]).tolist() for at in order]
    first = gpubn.from_adjacency(np.zeros((5, 5)), names=first.names, state_names=shuffled, seed=1)
    rows = {f"node{at}": [states[at][state] for state in data[0, :, at]] for at in range(5)}
    scores = gpubn.concatenate([first, named]).log_prob(rows)
    assert scores[1] == pytest.approx(named.log_prob(rows)[0])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: drawn(nodes=4), "part 1 has 4 nodes"),
        (lambda: drawn(cpts=False), "only one has tables"),
        (lambda: gpubn.from_adjacency(np.zeros((5, 5)), names=list("abcde")), "the node 'a'"),
        (lambda: gpubn.from_adjacency(np.zeros((5, 5)), state_names=[["x", "y"]] * 5), "'x', 'y'"),
        (lambda: np.zeros((5, 5)), "not a ndarray"),
    ],
)
def test_parts_that_do_not_fit(other, message):
    with pytest.raises(ValueError, match=message):
        gpubn.concatenate([drawn(), other()])


def test_an_empty_list_is_refused_and_empty_batches_are_not():
    with pytest.raises(ValueError, match="nothing to join"):
        gpubn.concatenate([])
    assert len(gpubn.concatenate([drawn()[:0], drawn(seed=2)[:0]])) == 0
