"""Which graphs to draw from: the limits as users give them, checked and tightened.

Limits imply one another. A degree of 2 allows at most n arcs, and n - 1 arcs in a connected graph
make it a tree. `Space.of` works all that out once, so two ways to ask for the same graphs give
equal spaces, and so the same networks from a seed. `gpubn.graphs.limits` applies the result.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from gpubn.support.values import Number, one_of, whole_number

KINDS = ("connected", "polytree", "dag")
NODE_BITS = 12
"""Kernels and random counters pack a node's number into this many bits."""
MAX_NODES = 2**NODE_BITS


@dataclass(frozen=True)
class Space:
    """A space is a set of labelled DAGs. Build one with `Space.of`.

    Each limit is tightened to what the others imply, so a limit that cannot bind changes nothing.

    >>> print(Space.of(10, max_degree=3, max_parents=7, max_arcs=99))
    connected DAGs on 10 nodes, degree <= 3
    """

    nodes: int
    kind: str
    max_degree: int
    max_parents: int
    max_children: int
    min_arcs: int
    max_arcs: int
    max_width: int | None = None
    """This limits the induced width (`gpubn.graphs.widths`), or is None if the others imply it."""

    @classmethod
    def of(
        cls,
        nodes: Number = 10,
        kind: str = "connected",
        max_degree: Number | None = None,
        max_parents: Number | None = None,
        max_children: Number | None = None,
        min_arcs: Number | None = None,
        max_arcs: Number | None = None,
        arcs: Number | None = None,
        max_width: Number | None = None,
    ) -> "Space":
        """Check and tighten some limits. If no graph meets them, raise ValueError with the clash.

        One clash takes a search to see, and is left to `gpubn.graphs.start`: a limit on width with
        nearly as many arcs as the limits on nodes allow.
        """
        size = whole_number("nodes", nodes, 1, MAX_NODES)
        kind = one_of("kind", kind, KINDS)
        per_node = _whole_numbers(
            max_degree=max_degree, max_parents=max_parents, max_children=max_children
        )
        per_node |= _whole_numbers(max_width=max_width)
        at_least = _whole_numbers(min_arcs=min_arcs, arcs=arcs)
        at_most = _whole_numbers(max_arcs=max_arcs, arcs=arcs)
        fewest, most = _arc_range(size, kind, per_node, at_least, at_most)

        degree, parents, children = (min(at, most) for at in _node_limits(size, per_node))
        parents, children = min(parents, degree), min(children, degree)
        space = cls(size, kind, min(degree, parents + children), parents, children, fewest, most)
        width = per_node.get("max_width")
        return (
            space if width is None or space._is_within(width) else replace(space, max_width=width)
        )

    def _is_within(self, width: int) -> bool:
        """Say whether no graph can be wider, provided that no node has more parents than that."""
        # With at most one cycle to a component, the families hang together at single nodes. The
        # heuristic then never makes a clique larger than the largest of them, or than a triangle.
        one_cycle = self.connected and self.max_arcs <= self.nodes
        if one_cycle or min(self.max_parents, self.max_children, self.max_degree - 1) <= 1:
            return True
        # A component of m nodes has width m - 1 only if one of them has all the others as parents.
        return width >= min(self.nodes, self.max_arcs + 1) - 2

    @property
    def without_width(self) -> "Space":
        """Return the space with no limit on width. The limit that this put on parents stays."""
        return replace(self, max_width=None)

    @property
    def has_global_limit(self) -> bool:
        """Say whether a chain must measure its whole graph after each move, to keep to a limit."""
        return self.max_width is not None

    @property
    def connected(self) -> bool:
        return self.kind != "dag"

    @property
    def trees_only(self) -> bool:
        return self.connected and self.max_arcs == self.nodes - 1

    @property
    def degree_binds(self) -> bool:
        """Say whether `max_degree` says more than the other limits on a node do."""
        return self.max_degree < min(self.nodes - 1, self.max_parents + self.max_children)

    @property
    def enforced_min_arcs(self) -> int:
        """Return `min_arcs`, or 0 where being connected implies it."""
        return 0 if self.connected and self.min_arcs == self.nodes - 1 else self.min_arcs

    @property
    def enforced_max_arcs(self) -> int:
        """Return `max_arcs`, or the number of pairs where the limits on nodes imply it."""
        binds = self.trees_only or self.max_arcs < self.capacity
        return self.max_arcs if binds else self.nodes * (self.nodes - 1) // 2

    @cached_property
    def capacity(self) -> int:
        """Return the most arcs that the limits on nodes leave room for."""
        return most_arcs(self.nodes, self.max_degree, self.max_parents, self.max_children)

    @property
    def typical_arcs(self) -> int:
        """Guess a graph's arcs: half of all pairs are joined, unless a limit says otherwise."""
        return min(max(self.nodes**2 // 4, self.min_arcs), self.max_arcs)

    @property
    def density(self) -> float:
        """Return the arcs per node of a typical graph."""
        return self.typical_arcs / self.nodes

    def __str__(self) -> str:
        noun = {"connected": "connected DAGs", "polytree": "polytrees", "dag": "DAGs"}[self.kind]
        parts = [f"{noun} on {self.nodes} node{'s' * (self.nodes != 1)}"]
        if self.max_degree < min(
            self.nodes - 1, self.max_arcs, self.max_parents + self.max_children
        ):
            parts.append(f"degree <= {self.max_degree}")
        if self.max_parents < self.max_degree and self.max_parents != self.max_width:
            parts.append(f"parents <= {self.max_parents}")
        if self.max_children < self.max_degree:
            parts.append(f"children <= {self.max_children}")
        if self.enforced_min_arcs and self.min_arcs == self.max_arcs:
            parts.append(f"arcs = {self.min_arcs}")
        else:
            if self.enforced_min_arcs:
                parts.append(f"arcs >= {self.min_arcs}")
            if self.max_arcs < self.capacity and self.kind != "polytree":
                parts.append(f"arcs <= {self.max_arcs}")
        if self.max_width is not None:
            parts.append(f"width <= {self.max_width}")
        return ", ".join(parts)


@lru_cache(maxsize=256)
def most_arcs(nodes: int, max_degree: int, max_parents: int, max_children: int) -> int:
    """Return the most arcs in any DAG under these limits.

    In a topological order node j has at most j parents and n - 1 - j children. Summing parents,
    children and degrees gives three bounds, and start.py builds a graph that meets the least.

    >>> most_arcs(10, max_degree=9, max_parents=2, max_children=9)
    17
    """
    earlier = np.arange(nodes)
    parents = np.minimum(earlier, min(max_parents, nodes))
    children = np.minimum(earlier[::-1], min(max_children, nodes))
    degrees = np.minimum(parents + children, min(max_degree, nodes))
    return int(min(parents.sum(), children.sum(), degrees.sum() // 2))


def _whole_numbers(**limits: Number | None) -> dict[str, int]:
    return {name: whole_number(name, at, 0) for name, at in limits.items() if at is not None}


def _node_limits(nodes: int, limits: dict[str, int]) -> tuple[int, int, int]:
    """Return the limits on degree, parents and children. A width limits parents too."""

    def least(*names: str) -> int:
        return min(nodes - 1, *(limits.get(name, nodes) for name in names))

    return least("max_degree"), least("max_parents", "max_width"), least("max_children")


def _arc_range(
    nodes: int,
    kind: str,
    per_node: dict[str, int],
    at_least: dict[str, int],
    at_most: dict[str, int],
) -> tuple[int, int]:
    """Return the fewest and the most arcs, or raise ValueError with the two limits that clash."""
    lower = [(limit, f"`{name}` asks for {limit}") for name, limit in at_least.items()]
    upper = [(limit, f"`{name}` allows {limit}") for name, limit in at_most.items()]
    if kind != "dag":
        lower.insert(0, (nodes - 1, f"a connected graph on {nodes} nodes needs {nodes - 1}"))
    if kind == "polytree":
        upper.append((nodes - 1, f"a polytree on {nodes} nodes has {nodes - 1}"))
    upper.append(_bound_from_node_limits(nodes, per_node))
    fewest, why_fewest = max(lower, key=lambda bound: bound[0], default=(0, ""))
    most, why_most = min(upper, key=lambda bound: bound[0])
    if fewest > most:
        raise ValueError(f"no graph has a legal number of arcs: {why_fewest}, but {why_most}")
    return fewest, most


def _bound_from_node_limits(nodes: int, limits: dict[str, int]) -> tuple[int, str]:
    """Return the most arcs that the limits on nodes allow, and the reason."""

    def bound(kept: dict[str, int]) -> int:
        return most_arcs(nodes, *_node_limits(nodes, kept))

    most = bound(limits)
    for name in list(limits):  # blame only the limits that matter
        others = {other: limit for other, limit in limits.items() if other != name}
        if bound(others) == most:
            limits = others
    named = " and ".join(f"`{name}` {limit}" for name, limit in limits.items())
    return most, f"{nodes} nodes{' with ' + named if named else ''} have room for {most}"
