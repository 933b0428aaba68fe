"""Data from a batch of networks; `Networks` documents these."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import choose_backend, first_true
from gpubn.backends.base import FREE, Backend, Tabled
from gpubn.model.names import Node, node_number
from gpubn.support.arrays import Array, Ids, aligned_copy, numbers, slices, to_device, to_host
from gpubn.support.values import Number, format_bytes, seed_or_fresh, whole_number

if TYPE_CHECKING:
    from gpubn.model.networks import Networks

Interventions: TypeAlias = Mapping[Any, Number]

MAX_ROWS = 2**34
_CELLS_AT_ONCE = 2**24


def _tabled(backend: Backend, networks: "Networks") -> Tabled:
    if networks.probabilities is None:
        raise ValueError(
            "these networks have no tables: they were drawn with cpts=False (--no-cpts)"
        )
    rows, states = networks.parent_rows, networks.states
    ends = backend.table_ends(rows, states) if len(networks) else states
    ids = numbers(networks.ids, networks.xp)
    return Tabled(ids, rows, states, networks.probabilities, networks.offsets, ends)


def fixed_states(networks: "Networks", do: Interventions | None) -> Array:
    """Each node's forced state, or FREE."""
    fixed = np.full(networks.nodes, FREE, np.uint8)
    name: Node
    for name, wanted in (do or {}).items():
        node = node_number(name, networks.nodes)
        state = whole_number("do", str(wanted).strip().removeprefix("state"), 0, FREE - 1)
        if fixed[node] not in (FREE, state):
            raise ValueError(f"`do` gives node {node} two different states")
        if lacking := first_true(
            choose_backend(networks.backend), networks.states[:, node] <= state
        ):
            raise ValueError(
                f"`do`: node {node} of network {networks.ids[lacking[0]]} has no state {state}"
            )
        fixed[node] = state
    return networks.xp.asarray(fixed)


def simulate(
    networks: "Networks",
    rows: Number,
    seed: Number | None,
    do: Interventions | None,
    first_row: Number,
) -> Array:
    first = whole_number("first_row", first_row, 0, MAX_ROWS)
    wanted = whole_number("rows", rows, 0, min(MAX_ROWS - first, 2**31))
    backend, key = choose_backend(networks.backend), seed_or_fresh(seed)
    tabled, fixed = _tabled(backend, networks), fixed_states(networks, do)
    cells, free = len(networks) * wanted * networks.nodes, backend.free_bytes()
    if cells > free:
        raise ValueError(
            f"the data needs {format_bytes(cells)} and {format_bytes(free)} is free: "
            "take fewer networks or `rows` at a time"
        )
    if not cells:
        return networks.xp.zeros((len(networks), wanted, networks.nodes), np.uint8)
    data = backend.analysis.simulate(tabled, key, range(first - first % 16, first + wanted), fixed)
    return aligned_copy(networks.xp, data[:, first % 16 :]) if first % 16 else data


def simulate_in_pieces(
    networks: "Networks", rows: int, seed: int, do: Interventions | None
) -> Iterator[tuple[Ids, NDArray[np.uint8]]]:
    """The same data, in order and on the host, in bounded pieces with their networks' ids."""
    for part in slices(len(networks), rows * networks.nodes, _CELLS_AT_ONCE):
        some = networks[part]
        stride = _CELLS_AT_ONCE // networks.nodes
        for first_row in range(0, rows, stride):
            yield (
                some.ids,
                to_host(simulate(some, min(stride, rows - first_row), seed, do, first_row)),
            )


def log_prob(networks: "Networks", data: Any) -> Array:
    xp, count, nodes = networks.xp, len(networks), networks.nodes
    data = to_device(xp, data)
    if (
        data.ndim not in (2, 3)
        or data.shape[-1] != nodes
        or data.shape[:-2] not in ((), (1,), (count,))
    ):
        raise ValueError(
            f"data must have shape ({count}, rows, {nodes}) or (rows, {nodes}), not {data.shape}"
        )
    if data.dtype.kind not in "biuf":
        raise ValueError(f"the data must hold state numbers, not {data.dtype}")
    backend = choose_backend(networks.backend)
    tabled, data = _tabled(backend, networks), data[None] if data.ndim == 2 else data
    if not count or not data.size:
        return xp.zeros((count, data.shape[1]), np.float64)

    with np.errstate(invalid="ignore"):
        cells = xp.ascontiguousarray(data.astype(np.uint8, copy=False))
    limits = networks.states.min(axis=0, keepdims=True) if len(data) == 1 else networks.states
    if wrong := first_true(backend, (cells != data) | (cells >= limits[:, None])):
        whose = "every network" if len(data) < count else f"network {networks.ids[wrong[0]]}"
        raise ValueError(
            f"row {wrong[1]} gives node {wrong[2]} the value {to_host(data[wrong])}, "
            f"which is not one of its states in {whose}"
        )
    return backend.analysis.log_prob(tabled, cells)
