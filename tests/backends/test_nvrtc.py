from bisect import bisect_left
from itertools import product

import pytest

from gpubn.backends.base import MISSING
from gpubn.backends.cuda import layouts, sources
from gpubn.backends.cuda.analysis import latents_source
from gpubn.backends.cuda.data import data_source
from gpubn.backends.cuda.tables import table_ends_source, tables_source
from gpubn.graphs.exact import Family
from gpubn.graphs.moves import Move
from gpubn.graphs.space import MAX_NODES, Space
from gpubn.graphs.statistics import RAW_STATISTICS
from gpubn.random.philox import Purpose
from gpubn.tables.prior import GRID, TablePrior
from tests.helpers import graph_plan
from tests.nvrtc import NEWEST, OLDEST, TARGETS, Target, check_syntax, compile_kernels


@TARGETS
@pytest.mark.parametrize(
    "space",
    [
        {"nodes": 4},
        {"nodes": 32, "max_degree": 4},
        {"nodes": 100, "max_degree": 4},
        {"nodes": 128, "max_degree": 8},
        {"nodes": 160, "max_parents": 3},
        {"nodes": 1000, "max_degree": 4},
        {"nodes": 300, "max_parents": 3},
        {"nodes": 4096, "max_parents": 3},
    ],
    ids=str,
)
def test_every_layout_compiles_with_every_move(space, target):
    tight = {"min_arcs": graph_plan(**space).space.capacity - 1}
    for variant in ({}, tight, {"method": "paper"}, {"method": "paper", "kind": "polytree"}):
        plan = graph_plan(**space, **({"method": "chain"} | variant))
        for layout in {layouts.layout_for(plan.space, plan.cycle, each) for each in (1, 2**20)}:
            source = sources.chain_source(plan.space, plan.cycle, layout)
            usage = compile_kernels(source, target)["advance_chains"]
            assert usage.stack_bytes <= 128, f"the graph has left the registers: {variant}"


@pytest.mark.parametrize(
    "limits", [{"max_degree": 4}, {"max_degree": 7}, {"max_parents": 2}], ids=str
)
@pytest.mark.parametrize("shared_searches", [False, True])
def test_the_largest_lists_fit_in_shared_memory(limits, shared_searches):
    def layout_at(nodes):
        plan = graph_plan(nodes=nodes, **limits, method="chain")
        return plan.space, plan.cycle, layouts.layout_for(plan.space, plan.cycle, 2**20)

    def too_large(nodes):
        layout = layout_at(nodes)[2]
        return not layout.shared_searches if shared_searches else layout.name != "lists"

    largest = 999 + bisect_left(range(1000, 4097), True, key=too_large)
    assert compile_kernels(sources.chain_source(*layout_at(largest)), OLDEST)


def test_a_block_of_threads_fits_in_shared_memory_at_every_size():
    for nodes in {layouts.thread_layout(nodes): nodes for nodes in range(1, 65)}.values():
        plan = graph_plan(nodes=nodes, method="chain")  # the largest for its size of block
        source = sources.chain_source(plan.space, plan.cycle, layouts.thread_layout(nodes))
        assert compile_kernels(source, OLDEST)


@TARGETS
@pytest.mark.parametrize("alpha", [0.5, 1, 2])
@pytest.mark.parametrize("states", [(2, 8), 255], ids=str)
def test_tables_compile(states, alpha, target):
    usage = compile_kernels(tables_source(TablePrior.of(states=states, alpha=alpha), 100), target)
    assert usage["draw_tables"].spilled_bytes == 0


def test_every_variant_of_tables_passes_both_compilers():
    laws = product((2, 4, 9, 10, 33), (0.1, 0.5, 1, 2.5), (0, 0.3))
    for text in {tables_source(TablePrior.of(states=s, alpha=a, zeros=z), 9) for s, a, z in laws}:
        check_syntax(text)


