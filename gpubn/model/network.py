"""One Bayesian network."""

import operator
import os
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gpubn.model.names import Node, node_number
from gpubn.support import bits
from gpubn.support.arrays import running_totals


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

    @property
    def arc_count(self) -> int:
        return int(np.bitwise_count(self.parent_rows).sum())

    def adjacency(self) -> NDArray[np.bool_]:
        """[i, j] is the arc i → j."""
        return np.asarray(bits.unpack(np, self.parent_rows[None])[0])

    def arcs(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs, in order."""
        children, parents = self._children_and_parents
        return sorted(zip(parents.tolist(), children.tolist(), strict=True))

    def parents(self, node: Node) -> tuple[int, ...]:
        """In ascending order."""
        return self.all_parents[node_number(node, self.nodes)]

    def cpt(self, node: Node) -> NDArray[np.float32]:
        """P(node | parents), with an axis for each of `parents(node)` and then the node's own."""
        probabilities = self.require_tables()
        at = node_number(node, self.nodes)
        table = probabilities[self.table_starts[at] : self.table_starts[at + 1]]
        return table.reshape(self.states[[*self.all_parents[at], at]])

    def require_tables(self) -> NDArray[np.float32]:
        """`probabilities`, or a ValueError if there are none."""
        if self.probabilities is None:
            raise ValueError("this network has no tables: it was drawn with cpts=False (--no-cpts)")
        return self.probabilities

    def write(
        self, path: str | os.PathLike[str], format: str | None = None, overwrite: bool = False
    ) -> None:
        """Save as xmlbif, bif, net, uai, dot, modelstring or csv.

        Without `format`, the path's ending decides. XMLBIF's is .bifxml.
        """
        from gpubn.formats.writing import write_network
        from gpubn.support.files import user_path

        write_network(self, user_path(path), format, overwrite)

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph`. Its nodes carry `states`, and `cpt` if there are tables."""
        from gpubn.formats.converters import to_networkx

        return to_networkx(self)

    def to_pgmpy(self) -> Any:
        """A `pgmpy.models.DiscreteBayesianNetwork`."""
        from gpubn.formats.converters import to_pgmpy

        return to_pgmpy(self)

    def to_pyagrum(self) -> Any:
        """A `pyagrum.BayesNet`."""
        from gpubn.formats.converters import to_pyagrum

        return to_pyagrum(self)

    @cached_property
    def all_parents(self) -> list[tuple[int, ...]]:
        """`parents(node)` for every node."""
        children, parents = self._children_and_parents
        listed, starts = parents.tolist(), children.searchsorted(np.arange(self.nodes + 1)).tolist()
        return [tuple(listed[start:end]) for start, end in pairwise(starts)]

    @cached_property
    def table_starts(self) -> list[int]:
        """Where each table starts in `probabilities`, and where the last one ends."""
        children, parents = self._children_and_parents
        sizes = self.states.copy()
        np.multiply.at(sizes, children, self.states[parents])
        return list(running_totals(np, sizes).tolist())

    @cached_property
    def _children_and_parents(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return bits.arcs_of(self.parent_rows)

    def _repr_svg_(self) -> str | None:
        """What a notebook shows. With None, it falls back to `repr`."""
        from gpubn.pictures.drawing import notebook_picture

        return notebook_picture(self)

    def __repr__(self) -> str:
        tables = (
            "no tables"
            if self.probabilities is None
            else f"{len(self.probabilities):,} probabilities"
        )
        return f"<Network {self.id}: {self.nodes} nodes, {self.arc_count} arcs, {tables}>"
