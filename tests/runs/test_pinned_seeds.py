"""A change here makes seeds give other networks: raise keys.STREAM, and say so in the changelog."""

import hashlib

import numpy as np
import pytest

import gpubn
from gpubn.backends import orders
from gpubn.random.keys import STREAM
from gpubn.support.arrays import to_host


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
        ({"nodes": 12, "max_degree": 4, "arcs": 23, "method": "chain"}, "33bc81e1578ce6ab"),
        ({"nodes": 70, "max_degree": 4, "method": "chain"}, "e325737858f9e752"),
        ({"nodes": 70, "max_degree": 4}, "c1789b3e3930849f"),
        ({"nodes": 12, "max_degree": 4, "arcs": 23}, "81cc027aa52d0b69"),
        ({"nodes": 300, "max_parents": 4, "max_children": 2, "kind": "dag"}, "eb363f5a5b4062c6"),
        ({"nodes": 200, "max_parents": 2, "max_width": 45}, "62694407e4f9c60f"),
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


def test_a_start_that_takes_a_search():
    networks = gpubn.sample(nodes=9, max_degree=4, arcs=18, max_width=4, steps=50, seed=2002)
    assert digest_of(networks.batch.parent_sets) == "96427eba4c7ac6ff"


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


def digest_of(array):
    return hashlib.sha256(to_host(array).tobytes()).hexdigest()[:16]


def drawn(backend, **options):
    """With so few states and alpha 1, tables agree bit for bit on every machine."""
    run = {"nodes": 9, "max_parents": 3, "states": (2, 4), "count": 4, "seed": 2002}
    return gpubn.sample(**run | options, backend=backend)


def draws_on_a_wide_network(backend):
    nets = drawn(backend, nodes=40, count=12, states=(2, 3), max_parents=2)
    return nets.simulate(20, seed=1, given={5: 1})


BY_ROW = np.where(np.eye(9), 1, gpubn.MISSING)
CALLS = {
    "zeros": lambda backend: drawn(backend, zeros=0.3).probabilities,
    "min_strength": lambda backend: drawn(backend, min_strength=0.35).probabilities,
    "redraw": lambda backend: drawn(backend).redraw(seed=1).probabilities,
    "redraw nodes": lambda backend: drawn(backend).redraw(nodes=[2, 5], seed=1).probabilities,
    "copies": lambda backend: drawn("numpy")[1].redraw(3, seed=1, backend=backend).probabilities,
    "brought": lambda backend: (
        gpubn.from_adjacency(drawn(backend).adjacency(), seed=1).probabilities
    ),
    "do": lambda backend: drawn(backend).simulate(50, seed=1, do={3: 1}),
    "do by row": lambda backend: drawn(backend).simulate(9, seed=1, do=BY_ROW),
    "posterior": lambda backend: drawn(backend).simulate(50, seed=1, given={2: 1}, do={7: 0}),
    "wide posterior": draws_on_a_wide_network,
}
DIGESTS = {
    "zeros": "67f134dc05f9baa9",
    "min_strength": "e6ffa4562df30573",
    "redraw": "ca3b3ceaad05f707",
    "redraw nodes": "4f0253d726ad8bfc",
    "copies": "3d1b56f2738e8b21",
    "brought": "18f90748202ba8e5",
    "do": "b6424125ee2f2e19",
    "do by row": "9cb47b858d0225b4",
    "posterior": "d84dbc4a0c3ea013",
    "wide posterior": "0ec44903195757e4",
}


@pytest.mark.parametrize("call", CALLS)
def test_every_other_use_of_a_seed(call, backend):
    assert digest_of(CALLS[call](backend)) == DIGESTS[call]


@pytest.mark.parametrize("factor", [0.5, 2])
def test_control_the_pins_hold_the_choice_of_order(monkeypatch, factor):
    monkeypatch.setattr(orders, "CHEAP_ENTRIES", factor * orders.CHEAP_ENTRIES)
    assert digest_of(draws_on_a_wide_network("numpy")) != DIGESTS["wide posterior"]
