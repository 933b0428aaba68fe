"""Sorting rows by which nodes they force, since exact inference takes one such set at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpubn.support.arrays import Bools, Ints


class InterventionGroup(NamedTuple):
    intervened: Bools
    """Each node has a flag."""
    networks: Ints
    """These are the places of the networks that have such rows."""
    rows: Ints
    """This is (networks, most rows). A network with fewer rows than the most repeats one."""


def intervention_groups(intervened: Bools, wanted: Bools) -> Iterator[InterventionGroup]:
    """Yield groups that cover the cases flagged in `wanted`, which is (networks, rows).

    `intervened` is (networks or 1, rows or 1, nodes).

    >>> flags = np.array([[[True, False], [False, False], [True, False]]])
    >>> [group.rows.tolist() for group in intervention_groups(flags, np.ones((1, 3), bool))]
    [[[1]], [[0, 2]]]
    """
    masks = intervened.reshape(-1, intervened.shape[2])
    packed = np.packbits(masks, axis=1)
    as_items = packed.view(f"V{packed.shape[1]}").ravel()
    _, examples, kinds = np.unique(as_items, return_index=True, return_inverse=True)
    kinds = np.broadcast_to(kinds.reshape(intervened.shape[:2]), wanted.shape)[wanted]
    order = kinds.argsort(kind="stable")
    present, begins = np.unique(kinds[order], return_index=True)
    cases_by_kind = np.split(np.flatnonzero(wanted)[order], begins[1:])
    for kind, cases in zip(present, cases_by_kind, strict=False):
        owners, rows = np.divmod(cases, wanted.shape[1])
        networks, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
        padded = firsts[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        yield InterventionGroup(masks[examples[kind]], networks, rows[padded])
