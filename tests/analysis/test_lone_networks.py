"""The short cuts that one network takes: what is remembered of it, and witnesses."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from gpubn.backends.base import MISSING
from gpubn.backends.numpy.analysis import solver, witnesses
from gpubn.backends.numpy.analysis.shared_graph import SharedGraph
from tests.analysis.exact_answers import (
    Asker,
    awkward_network,
    joint,
    marginals_of,
    network,
    possible_evidence,
)


@pytest.mark.parametrize("most_entries", [8, 2**14])
def test_a_witness_never_hides_an_impossible_row(monkeypatch, most_entries):
    monkeypatch.setattr(witnesses, "_MOST_ENTRIES", most_entries)
    rng, impossible = np.random.default_rng(1), 0
    for _ in range(40):
        batch = awkward_network(rng, 7, coarse=True)
        for _ in range(8):
            row = np.where(rng.random(7) < 0.5, rng.integers(batch.states[0]), MISSING)
            node, whole = int(rng.integers(7)), joint(batch, 0, row)
            found = Asker("numpy", batch, [[row]]).marginals(nodes=[node], impossible="nan").ravel()
            if whole.any():
                np.testing.assert_allclose(found, marginals_of(whole, len(found))[node], rtol=1e-6)
            else:
                impossible += 1
                assert np.isnan(found).all()
    assert 80 < impossible < 240


def test_a_far_component_is_solved_only_if_no_witness_is_found():
    """Node 2 copies node 1, which copies node 0. Node 0's likeliest state is tried first."""
    tables = [[0.75, 0.25], np.eye(2), np.eye(2), [0.5, 0.5]]
    batch = network([2] * 4, [[], [0], [1], []], tables)
    search = SharedGraph(batch.arrays(), range(1)).witnesses
    assert search.doubtful([2], {0, 1, 3}, bytes([MISSING, MISSING, 0, MISSING])) == []
    assert search.doubtful([2], {0, 1, 3}, bytes([MISSING, MISSING, 1, MISSING])) == [1]
    asker = Asker("numpy", batch, [[[MISSING, MISSING, 1, MISSING]]])
    assert asker.marginals(nodes=[3]).ravel().tolist() == [0.5, 0.5]


def test_what_is_remembered_goes_with_its_network(monkeypatch):
    rng, graphs = np.random.default_rng(2), []

    def watched_graph(*arguments):
        graphs.append(weakref.ref(graph := SharedGraph(*arguments)))
        return graph

    monkeypatch.setattr(solver, "SharedGraph", watched_graph)
    batch = awkward_network(rng, 7, coarse=True)
    asker = Asker("numpy", batch, possible_evidence(rng, batch, 1))
    first = *asker.everything(), asker.marginals(nodes=[0])
    for again, expected in zip(
        (*asker.everything(), asker.marginals(nodes=[0])), first, strict=True
    ):
        assert np.array_equal(again, expected)
    assert len(graphs) == 1 and graphs[0]() is not None  # the control: it is remembered
    held = weakref.ref(batch.tables), graphs[0]
    gc.disable()  # it must not have to wait for the collector
    try:
        del batch, asker
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()


def test_tables_that_move_to_another_graph_are_read_afresh():
    tables = [[0.25, 0.75], [0.5, 0.5], np.eye(2)]
    one, other = (network([2] * 3, [[], [], [parent]], tables) for parent in (0, 1))
    for batch, expected in ((one, 0.25), (replace(one, parent_sets=other.parent_sets), 0.5)):
        assert Asker("numpy", batch, [[[MISSING] * 3]]).marginals(nodes=[2]).flat[0] == expected


def test_many_states_add_up_alike_for_one_row_and_for_many():
    """NumPy adds eight or more numbers in pairs, if they lie side by side."""
    rng = np.random.default_rng(3)
    batch = awkward_network(rng, 3, [17, 40, 9], [[], [0], [1]])
    evidence = possible_evidence(rng, batch, 20)
    alone = [Asker("numpy", batch, [[row]]).log_evidence().item() for row in evidence[0]]
    assert Asker("numpy", batch, evidence).log_evidence()[0].tolist() == alone
