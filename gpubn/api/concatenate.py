"""`concatenate`: batches and single networks, joined into one batch."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np

from gpubn.backends import backend_of
from gpubn.inputs.names import Names
from gpubn.inputs.vocabulary import listed
from gpubn.model import batch as batches
from gpubn.model.batch import Batch
from gpubn.model.network import Network
from gpubn.model.networks import Networks
from gpubn.model.node_order import reordered
from gpubn.model.origins import Brought
from gpubn.random.keys import digest
from gpubn.support.arrays import numbers
from gpubn.support.memory import check_memory
from gpubn.tables.prior import TablePrior


def concatenate(networks: Iterable[Networks | Network]) -> Networks:
    """Join batches and single networks that have the same nodes into one batch, in their order.

    Nodes and states are matched by name, and take the order of the first. The batch is on the GPU
    if any part is. Either all of the parts have tables, or none has.

    Parts of one run keep their ids and origin, and so their simulated data, unless a network comes
    twice. Any others are numbered from 0, count as `Brought`, and get data of their own.

    >>> import gpubn
    >>> sparse, dense = (gpubn.sample(nodes=6, arcs=arcs, count=3, seed=1) for arcs in (5, 12))
    >>> concatenate([sparse, dense[0]]).statistics()["arcs"].tolist()
    [5, 5, 5, 12]
    >>> concatenate([dense[1], dense[2:]]).ids
    range(1, 3)
    """
    parts = _batches_in(networks)
    for at, part in enumerate(parts):
        _check_alike(parts[0], part, at)
    names, parts = parts[0].names, [part for part in parts if len(part)] or parts[:1]
    if not len(parts[0]):
        return Networks(parts[0])
    if any(part.names.title != names.title for part in parts):
        names = replace(names, title=None)

    home = next((part for part in parts if part.xp is not np), parts[0])
    with home.selected():
        backend, size = backend_of(home.states), sum(part.nbytes for part in parts)
        check_memory(backend.free_bytes, size, "the joined batch needs", "join fewer networks")
        ordered = [part if _in_order(part, names) else reordered(part, names) for part in parts]
        # Neighbours on the host are joined there, so that they reach a GPU in one transfer.
        moved = [
            piece.to(backend.name)
            for on_host, group in groupby(ordered, lambda part: part.xp is np)
            for piece in ([batches.concatenate(list(group))] if on_host else group)
        ]
        whole = replace(batches.concatenate(moved), names=names)
        one_run = all(part.origin == whole.origin and _in_order(part, names) for part in parts)
        if one_run and (isinstance(whole.ids, range) or len(np.unique(whole.ids)) == len(whole)):
            return Networks(whole)
        return Networks(replace(whole, origin=_origin_of(parts, whole), ids=range(len(whole))))


def _batches_in(networks: Iterable[Networks | Network]) -> list[Batch]:
    is_list = isinstance(networks, Iterable) and not isinstance(networks, Networks | str)
    parts = []
    for item in networks if is_list else [networks]:
        if not isinstance(item, Networks | Network):
            raise ValueError(
                f"only batches and networks can be joined, not a {type(item).__name__}: "
                "gpubn.read, gpubn.from_adjacency and store[:] give those"
            )
        parts.append(item.batch)
    if not parts:
        raise ValueError("there is nothing to join: the list of networks is empty")
    return parts


def _in_order(part: Batch, names: Names) -> bool:
    return (part.names.nodes, part.names.states) == (names.nodes, names.states)


def _check_alike(first: Batch, part: Batch, at: int) -> None:
    if (part.tables is None) != (first.tables is None):
        raise ValueError(
            f"of parts 0 and {at}, only one has tables: drop those with without_tables(), "
            "or draw the others with redraw()"
        )
    if _in_order(part, first.names):
        return
    if part.nodes != first.nodes:
        raise ValueError(f"part {at} has {part.nodes:,} nodes, and part 0 has {first.nodes:,}")
    wanted = _states_by_node(first.names)
    for node, states in _states_by_node(part.names).items():
        if node not in wanted:
            raise ValueError(
                f"part {at} has the node {node!r}, and part 0 does not: nodes are matched by name"
            )
        if set(states) != set(wanted[node]):
            own, others = (listed(each) or "unnamed states" for each in (states, wanted[node]))
            raise ValueError(
                f"node {node!r} has {own} in part {at}, and {others} in part 0: "
                "states are matched by name"
            )


def _states_by_node(names: Names) -> dict[str, tuple[str, ...]]:
    return dict(zip(names.nodes, names.states or [()] * len(names.nodes), strict=True))


def _origin_of(parts: list[Batch], whole: Batch) -> Brought:
    """Make a joined batch's origin from its parts' origins and ids, so no array leaves a GPU.

    A law of tables that all the parts share is kept, for `redraw`.
    """
    fewest, most = int(whole.states.min()), int(whole.states.max())
    priors = {part.origin.prior for part in parts}
    law, *others = {replace(prior, fewest_states=fewest, most_states=most) for prior in priors}
    sources = (b"%d:%b" % (part.origin.key, numbers(part.ids).tobytes()) for part in parts)
    return Brought(
        nodes=whole.nodes,
        prior=TablePrior.for_states(fewest, most, cpts=law.cpts) if others else law,
        seed=None,
        keyed_by_graph=any(part.origin.keyed_by_graph for part in parts),
        digest=digest(*sources),
    )
