import pytest

from gpubn.backends.cuda import sources
from gpubn.plan import Plan
from gpubn.space import Space

pytest.importorskip("cuda.bindings")
from tests.nvrtc import compile_kernels

ARCHITECTURES = pytest.mark.parametrize("arch", [75, 90])


@ARCHITECTURES
@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 4},
        {"nodes": 8, "max_degree": 4},
        {"nodes": 32, "max_degree": 4},
        {"nodes": 100, "max_parents": 3},
        {"nodes": 1000, "max_degree": 4},
        {"nodes": 2616, "max_degree": 8},
        {"nodes": 4096, "max_parents": 3},
    ],
    ids=str,
)
def test_every_layout_compiles_with_every_move(space, arch):
    tight = {"min_arcs": Plan.of(**space).space.capacity - 1}
    for variant in ({}, tight, {"method": "paper"}, {"method": "paper", "kind": "polytree"}):
        source = sources.chain_source(Plan.of(**space, **({"method": "chain"} | variant)))
        usage = compile_kernels(source, arch)["advance_chains"]
        assert usage.stack_bytes <= 128, f"the graph has left the registers: {variant}"


@ARCHITECTURES
@pytest.mark.parametrize("alpha", [0.5, 1, 2])
@pytest.mark.parametrize("states", [(2, 8), 255], ids=str)
def test_tables_compile(states, alpha, arch):
    usage = compile_kernels(
        sources.tables_source(Plan.of(states=states, alpha=alpha).tables, 100), arch
    )
    assert usage["draw_tables"].spilled_bytes == 0


@ARCHITECTURES
@pytest.mark.parametrize("nodes", [1, 100, 4096])
def test_the_rest_compile(nodes, arch):
    files = ["probe.cu", "relabel.cu", "table_rows.cu", "tally.cu", "data.cu"]
    texts = [sources.source(file, NODES=nodes) for file in files]
    texts += [
        sources.analysis_source(nodes),
        sources.chain_source(Plan.of(nodes=nodes, method="chain")),
    ]
    if nodes > 1:
        limits = [
            {},
            {"max_parents": 3},
            {"max_parents": 1},
            {"max_parents": 1, "kind": "dag"},
            {"kind": "polytree"},
        ]
        texts += [sources.exact_source(Space.of(nodes, **limit)) for limit in limits]
    for text in texts:
        assert len(compile_kernels(text, arch)) == text.count("KERNEL void")
