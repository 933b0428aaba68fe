"""Sets of nodes as users give them: one node, several, or a mask."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpubn.inputs import frames
from gpubn.inputs.names import Names, Node
from gpubn.support.arrays import Array, as_array, is_on_gpu, off_gpu, to_host

if TYPE_CHECKING:
    from gpubn.model.batch import Batch

Nodes: TypeAlias = Node | Iterable[Node]
"""This stands for one node, several, or a mask with a flag for each."""


def node_mask(batch: "Batch", nodes: Nodes, keyword: str) -> Array:
    """Return bool (1, nodes) or, from a mask for each network, (count, nodes), on any device."""
    found = _mask_or_positions(batch, nodes, keyword)
    if not isinstance(found, list):
        return found
    mask = np.zeros((1, batch.nodes), bool)
    mask[0, found] = True
    return mask


def _mask_or_positions(batch: "Batch", nodes: Nodes, keyword: str) -> Array | list[int]:
    listed: Any
    if frames.has_labels(nodes):
        listed = _nodes_in_series(nodes, batch.names, keyword)
    elif is_on_gpu(nodes) or hasattr(nodes, "shape"):
        listed = as_array(nodes)
    elif isinstance(nodes, Iterable) and not isinstance(nodes, str):
        listed = list(map(off_gpu, nodes))
        if listed and all(np.asarray(item).dtype == bool for item in listed):
            listed = np.array(listed)
    else:
        listed = [nodes]
    if not isinstance(listed, list) and listed.dtype == bool:
        if listed.shape not in [(batch.nodes,), (1, batch.nodes), (len(batch), batch.nodes)]:
            raise ValueError(
                f"as a mask, `{keyword}` must have shape ({batch.nodes},) or "
                f"({len(batch)}, {batch.nodes}), not {listed.shape}"
            )
        return listed.reshape(-1, batch.nodes)
    listed = listed if isinstance(listed, list) else np.atleast_1d(to_host(listed)).tolist()
    if len(listed) == batch.nodes > 2 and all(node in (0, 1) for node in listed):
        raise ValueError(
            f"`{keyword}` looks like a mask of 0 and 1: a mask must hold True and False"
        )
    return list(map(batch.names.node_number, listed))


def _nodes_in_series(series: Any, names: Names, keyword: str) -> list[Any]:
    """Read a set of nodes from a pandas Series.

    A Series of flags goes by its labels. Any other is a list, unless its labels are nodes.

    A dict is never a mask, since {"rain": False} is how evidence is written.
    """
    if getattr(series, "ndim", None) == 1 and hasattr(series, "items"):
        labels, values = list(series.index), list(series)
        if all(isinstance(value, bool | np.bool_) for value in values):
            nodes = map(names.labelled, labels)
            return [names.nodes[node] for node, flag in zip(nodes, values, strict=True) if flag]
        if not any(isinstance(label, str) and label in names.nodes for label in labels):
            return values
    raise ValueError(f"`{keyword}` takes nodes or a mask, without their states")


def chosen_nodes(batch: "Batch", nodes: Nodes | None) -> tuple[int, ...] | None:
    """Return their positions in ascending order, or None for all of them."""
    if nodes is None:
        return None
    chosen = _in_mask(node_mask(batch, nodes, "nodes"))
    return None if len(chosen) == batch.nodes else tuple(chosen)


def asked_nodes(batch: "Batch", nodes: Nodes) -> list[int]:
    """Return the positions of one or more distinct nodes, in the order of the answer's axes."""
    if isinstance(nodes, set | frozenset) and len(nodes) > 1:
        raise ValueError("`nodes` gives the answer its order, and a set has none: pass a list")
    found = _mask_or_positions(batch, nodes, "nodes")
    asked = found if isinstance(found, list) else _in_mask(found)
    if not asked:
        raise ValueError("`nodes` must have at least one node")
    if len(set(asked)) < len(asked):
        [(twice, _)] = Counter(asked).most_common(1)
        raise ValueError(f"`nodes` has node {batch.names.shown(twice)} twice")
    return asked


def _in_mask(mask: Array) -> list[int]:
    if len(mask) != 1:
        raise ValueError("`nodes` must be the same for every network")
    return np.flatnonzero(to_host(mask)).tolist()
