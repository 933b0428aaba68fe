"""A change here makes seeds give other networks: raise keys.STREAM, and say so in the changelog."""

import hashlib

import pytest

import gpubn
from gpubn.support.arrays import to_host
from gpubn.support.keys import STREAM


def test_the_pins_are_for_this_stream():
    assert STREAM == 2


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({"nodes": 6}, "3cfcccf1e0a1e868"),
        ({"nodes": 40, "max_children": 3, "states": (2, 5)}, "465a1f327eb70e1e"),
        ({"nodes": 12, "kind": "polytree"}, "981abe5f01533c3a"),
        ({"nodes": 10, "method": "chain"}, "e5596b274b5538d6"),
        ({"nodes": 37, "max_parents": 4, "max_arcs": 46}, "f228e1397c191019"),
        ({"nodes": 20, "arcs": 40, "method": "chain"}, "82b72c66c5712633"),
        ({"nodes": 20, "arcs": 40}, "f52b7b6bd67cf053"),
        ({"nodes": 40, "max_children": 3, "min_arcs": 60, "max_arcs": 80}, "d0916cb9f6f3de2f"),
        ({"nodes": 12, "kind": "dag", "min_arcs": 50}, "7455258836fa4074"),
        ({"nodes": 12, "max_degree": 4, "arcs": 23}, "33bc81e1578ce6ab"),
        ({"nodes": 70, "max_degree": 4}, "e325737858f9e752"),
        ({"nodes": 12, "max_width": 3}, "c4eaac8fdf12f680"),
        ({"nodes": 6, "max_width": 2}, "93736398fd428cf2"),
        ({"nodes": 6, "method": "paper"}, "d83692821a91af62"),
        ({"nodes": 6, "kind": "polytree", "method": "paper"}, "f178724e4cd8e33f"),
    ],
    ids=str,
)
def test_graphs_and_states(options, digest, backend):
    networks = gpubn.sample(**options, count=4, seed=2002, backend=backend).to_numpy()
    contents = networks.batch.parent_sets.tobytes() + networks.states.tobytes()
    assert hashlib.sha256(contents).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("alpha", "row", "data"),
    [
        (0.5, [0.026891, 0.00156, 0.971549], "22222222222222220222"),
        (1, [0.270757, 0.454981, 0.274262], "21102210202120100211"),
        (3, [0.270964, 0.594973, 0.134063], "12101021202100201021"),
    ],
    ids=str,
)
def test_tables_and_data(alpha, row, data, backend):
    networks = gpubn.sample(nodes=1, states=3, alpha=alpha, seed=2002, backend=backend)
    assert networks[0].cpt(0) == pytest.approx(row, abs=2e-6)
    assert "".join(map(str, to_host(networks.simulate(20, seed=1)).ravel())) == data