def test_control_the_quick_check_knows_what_the_oldest_card_lacks():
    probe = sources.source("common/probe.cu", NODES=1)
    adding = probe + "KERNEL void add(double* sum) { atomicAdd(sum, 1.0); }"
    assert compile_kernels(adding, OLDEST)
    with pytest.raises(AssertionError, match="atomicAdd"):
        compile_kernels(adding, Target(12, 53))
    with pytest.raises(AssertionError, match=r"(?s)NVRTC 12.*__reduce_or_sync"):
        check_syntax(probe + "KERNEL void join(u32* out) { *out = __reduce_or_sync(~0u, 1); }")


@TARGETS
@pytest.mark.parametrize("nodes", [1, 32, 256, 4096])
def test_the_rest_compile(nodes, target):
    files = [
        "common/probe.cu",
        "tables/states.cu",
        "common/gather.cu",
        "analysis/tally.cu",
    ]
    texts = [sources.source(file, NODES=nodes, SERIALS_LISTED=True) for file in files]
    texts += [data_source(nodes, on_grid) for on_grid in (False, True)]
    texts += [tables_source(TablePrior.of(), nodes, serials_listed=True)]
    makers = ["analysis_source", "relabel_source", "arc_lists_source"]
    texts += [getattr(sources, maker)(nodes) for maker in makers]
    texts += [table_ends_source(nodes), latents_source(nodes)]
    if nodes > 1:
        limits = [
            {},
            {"max_parents": 3},
            {"max_parents": 1},
            {"max_parents": 1, "kind": "dag"},
            {"kind": "polytree"},
        ]
        if nodes <= 256:
            limits += [{"arcs": 4 * nodes}, {"max_children": 3, "max_arcs": 5 * nodes // 2}]
        texts += [sources.exact_source(Space.of(nodes, **limit)) for limit in limits]
    for text in texts:
        assert len(compile_kernels(text, target)) == text.count("KERNEL void")


@pytest.mark.parametrize(("nodes", "target"), [(32, OLDEST), (65, NEWEST)])
def test_chains_under_a_width_compile_with_every_move(nodes, target):
    plan = graph_plan(nodes=nodes, max_degree=3, min_arcs=nodes * 5 // 4, max_width=3)
    assert {Move.EXCHANGE, Move.SWAP} <= set(plan.cycle)
    source = sources.chain_source(plan.space, plan.cycle, layouts.REGISTERS)
    assert compile_kernels(source, target)["advance_chains"].stack_bytes <= 128


@TARGETS
@pytest.mark.parametrize(
    "space",
    [
        Space.of(32, max_degree=4),
        Space.of(110, max_degree=7, kind="dag"),
        Space.of(300, max_parents=12, max_children=2),
    ],
    ids=str,
)
def test_walks_compile(space, target):
    usage = compile_kernels(sources.walks_source(space, serials_listed=True), target)
    assert usage["draw_by_walks"].stack_bytes == 0


def test_further_attempts_compile():
    plan = graph_plan(nodes=20, max_parents=2, method="chain")
    assert compile_kernels(sources.chain_source(plan.space, plan.cycle, layouts.ROWS, True), NEWEST)
    assert compile_kernels(sources.relabel_source(20, serials_listed=True), NEWEST)
    assert compile_kernels(sources.exact_source(plan.space, serials_listed=True), NEWEST)


def test_every_kernel_is_given_pythons_numbers():
    members = [member for enum in (Move, Purpose, Family) for member in enum]
    claims = [f"{member.name} == {member.value}" for member in members]
    claims += [f"statistic::{name} == {place}" for place, name in enumerate(RAW_STATISTICS)]
    claims += [f"GRID == {GRID}", f"MISSING == {MISSING}", f"1 << NODE_BITS == {MAX_NODES}"]
    probe = sources.source("common/probe.cu", NODES=1)
    assert compile_kernels(probe + "".join(f"static_assert({claim});" for claim in claims), OLDEST)
    with pytest.raises(AssertionError, match="static assertion failed"):
        compile_kernels(probe + "static_assert(SLIDE == SWAP);", OLDEST)
