"""One Bayesian network."""

import operator
import os
from dataclasses import dataclass
from functools import cached_property
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gpubn import bits
from gpubn.arrays import running_totals


def position(index: SupportsIndex, length: int, noun: str) -> int:
    """Check an index, counting from the end if it is negative."""
    at = operator.index(index)
    if not -length <= at < length:
        raise IndexError(f"{noun} {at} is out of range: there are {length:,}")
    return at % length


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """One network, on the host. Its nodes are named node0, node1, …; their states state0, …."""

    id: int
    """Its number k in the run that drew it."""
    parent_rows: NDArray[np.uint32]
    states: NDArray[np.int64]
    """Each node's number of states."""
    probabilities: NDArray[np.float32] | None
    """Every node's table, flattened, end to end."""

    @property
    def nodes(self) -> int:
        return len(self.states)

    def adjacency(self) -> NDArray[np.bool_]:
        """[i, j] is the arc i → j."""
        return np.asarray(bits.unpack(np, self.parent_rows[None])[0])

    def arcs(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs, in order."""
        children, parents = bits.arcs_of(self.parent_rows)
        return sorted(zip(parents.tolist(), children.tolist(), strict=True))

    def parents(self, node: SupportsIndex) -> tuple[int, ...]:
        """In ascending order."""
        return self._parents[position(node, self.nodes, "node")]

    def cpt(self, node: SupportsIndex) -> NDArray[np.float32]:
        """P(node | parents), with an axis for each of `parents(node)` and then the node's own."""
        if self.probabilities is None:
            raise ValueError("this network has no tables: it was drawn with cpts=False (--no-cpts)")
        at = position(node, self.nodes, "node")
        table = self.probabilities[self._table_starts[at] : self._table_starts[at + 1]]
        return table.reshape(self.states[[*self._parents[at], at]])

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save as XMLBIF 0.3, to a path ending in .bifxml, .xmlbif or .xml."""
        from gpubn.io.files import write_network

        write_network(self, path, overwrite=overwrite)

    @cached_property
    def _parents(self) -> list[tuple[int, ...]]:
        children, parents = bits.arcs_of(self.parent_rows)
        listed, starts = parents.tolist(), children.searchsorted(np.arange(self.nodes + 1)).tolist()
        return [tuple(listed[starts[node] : starts[node + 1]]) for node in range(self.nodes)]

    @cached_property
    def _table_starts(self) -> list[int]:
        children, parents = bits.arcs_of(self.parent_rows)
        sizes = self.states.copy()
        np.multiply.at(sizes, children, self.states[parents])
        return list(running_totals(np, sizes).tolist())

    def __repr__(self) -> str:
        arcs = int(np.bitwise_count(self.parent_rows).sum())
        tables = (
            "no tables"
            if self.probabilities is None
            else f"{len(self.probabilities):,} probabilities"
        )
        return f"<Network {self.id}: {self.nodes} nodes, {arcs} arcs, {tables}>"
