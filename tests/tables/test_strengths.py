from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gpubn
from gpubn.analysis.strengths import arc_strengths
from gpubn.backends.cuda import tables as launches
from gpubn.backends.cuda.tables import strengths_source, tables_source
from gpubn.model import strong_tables
from gpubn.model.origins import origin_from
from gpubn.support.arrays import to_host
from gpubn.tables import tries
from gpubn.tables.prior import TablePrior
from tests.brute_force import P_PASS
from tests.helpers import assert_same, joined
from tests.nvrtc import TARGETS, compile_kernels
from tests.strategies import seeds

RUN = {"nodes": 6, "max_parents": 3, "states": "2-3", "count": 30, "seed": 1}
COLLIDER = [[0, 0, 1], [0, 0, 1], [0, 0, 0]]


def strengths(nets):
    return to_host(arc_strengths(nets.batch.arrays()))


def of_arcs(nets):
    return strengths(nets)[to_host(nets.adjacency())].astype(float)


def by_definition(net):
    found = np.zeros((net.nodes, net.nodes))
    for child in range(net.nodes):
        for axis, parent in enumerate(net.parents(child)):
            by_state = np.moveaxis(net.cpt(child).astype(float), axis, 0)
            gaps = [abs(one - two).sum(axis=-1) / 2 for one, two in combinations(by_state, 2)]
            found[parent, child] = np.max(gaps, axis=0).mean() if gaps else 0
    return found


@given(st.lists(st.integers(1, 4), min_size=6, max_size=6), seeds)
def test_strengths_follow_the_definition_on_any_tables(states, seed):
    random = np.random.default_rng(seed)
    order = random.permutation(6)
    graph = np.triu(random.random((6, 6)) < 0.6, 1)[order][:, order]
    shapes = [np.array(states)[graph[:, node]] for node in range(6)]
    tables = [random.dirichlet([0.1] * k, shape) for k, shape in zip(states, shapes, strict=True)]
    nets = gpubn.from_adjacency(graph, tables=tables)
    assert np.allclose(strengths(nets)[0], by_definition(nets[0]), rtol=0, atol=1e-7)


def test_the_backends_measure_alike(cuda):
    graph = np.zeros((40, 40))
    graph[[0, 5, 31, 32, 33, 39], 7] = graph[7, 8] = graph[0, 5] = graph[[1, 2], 38] = graph[
        [2, 3], 4
    ] = 1
    states = [3, 1, 40, *[2, 3, 4] * 12, 1]
    drawn = gpubn.from_adjacency([graph] * 10, node_states=states, zeros=0.3, seed=1)
    random = np.random.default_rng(1)
    tables = [random.dirichlet([0.2] * states[n], drawn[0].cpt(n).shape[:-1]) for n in range(40)]
    for nets in (drawn, gpubn.from_adjacency(graph, tables=tables)):
        found = strengths(nets)
        assert found.dtype == np.float32
        assert np.allclose(found[-1], by_definition(nets[-1]), rtol=0, atol=1e-7)
        assert np.array_equal(strengths(nets.to("cuda")), found)
        assert strengths(nets.to("cuda")[:0]).shape == strengths(nets[:0]).shape == (0, 40, 40)


@pytest.mark.parametrize("states", [[40, 41, 30], [2] * 12, [3, 1, 90, 2]], ids=str)
def test_huge_tables_are_shared_among_warps(cuda, monkeypatch, states):
    monkeypatch.setattr(launches, "_HUGE_WORK", 1000)
    monkeypatch.setattr(launches, "_SHARES", 8)
    graph = np.zeros((len(states),) * 2)
    graph[:-1, -1] = 1
    nets = gpubn.from_adjacency([graph] * 3, node_states=states, seed=1)
    assert np.array_equal(strengths(nets.to("cuda")), strengths(nets))
    assert "share_huge" in getattr(cuda, "launches", ["share_huge"])
    if 1 not in states:
        strong = [nets.to(name).redraw(min_strength=0.05, seed=1) for name in ("cuda", "numpy")]
        assert np.allclose(*map(strengths, strong), atol=1e-5)


def test_sums_over_a_large_table_do_not_overflow(backend):
    graph = np.zeros((11, 11))
    graph[:10, 10] = 1
    parity = np.eye(2)[np.indices([2] * 10).sum(axis=0) % 2]
    nets = gpubn.from_adjacency(graph, tables=[[0.5, 0.5]] * 10 + [parity], backend=backend)
    assert np.array_equal(strengths(nets)[0], graph)


