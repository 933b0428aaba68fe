"""A change here makes seeds give other networks: raise plan.STREAM, and say so in the changelog."""

import hashlib

import pytest

import gpubn
from gpubn.runs.plan import STREAM
from gpubn.support.arrays import to_host


def test_the_pins_are_for_this_stream():
    assert STREAM == 2


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({"nodes": 6}, "640d05369afdc1f0"),
        ({"nodes": 40, "max_children": 3, "states": (2, 5)}, "9c023346d57e14f2"),
        ({"nodes": 12, "kind": "polytree"}, "3e5cb3269113dfa5"),
        ({"nodes": 10, "method": "chain"}, "735647e59a4cba49"),
        ({"nodes": 37, "max_parents": 4, "max_arcs": 46}, "3472770d3b06252a"),
        ({"nodes": 12, "max_degree": 4, "arcs": 23}, "5443bbeac6b2e1a6"),
        ({"nodes": 70, "max_degree": 4}, "1e218f36e5f0cfae"),
        ({"nodes": 6, "method": "paper"}, "3d3306e00962df6d"),
        ({"nodes": 6, "kind": "polytree", "method": "paper"}, "1a74d8e6efebbd23"),
    ],
    ids=str,
)
def test_graphs_and_states(options, digest, backend):
    networks = gpubn.sample(**options, count=4, seed=2002, backend=backend).to_numpy()
    contents = networks.parent_rows.tobytes() + networks.states.tobytes()
    assert hashlib.sha256(contents).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("alpha", "row", "data"),
    [
        (0.5, [0.000724, 0.558485, 0.440791], "11222122212221211112"),
        (1, [0.021953, 0.410779, 0.567268], "22222122222221210212"),
        (3, [0.307633, 0.499916, 0.192451], "11222012111211110102"),
    ],
    ids=str,
)
def test_tables_and_data(alpha, row, data, backend):
    networks = gpubn.sample(nodes=1, states=3, alpha=alpha, seed=2002, backend=backend)
    assert networks[0].cpt(0) == pytest.approx(row, abs=2e-6)
    assert "".join(map(str, to_host(networks.simulate(20, seed=1)).ravel())) == data
