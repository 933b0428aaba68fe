"""Kernel sources, specialised for a plan."""

import re
from functools import cache, lru_cache
from pathlib import Path

from gpubn.backends.cuda import layouts
from gpubn.backends.cuda.definitions import shared_definitions
from gpubn.backends.cuda.layouts import Layout
from gpubn.graphs import exact
from gpubn.graphs.limits import caps
from gpubn.graphs.moves import Move, stretch_of
from gpubn.graphs.space import Space
from gpubn.graphs.walk_windows import windows_for
from gpubn.graphs.walks import NodeLimits
from gpubn.graphs.weight_search import tuned
from gpubn.random.constants import COINS_FROM_ONE_IN, FEW_MEMBERS

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries kernels/ inside the package; a checkout has it alongside.
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"

OPTIONS = ("--std=c++17", "--fmad=false")


@lru_cache(maxsize=64)
def chain_source(
    space: Space, cycle: tuple[Move, ...], layout: Layout, serials_listed: bool = False
) -> str:
    stretch = stretch_of(cycle)
    listed = ", ".join("Cap<{}, {}, {}>".format(*cap.weights, cap.most) for cap in caps(space))
    return f"#define CAPS {listed}\n" + source(
        "chain/chain.cu",
        NODES=space.nodes,
        CONNECTED=space.connected,
        MAX_DEGREE=space.max_degree,
        MAX_PARENTS=space.max_parents,
        MAX_CHILDREN=space.max_children,
        MIN_ARCS=space.enforced_min_arcs,
        MAX_ARCS=space.enforced_max_arcs,
        GLOBAL_LIMIT=space.has_global_limit,
        MAX_WIDTH=space.max_width or 0,
        SERIALS_LISTED=serials_listed,
        CYCLE=sum(move << 4 * at for at, move in enumerate(cycle[::stretch])),
        CYCLE_LENGTH=len(cycle) // stretch,
        STRETCH=stretch,
        FEW_MEMBERS=FEW_MEMBERS,
        COINS_FROM_ONE_IN=COINS_FROM_ONE_IN,
        **layout.macros,
    )


def relabel_source(nodes: int, serials_listed: bool = False) -> str:
    return source(
        "chain/relabel.cu",
        NODES=nodes,
        SERIALS_LISTED=serials_listed,
        MOST_GRAPHS=layouts.relabelled_at_once(nodes),
    )


def exact_source(space: Space, serials_listed: bool = False) -> str:
    recipe = exact.recipe_for(space)
    if recipe.weighted:
        tables = tuned(space).tables
        widest, counts = tables.widest_layer, tables.at_most.shape[1]
    else:
        widest, counts = exact.widest_layer(space.nodes, recipe.max_parents), 1
    return source(
        "exact/exact.cu",
        NODES=space.nodes,
        CONNECTED=space.connected,
        SERIALS_LISTED=serials_listed,
        FAMILY=recipe.family,
        MAX_PARENTS=recipe.max_parents,
        TURNED_ROUND=recipe.turned_round,
        WEIGHTED=recipe.weighted,
        WIDEST=widest,
        COUNTS=counts,
        MIN_ARCS=space.enforced_min_arcs,
        MAX_ARCS=space.max_arcs if recipe.weighted else 0,
        **layouts.exact_layout(space.nodes).macros,
    )


@lru_cache(maxsize=64)
def walks_source(space: Space, serials_listed: bool = False) -> str:
    limits = NodeLimits.of(space)
    return source(
        "exact/walks.cu",
        NODES=space.nodes,
        CONNECTED=space.connected,
        SERIALS_LISTED=serials_listed,
        MAX_DEGREE=limits.degree,
        MAX_PARENTS=limits.parents,
        MAX_CHILDREN=limits.children,
        TURNED_ROUND=exact.recipe_for(space).turned_round,
        FACTOR_ROWS=int(windows_for(limits, space.nodes).rows.sum()),
        MOST_ENDS=limits.most_ends(space.nodes),
        MIN_ARCS=space.min_arcs,
        MAX_ARCS=space.max_arcs,
        **layouts.walk_layout(limits, space.nodes).macros,
    )


def arc_lists_source(nodes: int) -> str:
    return source("common/arc_lists.cu", NODES=nodes, **layouts.WARPS.macros)


def analysis_source(nodes: int) -> str:
    return source("analysis/analysis.cu", NODES=nodes, **layouts.analysis_teams(nodes).macros)


@cache
def source(file: str, **macros: int) -> str:
    """Build one self-contained text. CuPy's cache would miss a change in an included header."""

    def read(name: str) -> str:
        return (KERNELS / name).read_text(encoding="utf-8")

    defines = "".join(f"#define {name} ({int(value)})\n" for name, value in macros.items())
    text = re.sub(r'#include "(.+)"', lambda match: read(match[1]), read(file))
    return shared_definitions() + defines + text
