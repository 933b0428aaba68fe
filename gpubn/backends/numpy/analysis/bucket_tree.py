"""What each step of an elimination multiplies. It mirrors kernels/analysis/bucket_tree.cuh.

Each step eliminates one node, and has a *bucket* of factors. A table goes in the bucket of the
first of its nodes to be eliminated. A step leaves a *message* over the other nodes of its factors,
its *separator*, and that goes in a later bucket by the same rule. So the buckets form a tree, or
one for each component. A node that is cut out of the tables needs no step.
"""

from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple, TypeAlias

Axes: TypeAlias = tuple[int, ...]
Spread: TypeAlias = tuple[slice | None, ...]

Scopes: TypeAlias = dict[int, list[int]]
"""Each table that is to be multiplied, by its node, has a list of the axes that it keeps."""

Fit: TypeAlias = tuple[Axes | None, Spread | None, Axes]
"""This says how a factor fits its bucket.

- The order to put its axes in, with one more at the end for the cases, unless they are in order.
- An index that then adds the bucket's axes that it lacks, with length 1, if it lacks any.
- Which of the bucket's axes those are.
"""

Factor: TypeAlias = tuple[int, Fit]
"""A factor's number is k for node k's table, and nodes + k for the message of step k."""


Bucket: TypeAlias = tuple[int, list[int], list[Factor]]
"""A bucket holds a node, its separator and its factors. A named tuple is slower to make.

The separator is in the order of elimination, and the bucket's axes are the node and then those.
Factors with fewer axes are first, so that their product grows to its full size late.
"""


class BucketTree(NamedTuple):
    scopes: Scopes
    order: list[int]
    buckets: list[Bucket]
    constants: list[int]
    """These factors are over no nodes, and so in no bucket."""


_scope_of = itemgetter(2)

_SNUG: Fit = None, None, ()
"""This is how a factor fits if it has all of the bucket's axes, in order."""


@lru_cache(maxsize=2**14)
def _fit(own: Axes, axes: int) -> Fit:
    """Return how a factor fits, from where each of its own axes is among a bucket's."""
    order = sorted(range(len(own)), key=own.__getitem__)
    lacking = tuple(axis for axis in range(axes) if axis not in own)
    return (
        (*order, len(own)) if order != sorted(order) else None,
        tuple(slice(None) if axis in own else None for axis in range(axes)) if lacking else None,
        lacking,
    )


def build(scopes: Scopes, order: list[int], nodes: int) -> BucketTree:
    """Fill the buckets. `order` lists just the nodes of the scopes, among a network's `nodes`."""
    step_of = dict(zip(order, count())).__getitem__
    waiting: list[list[tuple[int, int, list[int]]]] = [[] for _ in order]
    buckets, constants = [], []
    for node, scope in scopes.items():
        if len(scope) == 1:
            waiting[step_of(scope[0])].append((1, node, scope))
        elif scope:
            waiting[min(map(step_of, scope))].append((len(scope), node, scope))
        else:
            constants.append(node)

    for number, node, held in zip(count(nodes), order, waiting):
        held.sort()
        length, last, axes = held[-1]
        if len(held) > 1 and held[-2][0] > 1:  # or else the last factor has every axis
            axes = sorted(set().union(*map(_scope_of, held)), key=step_of)
            length = len(axes)
        elif last < nodes:  # a message's axes are in order already
            axes = sorted(axes, key=step_of)
        factors = []
        for size, own, scope in held:
            if size == length and (own >= nodes or size == 1):
                factors.append((own, _SNUG))
            elif size == 1:
                factors.append((own, _fit((0,), length)))
            else:
                factors.append((own, _fit(tuple(map(axes.index, scope)), length)))
        buckets.append((node, separator := axes[1:], factors))
        if separator:
            waiting[step_of(separator[0])].append((length - 1, number, separator))
        else:
            constants.append(number)
    return BucketTree(scopes, order, buckets, constants)
