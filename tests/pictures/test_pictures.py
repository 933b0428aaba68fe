import sys
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpubn
from gpubn.pictures.layers import assign_layers
from gpubn.pictures.layout import lay_out
from gpubn.pictures.network import draw_network
from gpubn.support.figures import new_figure, save_figure
from tests.formats.examples import STATES, garden
from tests.strategies import seeds

pytest.importorskip("matplotlib")


def texts(network):
    return [text.get_text() for text in draw_network(network).axes[0].texts]


@pytest.fixture
def no_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)


@given(st.integers(1, 10), st.sampled_from([0, 0.1, 0.3, 1]), seeds)
def test_arcs_point_down_and_pass_beside_nodes(nodes, density, seed):
    random = np.random.default_rng(seed)
    order = random.permutation(nodes)
    adjacency = np.triu(random.random((nodes, nodes)) < density, 1)[order][:, order]
    widths = random.uniform(0.5, 2, nodes)
    layout = lay_out([np.flatnonzero(column).tolist() for column in adjacency.T], widths)
    for parent, child in np.argwhere(adjacency):
        passed = layout.x[layout.layer[parent] : layout.layer[child]]
        assert passed
        assert all(parent in row for row in passed)
    for at, row in enumerate(layout.x):
        half = {node: widths[node] / 2 * (layout.layer[node] == at) for node in row}
        for left, right in pairwise(sorted(row, key=row.get)):
            assert row[left] + half[left] < row[right] - half[right]


def test_a_polytree_has_no_long_arc():
    for network in gpubn.sample(nodes=20, kind="polytree", count=10, seed=1):
        layer = assign_layers(network.all_parents)
        assert {layer[child] - layer[parent] for parent, child in network.arcs()} == {1}


def test_a_tree_has_no_crossing():
    network = gpubn.sample(nodes=25, max_parents=1, seed=1)[0]
    layout = lay_out(network.all_parents, [1] * network.nodes)
    x = [layout.x[at][node] for node, at in enumerate(layout.layer)]
    for (a, b), (c, d) in combinations(network.arcs(), 2):
        assert layout.layer[a] != layout.layer[c] or (x[a] - x[c]) * (x[b] - x[d]) >= 0


def test_lone_nodes_fill_several_rows():
    assert np.bincount(assign_layers([()] * 48)).tolist() == [8] * 6


def test_a_small_network_is_drawn_with_its_tables():
    network = gpubn.sample(nodes=3, arcs=3, states=(2, 3), seed=1)[0]
    node = max(range(3), key=lambda node: len(network.parents(node)))
    lines = texts(network)
    title = lines.index("P(node{} | node{}, node{})".format(node, *network.parents(node)))
    second_row = lines[title + 3].replace("│", "").split()
    assert second_row == ["state0", "state1", *(f"{p:.3f}" for p in network.cpt(node)[0, 1])]


@pytest.mark.parametrize("options", [{"nodes": 20, "max_degree": 4}, {"nodes": 5, "cpts": False}])
def test_other_networks_are_drawn_as_graphs(options):
    network = gpubn.sample(**options, seed=1)[0]
    figure = draw_network(network)
    assert texts(network) == [f"node{node}" for node in range(network.nodes)]
    arrowheads = sum(len(heads.get_paths()) for heads in figure.axes[0].collections)
    assert arrowheads == len(network.arcs())


@pytest.mark.parametrize(
    ("ending", "start"), [("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_show_writes_a_picture(cli, ending, start):
    cli("sample --nodes 4 --first 7 --count 2 -o store")
    path = Path(f"a.{ending}")
    path.write_text("mine")
    assert "--overwrite" in cli("show store -o", path, code=2).stderr
    assert path.read_text() == "mine"
    assert cli("show store --index 1 --overwrite -o", path).stdout.split()[:2] == ["network", "8"]
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("nodes", "options", "named"),
    [
        (4, "-o a.gif", ".png"),
        (4, "--index 1 -o a.png", "--index"),
        (129, "-o a/a.png", "128 nodes"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(cli, nodes, options, named):
    cli(f"sample --nodes {nodes} --no-cpts --steps 1 -o store")
    result = cli(f"show store {options}", code=2)
    assert named in result.stderr
    assert len(result.output.splitlines()) == 1
    assert list(Path().iterdir()) == [Path("store")]


def test_show_says_how_to_get_matplotlib(cli, no_matplotlib):
    cli("sample --nodes 4 -o store")
    assert 'pip install -e ".[plot]"' in cli("show store -o a.png", code=2).stderr


def test_a_figure_that_fails_leaves_no_file(tmp_path):
    figure = new_figure(1, 1)
    figure.text(0, 0, r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        save_figure(figure, tmp_path / "a.svg", overwrite=False)
    assert not list(tmp_path.iterdir())


def test_a_notebook_shows_a_picture_unless_the_network_is_large():
    assert "<svg" in gpubn.sample(nodes=1)[0]._repr_svg_()
    assert gpubn.sample(nodes=65, cpts=False, steps=1)[0]._repr_svg_() is None


def test_a_notebook_without_matplotlib_shows_text(no_matplotlib):
    assert gpubn.sample(nodes=3)[0]._repr_svg_() is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_any_name_is_drawn_as_text(ending, tmp_path):
    network = garden([r"$\nonsense$", "雨\U0010fffd", "a\nb\0"], [["$", "$x^$"], *STATES[1:]])
    gpubn.show(network, tmp_path / f"a.{ending}")
    assert texts(network)[0] == r"$\nonsense$"
    assert texts(network)[1].endswith(r"\U0010fffd")
    assert texts(network)[2] == r"a\nb\x00"


def test_boxes_and_columns_fit_long_names():
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    states = [["no", "thoroughly soaked"], ["dry", "pouring down all day"], STATES[2]]
    figure = draw_network(garden(["W" * 30, "rain", "a rather long garden hose"], states))
    FigureCanvasAgg(figure).draw()
    axes = figure.axes[0]
    boxes = [patch for patch in axes.patches if patch.get_fill()]
    for box, name in zip(boxes, axes.texts[:3], strict=True):
        assert box.get_window_extent().width > name.get_window_extent().width
    assert all(text.get_window_extent().x1 < figure.bbox.x1 for text in axes.texts)
    assert len({len(line.get_text()) for line in axes.texts[4:11]}) == 1