@given(
    st.floats(0.01, 0.3),
    st.sampled_from([{}, {"alpha": 0.2}, {"min_probability": 0.05}, {"zeros": 0.5}, {"zeros": 1}]),
    seeds,
)
def test_every_arc_reaches_the_floor_and_graphs_stay(floor, law, seed):
    options = RUN | {"count": 3, "seed": seed, "backend": "numpy"}
    nets, plain = gpubn.sample(**options, **law, min_strength=floor), gpubn.sample(**options)
    assert of_arcs(nets).min() >= floor
    assert np.array_equal(nets.adjacency(), plain.adjacency())
    assert np.array_equal(nets.states, plain.states)


def test_a_strength_equal_to_the_floor_is_enough():
    options = {"zeros": 1, "seed": 1}
    assert of_arcs(gpubn.from_adjacency([COLLIDER] * 50, min_strength=0.5, **options)).min() == 0.5
    assert of_arcs(gpubn.from_adjacency([COLLIDER] * 50, min_strength=1, **options)).min() == 1


def test_strong_tables_have_the_conditioned_law_and_are_independent():
    twins = np.zeros((20_000, 3, 3))
    twins[:, 0, 1:] = 1
    nets = gpubn.from_adjacency(twins, min_strength=0.6, seed=1)
    found = strengths(nets)[:, 0, 1:]
    # The distance between two uniform numbers has a triangular law, and so has any tail of it.
    assert stats.kstest(found.ravel(), stats.triang(0, 0.6, 0.4).cdf).pvalue > P_PASS
    assert stats.kstest(found.ravel(), stats.triang(0, 0.6, 0.42).cdf).pvalue < P_PASS
    assert stats.pearsonr(*found.T).pvalue > P_PASS
    assert stats.kstest(nets.probabilities[::10], "uniform").pvalue > P_PASS  # the root's


def test_the_law_is_that_of_keeping_whole_networks_that_happen_to_be_strong():
    def drawn(count, **law):
        return gpubn.from_adjacency(np.tile(COLLIDER, (count, 1, 1)), zeros=0.2, seed=1, **law)

    plain, strong = strengths(drawn(40_000))[:, :2, 2], strengths(drawn(10_000, min_strength=0.45))
    for floor, fits in ((0.45, True), (0.47, False)):
        kept = plain[plain.min(axis=1) >= floor]
        assert (stats.ks_2samp(kept[:, 0], strong[:, 0, 2]).pvalue > P_PASS) == fits


@pytest.mark.parametrize("law", [{"min_strength": 0.4}, {"min_strength": 0.5, "zeros": 0.3}])
def test_neither_batches_nor_backends_change_a_network(law, cuda, monkeypatch):
    whole = gpubn.sample(**RUN, **law, backend="numpy")
    assert_same(gpubn.sample(**RUN, **law, backend="cuda"), whole)
    assert_same(gpubn.sample(**RUN | {"first": 7, "count": 1}, **law, backend="numpy"), whole[7:8])
    monkeypatch.setattr(strong_tables, "_BYTES_PER_ENTRY", 2**20)
    assert_same(joined(gpubn.stream(**RUN, **law, batch_size=11, backend="numpy")), whole)


def test_redrawing_some_nodes_strengthens_only_their_arcs(backend):
    nets = gpubn.sample(**RUN, backend=backend)
    before, after = strengths(nets), strengths(nets.redraw(nodes=[1, 4], min_strength=0.4, seed=2))
    arcs = to_host(nets.adjacency())[:, :, [1, 4]]
    assert after[:, :, [1, 4]][arcs].min() >= 0.4 > before[:, :, [1, 4]][arcs].min()
    assert np.array_equal(after[:, :, [0, 2, 3, 5]], before[:, :, [0, 2, 3, 5]])
    assert of_arcs(nets.redraw(min_strength=0.4, seed=2)).min() >= 0.4
    assert of_arcs(nets[0].redraw(count=9, min_strength=0.4, backend=backend, seed=2)).min() >= 0.4


