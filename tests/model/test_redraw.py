import numpy as np
import pytest
from scipy import stats

import gpubn
from gpubn.support.arrays import to_host
from tests.brute_force import P_PASS, fit
from tests.helpers import assert_same, joined, sprinkler


def test_one_network_gives_any_number_with_tables_of_the_right_law(backend):
    nets = sprinkler().redraw(count=5000, alpha=0.5, seed=1, backend=backend)
    assert (nets.backend, nets.ids, nets.state_names) == (
        backend,
        range(5000),
        sprinkler().state_names,
    )
    assert (to_host(nets.adjacency()) == sprinkler().adjacency()).all()
    entries = to_host(nets.probabilities).reshape(5000, -1)
    for alpha, fits in ((0.5, True), (0.6, False)):
        edges = stats.beta(alpha, 2 * alpha).ppf(np.linspace(0, 1, 21))
        assert (fit(np.histogram(entries[:, 4], edges)[0]) > P_PASS) == fits


def test_every_route_and_backend_gives_the_same(backend):
    net, options = sprinkler(), {"seed": 1, "backend": backend}
    whole = net.redraw(20, seed=1, backend="numpy")
    assert_same(net.redraw(5, first=15, **options), whole[15:])
    assert_same(gpubn.sample(structure=net, count=20, **options), whole)
    assert_same(joined(gpubn.stream(structure=net, count=20, chains=7, **options)), whole)


@pytest.mark.parametrize("nodes", [None, [3], [0, 5, 2], np.arange(6) > 3], ids=str)
@pytest.mark.parametrize("brought", [False, True])
def test_only_the_chosen_tables_change(nodes, brought, backend):
    nets = gpubn.sample(nodes=6, states=(2, 4), count=8, seed=1, backend=backend)
    nets = gpubn.from_adjacency(nets.adjacency(), states=(2, 4), seed=1) if brought else nets
    changed, chosen = (
        nets.redraw(nodes=nodes, seed=1),
        np.arange(6)[... if nodes is None else nodes],
    )
    for before, after in zip(nets, changed, strict=True):
        assert (after.id, after.arcs()) == (before.id, before.arcs())
        for node in range(6):
            assert np.array_equal(after.cpt(node), before.cpt(node)) == (node not in chosen)
            assert (after.cpt(node).sum(axis=-1) == 1).all()
    assert_same(nets[[5, 2]].redraw(nodes=nodes, seed=1), changed[[5, 2]])
    assert_same(nets.to_numpy().redraw(nodes=nodes, seed=1), changed)
    assert not np.array_equal(
        changed.redraw(nodes=nodes, seed=1)[0].probabilities, changed[0].probabilities
    )


def test_the_tables_that_are_kept_keep_their_zeros(backend):
    nets = sprinkler().redraw(3, nodes="rain", seed=1, backend=backend)
    assert np.array_equal(nets[2].cpt("wet"), sprinkler().cpt("wet"))
    assert np.isfinite(to_host(nets.log_prob(nets.simulate(5000, seed=1)))).all()
    assert len({float(net.cpt("rain")[0]) for net in nets}) == 3


def test_graphs_alone_get_tables_and_other_networks_get_others():
    graphs = gpubn.sample(nodes=3, kind="dag", arcs=0, count=2, cpts=False)
    assert graphs.redraw()[1].cpt(0).sum() == 1
    assert graphs[0].redraw(seed=1)[0].cpt(0)[0] != graphs[1].redraw(seed=1)[0].cpt(0)[0]
    assert len(graphs[:0].redraw()) == 0
    with pytest.raises(ValueError, match="no tables"):
        graphs.redraw(nodes=[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": 5}, "cannot go with `nodes`"),
        ({"states": 3}, "cannot go with `states`"),
        ({"cpts": False}, "cpts=False"),
        ({"min_probability": 0.4}, "row of 3 states"),
        ({"count": 1e15}, "gpubn.stream"),
        ({"structure": np.eye(2)}, "must be one network"),
    ],
    ids=str,
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        gpubn.sample(**{"structure": sprinkler()} | options)


def test_the_law_stays_unless_another_is_given():
    nets = gpubn.sample(nodes=5, max_parents=2, zeros=1, count=20, seed=1, backend="numpy")
    for again in (nets.redraw(nodes=[3]), nets[0].redraw(5, backend="numpy")):
        assert set(again.probabilities.tolist()) == {0, 1}
    assert nets.redraw(alpha=1).probabilities.min() > 0
