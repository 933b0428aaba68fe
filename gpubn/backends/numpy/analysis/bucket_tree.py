"""What each step of an elimination multiplies. It mirrors kernels/analysis/bucket_tree.cuh.

Each step eliminates one node, and has a *bucket* of factors. A table goes in the bucket of the
first of its nodes to be eliminated. A step leaves a *message* over the other nodes of its factors,
its *separator*, and that goes in a later bucket by the same rule. So the buckets form a tree, or
one for each component. A node that is cut out of the tables needs no step.
"""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

Axes: TypeAlias = tuple[int, ...]
Spread: TypeAlias = tuple[slice | None, ...]

Scopes: TypeAlias = dict[int, list[int]]
"""Each table that is to be multiplied, by its node, has a list of the axes that it keeps."""

Factor: TypeAlias = tuple[int, Axes | None, Spread | None, Axes]
"""A factor, and how it fits its bucket. A named tuple would be slow to make so many times.

- Its number: k for node k's table, and nodes + k for the message of step k.
- The order to put its axes in, with one more at the end for the cases, unless they are in order.
- An index that then adds the bucket's axes that it lacks, with length 1, if it lacks any.
- Which of the bucket's axes those are.
"""


class Bucket(NamedTuple):
    node: int
    separator: list[int]
    """It is in the order of elimination. The bucket's axes are its node, and then these."""
    factors: list[Factor]
    """Those with fewer axes are first, so that their product grows to its full size late."""


class BucketTree(NamedTuple):
    scopes: Scopes
    buckets: list[Bucket]
    constants: list[int]
    """These factors are over no nodes, and so in no bucket."""


@lru_cache(maxsize=2**14)
def _fit(own: Axes, axes: int) -> tuple[Axes | None, Spread | None, Axes]:
    """Return the rest of a `Factor`, from where each of its own axes is among a bucket's."""
    order = sorted(range(len(own)), key=own.__getitem__)
    lacking = tuple(axis for axis in range(axes) if axis not in own)
    return (
        (*order, len(own)) if order != sorted(order) else None,
        tuple(slice(None) if axis in own else None for axis in range(axes)) if lacking else None,
        lacking,
    )


def build(scopes: Scopes, order: list[int], nodes: int) -> BucketTree:
    """Fill the buckets. `order` lists just the nodes of the scopes, among a network's `nodes`."""
    step_of = {node: step for step, node in enumerate(order)}.__getitem__
    waiting: list[list[tuple[int, int, list[int]]]] = [[] for _ in order]
    tree = BucketTree(scopes, [], [])

    def hand_on(number: int, scope: list[int]) -> None:
        if len(scope) == 1:
            waiting[step_of(scope[0])].append((1, number, scope))
        elif scope:
            waiting[min(map(step_of, scope))].append((len(scope), number, scope))
        else:
            tree.constants.append(number)

    for node, scope in scopes.items():
        hand_on(node, scope)
    for number, (node, held) in enumerate(zip(order, waiting, strict=True), nodes):
        held.sort()
        axes = sorted({member for _, _, scope in held for member in scope}, key=step_of)
        alone = _fit((0,), len(axes))
        factors = [
            (own, *(alone if size == 1 else _fit(tuple(map(axes.index, scope)), len(axes))))
            for size, own, scope in held
        ]
        tree.buckets.append(Bucket(node, separator := axes[1:], factors))
        hand_on(number, separator)
    return tree