@pytest.mark.parametrize("graphs", ["--nodes 5", "--structure net.bif"])
def test_a_store_records_the_law_and_resumes(graphs, cli, tmp_path):
    cli("sample --nodes 5 --seed 1 -o net.bif --backend numpy")
    law = "--min-strength 0.3 --zeros 0.25 --backend numpy"
    summary = cli(f"sample {graphs} --count 20 --seed 1 {law} -o run").stdout
    assert "min strength 0.3, zeros 0.25" in summary
    before = gpubn.load("run")[:]
    assert of_arcs(before).min() >= 0.3 and before.probabilities.min() == 0
    for again in ("--backend numpy", law):
        next((tmp_path / "run" / "parts").iterdir()).unlink()
        cli(f"sample -o run --resume {again}")
        assert_same(gpubn.load("run")[:], before)
    assert "0.3, not 0.2" in cli("sample -o run --resume --min-strength 0.2", code=2).stderr


def test_options_that_are_not_in_use_change_nothing():
    plain = gpubn.sample(**RUN, backend="numpy")
    assert_same(gpubn.sample(**RUN, min_strength=0, zeros=0, backend="numpy"), plain)
    origin, older = plain.origin, plain.origin.settings()
    assert older.pop("min_strength") is older.pop("zeros") is None
    assert origin_from(origin.to_record(), older, origin.stream).key == origin.key


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_strength": 1}, "never.*without `zeros`"),
        ({"min_strength": 1.5}, "from 0 to 1"),
        ({"min_strength": 0.5, "min_probability": 0.3}, "never.*`min_probability` 0.3"),
        ({"min_strength": 0.2, "alpha": 1000, "nodes": 2}, "network 0.*lower `alpha`"),
        ({"min_strength": 0.5, "nodes": 20}, r"network 0 has \d\d parents.*fewer parents"),
        (
            {"min_strength": 0.37, "nodes": 100, "kind": "polytree", "count": 1e9},
            "run of 1,000,000,000.*fewer parents",
        ),
    ],
    ids=str,
)
def test_a_floor_out_of_reach_is_refused_before_the_run(options, cause):
    with pytest.raises(ValueError, match=f"`min_strength`.*{cause}"):
        gpubn.stream(**options, seed=1, backend="numpy")


@pytest.mark.parametrize(
    "options",
    [
        {"min_strength": 0.3, "nodes": 20, "count": 1e9},
        {"min_strength": 0.4, "nodes": 37, "max_parents": 4, "count": 1e9},
        {"min_strength": 0.4, "nodes": 40, "kind": "dag", "max_arcs": 3, "count": 1e9},
        {"min_strength": 0.4, "nodes": 12, "kind": "polytree", "count": 200},
        {"min_strength": 0.9, "nodes": 20, "cpts": False},
    ],
    ids=str,
)
def test_a_floor_within_reach_is_not_refused(options):
    assert gpubn.stream(**options, seed=1, backend="numpy")


@pytest.mark.parametrize(("states", "cause"), [([2, 1, 2], "a parent with"), ([2, 2, 1], "only")])
def test_an_arc_with_a_one_state_end_is_named(states, cause, backend):
    options = {"node_states": states, "names": list("abc"), "seed": 1, "backend": backend}
    with pytest.raises(ValueError, match=f"never be met: node 'c' of network 0 has {cause}"):
        gpubn.from_adjacency(COLLIDER, min_strength=0.1, **options)
    apart = gpubn.from_adjacency(np.zeros((3, 3)), min_strength=0.1, **options)
    assert not strengths(apart).any()


def test_whether_a_network_is_refused_does_not_depend_on_its_batch(backend, monkeypatch):
    monkeypatch.setattr(tries, "ROUNDS", 3)
    nets = gpubn.from_adjacency([COLLIDER] * 12, seed=1, backend=backend)

    def passes(places):
        try:
            return bool(nets[np.array(places)].redraw(min_strength=0.45, seed=1))
        except tries.FloorTooHighError:
            return False

    good = [place for place in range(12) if passes([place])]
    assert 0 < len(good) < 12 and passes(good)
    assert not any(passes([*good, place]) for place in range(12) if place not in good)


@TARGETS
def test_the_kernels_compile(target):
    texts = [strengths_source(10, every_arc=True), strengths_source(4096, every_arc=False)]
    texts += [tables_source(TablePrior.of(states, zeros=0.5), 1, True) for states in (3, 255)]
    for text in texts:
        assert {usage.spilled_bytes for usage in compile_kernels(text, target).values()} == {0}
