"""From arrays and lists, which have no labels and so hold positions, to uint8 cells."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends import backend_of, first_true
from gpubn.backends.base import MISSING
from gpubn.inputs.names import Names
from gpubn.inputs.vocabulary import is_null
from gpubn.support.arrays import Array, as_array, device_of, has_masked_cells, off_gpu


def numbers_of(data: Any, names: Names, count: int, keyword: str) -> Array:
    """Return an array of numbers, on its own device, whose last axis has a cell for each node."""
    try:
        array = as_array(_unmasked(data) if has_masked_cells(data) else data)
    except ValueError as error:
        if not isinstance(data, list | tuple):
            raise
        raise ValueError(f"`{keyword}` has rows of different lengths") from error
    array = _without_nulls(array) if array.dtype == object else array
    nodes = len(names.nodes)
    if array.shape[-1:] != (nodes,) or array.shape[:-2] not in ((), (1,), (count,)):
        raise ValueError(
            f"`{keyword}` must be a dict or a frame of nodes and states, or must have shape "
            f"({count}, rows, {nodes}), (rows, {nodes}) or ({nodes},), not {array.shape}"
        )
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"as an array, `{keyword}` must hold state numbers, not {array.dtype}: "
            "names of states go in a data frame, or a dict of columns"
        )
    _check_booleans(data, names, keyword)
    return array


def _unmasked(data: Any) -> Any:
    """Put MISSING in each masked cell, in a type wide enough to hold it."""
    if not isinstance(data, np.ndarray):
        return [_unmasked(item) if has_masked_cells(item) else item for item in data]
    return np.where(np.ma.getmaskarray(data), np.uint8(MISSING), np.ma.getdata(data))


def _without_nulls(data: NDArray[np.object_]) -> NDArray[Any]:
    """Make floats of an array of objects, as None and pandas' nullable columns give, if it can."""
    cells = [np.nan if is_null(cell) else cell for cell in data.flat]
    numeric = all(isinstance(cell, Real | np.bool_) for cell in cells)
    return np.array(cells, float).reshape(data.shape) if numeric else data


def _check_booleans(data: Any, names: Names, keyword: str) -> None:
    if isinstance(data, np.ndarray) and data.dtype.kind in "iuf":  # it is slow to ask every node
        return
    own = range(len(names.states or ()))
    inverted = [node for node in own if names.state_vocabulary(node).denies_one]
    for node in sorted(_booleans_among(data, inverted))[:1] if inverted else ():
        raise ValueError(
            f"`{keyword}` holds booleans, and for node {names.shown(node)} True would be the state "
            f"{names.state_vocabulary(node).names[1]!r}: give the names in a dict or a frame, "
            "or the positions as integers"
        )


def _booleans_among(data: Any, nodes: list[int]) -> set[int]:
    """Return those of the nodes that have a boolean cell. One array of them all would hide it."""
    if not isinstance(data, list | tuple):
        array = data if isinstance(data, np.ndarray) else as_array(data)
        if array.dtype != object and not (array.dtype == bool and has_masked_cells(array)):
            return set(nodes if array.dtype == bool else ())
        data = array.tolist()  # with None in masked cells
    if data and (isinstance(data[0], list | tuple) or getattr(data[0], "ndim", 0)):
        return set().union(*(_booleans_among(item, nodes) for item in data))
    return {node for node in nodes if data and isinstance(off_gpu(data[node]), bool | np.bool_)}


def as_bytes(data: Array) -> tuple[Array, tuple[int, ...]]:
    """Return the numbers as uint8, with MISSING for -1 and NaN, and the first that this alters."""
    with device_of(data):  # a GPU lacks some of the host's types, and rounds others
        with np.errstate(invalid="ignore"):
            cells = data.astype(np.uint8, copy=False)
        if data.dtype in (np.uint8, np.bool_):
            return cells, ()
        backend, altered = backend_of(data), cells != data
        if data.dtype.kind == "f" and first_true(backend, altered):
            unknown = (data != data) | (data == -1)  # only NaN differs from itself
            cells |= unknown.view(np.uint8) * np.uint8(MISSING)
            altered = altered & ~unknown
        elif data.dtype.kind == "i":
            altered = altered & (data != -1)  # which has wrapped round to MISSING
        return cells, first_true(backend, altered)
