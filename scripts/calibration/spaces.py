"""The spaces that are measured: some from every regime of `gpubn.graphs.regimes`."""

from typing import Any

SPACES: list[dict[str, Any]] = [
    {"nodes": 10},
    {"nodes": 16, "max_degree": 3},
    {"nodes": 16, "arcs": 116},
    {"nodes": 16, "max_degree": 8, "arcs": 64},
    {"nodes": 20, "max_parents": 2, "max_children": 2, "arcs": 36},
    {"nodes": 30, "max_degree": 4, "arcs": 60},
    {"nodes": 30, "max_parents": 2, "arcs": 57},
    {"nodes": 32},
    {"nodes": 32, "max_degree": 4},
    {"nodes": 32, "max_degree": 2},
    {"nodes": 32, "kind": "dag", "max_arcs": 16},
    {"nodes": 32, "arcs": 150},
    {"nodes": 37, "max_parents": 4, "max_arcs": 46},
    {"nodes": 37, "max_arcs": 37},
    {"nodes": 40, "max_arcs": 70},
    {"nodes": 64, "kind": "polytree"},
    {"nodes": 64, "max_parents": 1},
    {"nodes": 64, "max_degree": 16},
    {"nodes": 65, "max_degree": 3},
    {"nodes": 65, "max_degree": 4},
    {"nodes": 100, "max_degree": 4},
    {"nodes": 100, "max_parents": 3},
    {"nodes": 256, "max_degree": 8},
    {"nodes": 257, "max_degree": 4},
    {"nodes": 300, "arcs": 600},
    {"nodes": 500, "kind": "polytree", "max_degree": 3},
    {"nodes": 1000, "max_degree": 4},
    {"nodes": 1041, "max_parents": 3, "max_arcs": 1397},
]
