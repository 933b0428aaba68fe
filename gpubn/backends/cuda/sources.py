"""Kernel sources, specialised for a plan."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpubn import exact
from gpubn.plan import Plan, Tables
from gpubn.space import Space

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries kernels/ inside the package; a checkout has it alongside.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"

OPTIONS = ("--std=c++17", "--fmad=false")
ROWS_PER_THREAD = 16

# Of the 48 KiB of shared memory that a block may declare, lists and their queue get this much.
_LIST_BYTES = 46 * 1024


@dataclass(frozen=True)
class Layout:
    """How a chain is laid out on the GPU; kernels/layout_<name>.cuh has the details."""

    name: str
    team: int = 32
    block: int = 32
    spread_sets: bool = False

    @property
    def macros(self) -> dict[str, int]:
        return {"TEAM": self.team, "BLOCK": self.block, "SPREAD_SETS": self.spread_sets}


TINY = Layout("tiny", team=1, block=128)
REGISTERS = Layout("registers")
LISTS = Layout("lists", spread_sets=True)
ROWS = Layout("rows", spread_sets=True)


def layout_for(space: Space) -> Layout:
    if space.nodes <= 8:
        return TINY
    if space.nodes <= 128:
        return REGISTERS
    slots = 4 if space.max_degree <= 4 else 8
    if space.max_degree <= slots and 2 * (slots + 1) * space.nodes <= _LIST_BYTES:
        return LISTS
    return REGISTERS if space.nodes <= 192 else ROWS


def chain_source(plan: Plan) -> str:
    space = plan.space
    layout = layout_for(space)
    all_pairs = space.nodes * (space.nodes - 1) // 2
    return source(
        "chain.cu",
        NODES=space.nodes,
        CONNECTED=space.connected,
        MAX_DEGREE=space.max_degree,
        MAX_PARENTS=space.max_parents,
        MAX_CHILDREN=space.max_children,
        MIN_ARCS=space.enforced_min_arcs,
        MAX_ARCS=space.max_arcs
        if space.trees_only or space.max_arcs < space.capacity
        else all_pairs,
        CYCLE=sum(move << 4 * place for place, move in enumerate(plan.cycle)),
        CYCLE_LENGTH=len(plan.cycle),
        **layout.macros,
        **{f"LAYOUT_{layout.name.upper()}": True},
    )


def exact_source(space: Space) -> str:
    recipe = exact.recipe_for(space)
    return source(
        "exact.cu",
        NODES=space.nodes,
        CONNECTED=space.connected,
        FAMILY=recipe.family,
        MAX_PARENTS=recipe.max_parents,
        WIDEST=exact.widest_layer(space.nodes, recipe.max_parents),
    )


def tables_source(tables: Tables, nodes: int) -> str:
    return source(
        "tables.cu",
        NODES=nodes,
        MAX_STATES=tables.most_states,
        ALPHA_SIGN=(tables.alpha > 1) - (tables.alpha < 1),
        ROWS_PER_THREAD=ROWS_PER_THREAD,
    )


def analysis_layout(nodes: int) -> Layout:
    return TINY if nodes <= 128 else ROWS


def analysis_source(nodes: int) -> str:
    return source("analysis.cu", NODES=nodes, **analysis_layout(nodes).macros)


@cache
def source(file: str, **macros: int) -> str:
    """One self-contained text. CuPy's cache would miss a change in a header left to #include."""

    def read(name: str) -> str:
        return (KERNELS / name).read_text(encoding="utf-8")

    defines = "".join(f"#define {name} ({int(value)})\n" for name, value in macros.items())
    return defines + re.sub(r'#include "(.+)"', lambda match: read(match[1]), read(file))
