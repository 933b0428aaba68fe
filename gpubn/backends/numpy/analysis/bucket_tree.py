"""What each step of an elimination multiplies. It mirrors kernels/analysis/bucket_tree.cuh.

Step k eliminates the order's node k, and has a *bucket* of factors. Each table goes in the bucket
of the first of its nodes to be eliminated. Each step leaves a *message* over the other nodes of its
factors, its *separator*, and that goes in a later bucket by the same rule. So the buckets form a
tree. A message over no nodes goes to the last bucket, which joins up a graph in several pieces.

Nodes of one state are in no separator: they would add axes, and no entries.
"""

from functools import lru_cache
from typing import NamedTuple

from gpubn.backends.numpy.analysis.orders import Graph


class Fit(NamedTuple):
    """How a factor's axes lie among those of its bucket."""

    spread: tuple[slice | None, ...]
    """An index that gives it the axes that it lacks, of length 1."""
    lacking: tuple[int, ...]


class Table(NamedTuple):
    node: int
    family: list[int]
    """The nodes of its axes, as it is stored."""
    axes: list[int]
    """Those axes in the order of the bucket's, and then one more, for the cases."""
    fit: Fit


class Bucket(NamedTuple):
    node: int
    separator: list[int]
    """In the order of elimination. The bucket's axes are its node, and then these."""
    tables: list[Table]
    messages: list[tuple[int, Fit]]
    """Each with the step that leaves it."""


@lru_cache(maxsize=2**12)
def _fit(held: tuple[bool, ...]) -> Fit:
    spread = tuple(slice(None) if flag else None for flag in held)
    return Fit(spread, tuple(axis for axis, flag in enumerate(held) if not flag))


def build(graph: Graph, order: list[int]) -> list[Bucket]:
    step_of = {node: step for step, node in enumerate(order)}.__getitem__
    families = graph.families
    if 1 in graph.states:
        families = [[node for node in family if graph.states[node] > 1] for family in families]
    tables: list[list[int]] = [[] for _ in order]
    senders: list[list[int]] = [[] for _ in order]
    scopes = [{node} for node in order]
    for node, family in enumerate(families):
        step = min(map(step_of, family)) if family else -1
        tables[step].append(node)
        scopes[step].update(family)

    buckets: list[Bucket] = []
    for step, node in enumerate(order):
        scope = sorted(scopes[step], key=step_of)
        bucket = Bucket(node, scope[1:], [], [])
        for owner in tables[step]:
            family = families[owner]
            axes = [family.index(member) for member in scope if member in family]
            fit = _fit(tuple(map(family.__contains__, scope)))
            bucket.tables.append(Table(owner, family, [*axes, len(axes)], fit))
        for sender in senders[step]:
            fit = _fit(tuple(map(buckets[sender].separator.__contains__, scope)))
            bucket.messages.append((sender, fit))
        buckets.append(bucket)
        receiver = step_of(scope[1]) if bucket.separator else -1
        senders[receiver].append(step)
        scopes[receiver].update(bucket.separator)
    return buckets
