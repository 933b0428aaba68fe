"""Graphs as the arrays that gpubn.analysis takes and gives."""

import numpy as np
from hypothesis import strategies as st

from gpubn.backends import choose_backend
from gpubn.support import bits


def placed(array, backend):
    return choose_backend(backend).xp.asarray(np.ascontiguousarray(array))


def sets_of(adjacency, backend):
    return placed(bits.pack(np.asarray(adjacency, bool)), backend)


def matrix(nodes, arcs):
    """A batch of one graph."""
    found = np.zeros((1, nodes, nodes), bool)
    for tail, head in arcs:
        found[0, tail, head] = True
    return found


def random_dags(count, nodes, density, random):
    dags = np.triu(random.random((count, nodes, nodes)) < density, 1)
    return np.array([dag[np.ix_(*[random.permutation(nodes)] * 2)] for dag in dags])


generators = st.integers(0, 2**32).map(np.random.default_rng)


def assert_fit_for_users(array, parent_sets):
    assert type(array) is type(parent_sets) and array.flags.c_contiguous
    assert not isinstance(array, np.ndarray) or array.ctypes.data % 64 == 0
