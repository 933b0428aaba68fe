"""The constants that divide up the NumPy backend's work change no network."""

import re
import sys

import pytest

import gpubn
from gpubn.backends.numpy.chain import subsets
from tests.helpers import assert_same

RUN = {"count": 20, "seed": 1, "backend": "numpy"}
DENSE_CHAIN = {"nodes": 14, "max_parents": 6, "method": "chain"}


@pytest.mark.parametrize(
    "options",
    [
        {"nodes": 12, "max_children": 3, "states": (2, 4), "min_strength": 0.1},
        {"nodes": 12, "arcs": 20, "method": "exact"},
        {"nodes": 12, "max_degree": 4, "method": "exact"},
        {"nodes": 9, "max_width": 2},
        {"nodes": 5, "method": "paper"},
        DENSE_CHAIN,
    ],
    ids=str,
)
def test_less_at_once_gives_the_same_networks(monkeypatch, options):
    expected = gpubn.sample(**options, **RUN)
    engine = re.compile(r"gpubn\.(random|backends\.numpy\.(chain|common|exact|tables))")
    tuning = [
        (module, name)
        for module in list(sys.modules.values())
        if engine.match(getattr(module, "__name__", ""))
        for name in vars(module)
        if name.endswith("_AT_ONCE")
    ]
    assert len(tuning) > 10
    for module, name in tuning:
        monkeypatch.setattr(module, name, 61)
    assert_same(gpubn.sample(**options, **RUN), expected)


def test_control_a_constant_of_the_stream_gives_others(monkeypatch):
    expected = gpubn.sample(**DENSE_CHAIN, **RUN).adjacency()
    monkeypatch.setattr(subsets, "COINS_FROM_ONE_IN", 1)
    assert (gpubn.sample(**DENSE_CHAIN, **RUN).adjacency() != expected).any()
