"""Soft evidence as users give it: for each of some nodes, a weight for each of its states.

A list or an array has the weights in the order of the states. A dict, a Series or a frame has them
by the states' names. Axes before the states' are those of data: rows, or networks and rows.
"""

import reprlib
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.inference_loops import Likelihoods
from gpubn.inputs import frames
from gpubn.inputs.vocabulary import listed, plain_value, quoted, vocabulary_of
from gpubn.support.arrays import to_device, to_host

if TYPE_CHECKING:
    from gpubn.model.batch import Batch

Weights: TypeAlias = dict[Any, Any]
"""This gives some nodes a weight for each state, as a list, an array, or a dict by state."""


class SoftEvidence(NamedTuple):
    likelihoods: Likelihoods
    has_rows: bool
    """If some weights came with an axis of rows, the answer has that axis too."""


def soft_evidence_from(batch: "Batch", likelihoods: Weights | None) -> SoftEvidence | None:
    """Return the checked weights on the batch's device, or None if no node has any."""
    if likelihoods is None:
        return None
    if not hasattr(likelihoods, "items"):
        raise ValueError(
            "`likelihoods` must be a dict of nodes and their weights, such as {0: [0.2, 0.8]}, "
            f"not {reprlib.repr(likelihoods)}"
        )
    most_states = to_host(batch.states.max(axis=0)) if len(batch) else None
    by_node: dict[int, NDArray[np.float64]] = {}
    for label, weights in likelihoods.items():
        node = batch.names.labelled(label)
        if node in by_node:
            raise ValueError(f"`likelihoods` has node {batch.names.shown(node)} twice")
        try:
            if most_states is None:  # an empty batch has no states to check weights against
                by_node[node] = np.ones((*_rows_of(weights), 1))
            else:
                states = batch.names.of_states(node, int(most_states[node]))
                by_node[node] = _checked(weights, states, len(batch))
        except ValueError as fault:
            raise ValueError(f"`likelihoods` of node {batch.names.shown(node)}: {fault}") from None
    if not by_node:
        return None

    arrays = by_node.values()
    rows = {array.shape[-2] for array in arrays if array.ndim > 1} - {1}
    if len(rows) > 1:
        raise ValueError(f"`likelihoods` has {min(rows):,} rows for one node, and {max(rows):,}")
    count = max(len(array) if array.ndim == 3 else 1 for array in arrays)
    longest = max(array.shape[-1] for array in arrays)
    padded = np.zeros((count, min(rows, default=1), len(arrays), longest))
    for at, array in enumerate(arrays):
        padded[:, :, at, : array.shape[-1]] = array
    has_rows = any(array.ndim > 1 for array in arrays)
    return SoftEvidence(Likelihoods(list(by_node), to_device(batch.xp, padded)), has_rows)


def _rows_of(weights: Any) -> tuple[int, ...]:
    """Return the length of one node's axis of rows, if it has one."""
    if frames.has_labels(weights):
        frame = frames.frame_of(weights)
        return tuple(len(column.codes) for column in frame.columns[:1] if frame.row_name)
    return (len(weights),) if _are_records(weights) else _numbers(weights).shape[-2:-1]


def _are_records(weights: Any) -> bool:
    return isinstance(weights, list | tuple) and any(map(frames.has_labels, weights))


def _checked(weights: Any, states: tuple[str, ...], count: int) -> NDArray[np.float64]:
    """Return one node's weights. In a message, "it" is that node."""
    if _are_records(weights):
        weights = [_by_state(row, states) if frames.has_labels(row) else row for row in weights]
    array = _by_state(weights, states) if frames.has_labels(weights) else _numbers(weights)
    if not array.ndim:
        raise ValueError(f"its {len(states)} states each need a weight, not one number")
    # Zeros may follow a node's own states, as they do in marginals.
    if array.shape[-1] < len(states) or array[..., len(states) :].any():
        raise ValueError(f"it has {len(states)} states, and {array.shape[-1]:,} weights")
    if array.shape[:-2] not in ((), (1,), (count,)):
        raise ValueError(
            f"it needs weights of shape ({count}, rows, {len(states)}), (rows, {len(states)}) or "
            f"({len(states)},), not {array.shape}"
        )
    for weight in array[~((array >= 0) & (array < np.inf))][:1]:
        raise ValueError(f"it has the weight {weight:g}, and each must be finite and at least 0")
    return array[..., : len(states)]


def _by_state(weights: Any, states: tuple[str, ...]) -> NDArray[np.float64]:
    frame = frames.frame_of(weights)
    columns: dict[int, NDArray[np.float64]] = {}
    for label, values, codes in frame.columns:
        state = vocabulary_of(states).find(plain_value(label))
        if state is None:
            raise ValueError(f"it has no state {quoted(label)}, only {listed(states)}")
        if state in columns:
            raise ValueError(f"it has two weights for the state {states[state]!r}")
        columns[state] = _numbers(values).take(codes)
    for state in sorted(set(range(len(states))).difference(columns))[:1]:
        raise ValueError(f"it has no weight for the state {states[state]!r}: 0 rules a state out")
    array = np.stack([columns[state] for state in range(len(states))], axis=-1)
    return array if frame.row_name else array[0]


def _numbers(weights: Any) -> NDArray[np.float64]:
    with suppress(TypeError, ValueError, OverflowError):
        if (array := to_host(weights)).dtype.kind in "biufO":
            return array.astype(np.float64)
    raise ValueError(f"it needs an array of numbers as its weights, not {reprlib.repr(weights)}")


def looks_like_weights(given: Any) -> bool:
    """Tell whether a dict gives some node a list of fractions."""
    for values in given.values() if isinstance(given, Mapping) else ():
        with suppress(ValueError):
            weights = _numbers(list(values.values()) if isinstance(values, Mapping) else values)
            if weights.ndim and (weights > np.floor(weights)).any():
                return True
    return False
