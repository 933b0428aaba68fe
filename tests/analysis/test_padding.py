import numpy as np
import pytest

import gpubn
from gpubn.analysis import padding
from gpubn.analysis.padding import padded_tables
from gpubn.support.arrays import to_host


def padded(nets, backend, *sizes):
    return [to_host(each) for each in padded_tables(nets.batch.to(backend).arrays(), *sizes)]


def sample(**options):
    options = {"nodes": 6, "max_parents": 3, "states": (2, 4), "count": 5} | options
    return gpubn.sample(**options, seed=1, backend="numpy")


@pytest.mark.parametrize("sizes", [(None, None), (4, 5)], ids=str)
def test_every_table_is_in_its_corner(backend, monkeypatch, sizes):
    monkeypatch.setitem(padding._CELLS_AT_ONCE, backend, 4000)  # so that the batch is cut up
    nets = sample()
    (parents, tables), slots, radix = padded(nets, backend, *sizes), sizes[0] or 3, sizes[1] or 4
    assert parents.shape == (5, 6, slots) and tables.shape == (5, 6, *[radix] * (slots + 1))
    assert (parents.dtype, tables.dtype) == (np.int64, np.float32)
    for place, node in np.ndindex(5, 6):
        own, table = np.flatnonzero(nets.adjacency()[place, :, node]), nets[place].cpt(node)
        assert parents[place, node].tolist() == [*own, *[-1] * (slots - len(own))]
        expected = np.zeros(tables.shape[2:], np.float32)
        *axes, last = map(slice, table.shape)
        expected[*axes, *[0] * (slots - len(own)), last] = table
        assert np.array_equal(tables[place, node], expected)


def test_no_arcs_and_no_networks(backend):
    nets = gpubn.from_adjacency(np.zeros((6, 6)), seed=1, backend="numpy")
    parents, tables = padded(nets, backend)
    assert parents.shape == (1, 6, 0) and np.array_equal(tables.ravel(), nets.probabilities)
    assert [each.shape for each in padded(nets[:0], backend, 1, 2)] == [(0, 6, 1), (0, 6, 2, 2)]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((2, None), "`max_parents` is 2, but a node has 3 parents"),
        ((None, 3), "`max_states` is 3, but a node has 4 states"),
        ((12, 255), "the padded tables need"),
        ((10**9, None), "22 parents at most"),
    ],
)
def test_sizes_that_cannot_serve_are_refused(backend, sizes, message):
    with pytest.raises(ValueError, match=message):
        padded(sample(), backend, *sizes)
