"""What each step of an elimination multiplies. It mirrors kernels/analysis/bucket_tree.cuh.

Each step eliminates one node, and has a *bucket* of factors. A table goes in the bucket of the
first of its nodes to be eliminated. A step leaves a *message* over the other nodes of its factors,
its *separator*, and that goes in a later bucket by the same rule. So the buckets form a tree, or
one for each piece of the graph.

A *fixed* node is one whose state is known. It is cut out of every table, and needs no step.
The kernels fix no nodes: they give every case the same tree, so that threads keep in step.
"""

from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from gpubn.backends.numpy.analysis.orders import Graph

Axes: TypeAlias = tuple[int, ...]
Spread: TypeAlias = tuple[slice | None, ...]

Factor: TypeAlias = tuple[int, Axes, Spread, Axes]
"""A factor, and how it fits its bucket. A named tuple would be slow to make so many times.

- Its number: k for node k's table, and nodes + k for the message of step k.
- The order to put its axes in, with one more at the end for the cases.
- An index that then adds the bucket's axes that it lacks, with length 1.
- The places of those axes.
"""


class Bucket(NamedTuple):
    node: int
    separator: list[int]
    """In the order of elimination. The bucket's axes are its node, and then these."""
    factors: list[Factor]
    """Those with fewer axes are first, so that their product grows to its full size late."""


class BucketTree(NamedTuple):
    graph: Graph
    fixed: list[bool]
    buckets: list[Bucket]
    constants: list[int]
    """The factors that are over no nodes, and so in no bucket."""


@lru_cache(maxsize=2**14)
def _fit(places: Axes, axes: int) -> tuple[Axes, Spread, Axes]:
    """The rest of a `Factor`, from the place of each of its axes among a bucket's."""
    return (
        (*sorted(range(len(places)), key=places.__getitem__), len(places)),
        tuple(slice(None) if axis in places else None for axis in range(axes)),
        tuple(axis for axis in range(axes) if axis not in places),
    )


def build(graph: Graph, fixed: list[bool], order: list[int]) -> BucketTree:
    order = [node for node in order if not fixed[node]]
    step_of = {node: step for step, node in enumerate(order)}.__getitem__
    waiting: list[list[tuple[int, int, list[int]]]] = [[] for _ in order]
    tree = BucketTree(graph, fixed, [], [])

    def hand_on(number: int, scope: list[int]) -> None:
        if scope:
            waiting[min(map(step_of, scope))].append((len(scope), number, scope))
        else:
            tree.constants.append(number)

    for node, family in enumerate(graph.families):
        hand_on(node, [member for member in family if not fixed[member]])
    for number, (node, held) in enumerate(zip(order, waiting, strict=True), len(fixed)):
        held.sort()
        axes = sorted(set().union(*map(itemgetter(2), held)), key=step_of)
        factors = [(own, *_fit(tuple(map(axes.index, scope)), len(axes))) for _, own, scope in held]
        tree.buckets.append(Bucket(node, separator := axes[1:], factors))
        hand_on(number, separator)
    return tree
