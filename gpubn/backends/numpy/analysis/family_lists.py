"""One graph as Python's lists, with the walks that find what a question needs of it.

They mirror kernels/analysis/relevance.cu, and `cut_cases` in kernels/analysis/orders.cu.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np

from gpubn.backends import orders
from gpubn.backends.numpy.analysis.bucket_tree import Scopes
from gpubn.support.arrays import Bools


@lru_cache(maxsize=4)
def family_lists(parent_sets: bytes, nodes: int) -> "FamilyLists":
    """Return a graph's lists. The last few are kept, as one network often gets many questions."""
    return FamilyLists(orders.families_of(np.frombuffer(parent_sets, np.uint32).reshape(nodes, -1)))


class FamilyLists:
    def __init__(self, families: list[list[int]]) -> None:
        self.families = families
        # A node is in its own table and in its children's.
        self._tables_with: list[list[int]] = [[] for _ in families]
        for node, family in enumerate(families):
            for member in family:
                self._tables_with[member].append(node)

    @cached_property
    def children_first(self) -> list[int]:
        """List the nodes so that each comes before its parents."""
        waiting = list(map(len, self._tables_with))
        order = [node for node, tables in enumerate(waiting) if tables == 1]
        for node in order:
            for parent in self.families[node][:-1]:
                waiting[parent] -= 1
                if waiting[parent] == 1:
                    order.append(parent)
        return order

    @cached_property
    def depths(self) -> list[int]:
        """Number the nodes so that each is after its parents."""
        depths: list[int] = np.argsort(self.children_first[::-1]).tolist()
        return depths

    def ancestors(self, nodes: Bools, kept: Bools) -> Bools:
        """Add their ancestors to the flagged nodes. Both arrays are (cases, nodes).

        Each node has an integer with a bit for each case, so one pass serves them all.
        """
        cases, has_parents, families = _as_ints(nodes), _as_ints(kept), self.families
        for node in self.children_first:
            if own := cases[node] & has_parents[node]:
                for member in families[node]:
                    cases[member] |= own
        return _as_flags(cases, len(nodes))

    def components(self, free: set[int], kept: bytes, essential: Iterable[int] | None) -> Scopes:
        """Return the essential tables and their components, or else all that have a free node."""
        families, tables_with = self.families, self._tables_with
        scopes: Scopes = {}
        reached = free
        if essential is not None:
            for table in essential:
                scopes[table] = [member for member in families[table] if member in free]
            reached = set().union(*scopes.values())
        waiting, unreached = list(reached), free - reached
        for node in waiting:
            for table in tables_with[node]:
                if kept[table] and table not in scopes:
                    if not free.issuperset(scope := families[table]):
                        scope = [member for member in scope if member in free]
                    scopes[table] = scope
                    if unreached and (fresh := unreached.intersection(scope)):
                        unreached -= fresh
                        waiting += fresh
        return scopes


def _as_ints(flags: Bools) -> list[int]:
    """Return an integer for each column of the flags, with a bit for each row."""
    if len(flags) == 1:
        return list(flags.tobytes())
    packed, size = np.packbits(flags.T.copy(), axis=1).tobytes(), -(-len(flags) // 8)
    return [int.from_bytes(packed[at : at + size]) for at in range(0, len(packed), size)]


def _as_flags(columns: list[int], rows: int) -> Bools:
    """Undo `_as_ints`."""
    if rows == 1:
        return np.frombuffer(bytes(columns), bool)[None]
    size = -(-rows // 8)
    packed = np.frombuffer(b"".join([own.to_bytes(size) for own in columns]), np.uint8)
    return np.unpackbits(packed.reshape(-1, size), axis=1, count=rows).T.view(bool)
