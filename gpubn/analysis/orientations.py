"""Counting the DAGs that are equivalent to one with no v-structures.

Its skeleton is chordal, and they are the ways to direct that with no cycle and no v-structure. Each
can be ordered so as to *start* with a maximal clique, which is what clique-picking counts by
(Wienöbst, Bannach and Liśkiewicz 2021, "Polynomial-time algorithms for counting and sampling
Markov equivalent DAGs"). Some can start with several, so here the excess is taken off along a
junction tree, where every DAG starts with one more clique than it does separators:

    DAGs = sum over cliques C of |C|! ways(C)  -  sum over separators S of |S|! ways(S)

`ways(X)` counts the DAGs that start with X in one fixed order. The same sum, over just the cliques
and separators that hold X and with X's nodes left out of the factorials, gives ways(X) itself. So
the tree is glued together an edge at a time, largest separators first. Seen from one side of a
separator, the other side must start with it, which multiplies every term by that side's ways(S).

>>> count_orientations([[], [0], [1]])  # a path of three nodes
3
>>> count_orientations([[], [0], [0, 1], [1, 2]])  # two triangles that share an edge: 6 + 6 - 2
10
"""

import math
import sys
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

LARGEST_CLIQUE = 170
"""The factorial of anything more overflows a double."""

_Terms: TypeAlias = Counter[frozenset[int]]
"""A subtree has a term for the `ways` of each clique, and a negative one for each separator."""


def count_orientations(parents: Iterable[Iterable[int]]) -> float:
    """Count the DAGs that are equivalent to a connected one with no v-structures.

    Its nodes are numbered in a topological order. The count is an exact integer, or infinity
    if a double cannot hold it.
    """
    # The cliques are the families. Each is joined to its latest parent's, which holds its parents.
    separators = [frozenset(own) for own in parents]
    if max(map(len, separators)) >= LARGEST_CLIQUE:
        return math.inf
    subtrees = {node: Counter([own | {node}]) for node, own in enumerate(separators)}
    glued_to = list(range(len(separators)))

    def subtree_of(node: int) -> int:
        while glued_to[node] != node:
            glued_to[node] = glued_to[glued_to[node]]
            node = glued_to[node]
        return node

    for node in sorted(range(1, len(separators)), key=lambda node: -len(separators[node])):
        separator = separators[node]
        glued_to[node] = above = subtree_of(max(separator))
        subtrees[above] = _glued(subtrees[above], subtrees.pop(node), separator)
        # A separator recurs fewer times than there are nodes, and its ways are at most the total.
        if -subtrees[above][separator] // len(separators) > sys.float_info.max:
            return math.inf
    total = _ways(subtrees[0], frozenset())
    return total if total <= sys.float_info.max else math.inf


def _ways(terms: _Terms, start: frozenset[int]) -> int:
    return sum(
        math.factorial(len(nodes) - len(start)) * ways
        for nodes, ways in terms.items()
        if start <= nodes
    )


def _glued(one: _Terms, other: _Terms, separator: frozenset[int]) -> _Terms:
    """Join two subtrees at a separator, and use them both up."""
    ways_of_one, ways_of_other = _ways(one, separator), _ways(other, separator)
    for terms, factor in ((one, ways_of_other), (other, ways_of_one)):
        if factor > 1:
            for nodes in terms:
                terms[nodes] *= factor
    smaller, larger = sorted((one, other), key=len)
    larger.update(smaller)
    larger[separator] -= ways_of_one * ways_of_other
    return larger
