"""A batch of Bayesian networks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from itertools import accumulate
from types import ModuleType
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries, simulation
from gpubn.analysis.queries import Nodes
from gpubn.analysis.simulation import Interventions
from gpubn.backends import choose_backend
from gpubn.graphs.space import Space
from gpubn.model.names import Node
from gpubn.model.network import Network, position
from gpubn.support import bits
from gpubn.support.arrays import Array, Ids, device_of, is_on_gpu, numbers, running_totals, to_host
from gpubn.support.values import Number

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _on_own_device(
    method: Callable[Concatenate["Networks", Arguments], Answer],
) -> Callable[Concatenate["Networks", Arguments], Answer]:
    """Runs a method on the GPU that holds the batch, whichever is CuPy's current one."""

    @wraps(method)
    def run(self: "Networks", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Answer:
        with device_of(self.states):
            return method(self, *arguments, **named)

    return run


@dataclass(frozen=True, eq=False, repr=False)
class Networks:
    """A batch of networks. Its arrays stay on the backend that made them."""

    xp: ModuleType
    settings: dict[str, Any]
    """The keywords, with the seed, that draw their run's networks again."""
    ids: Ids
    """Each network's number k in its run."""
    parent_rows: Array
    """uint32 (count, nodes, words): bit i % 32 of [k, j, i // 32] is the arc i → j."""
    states: Array
    """uint8 (count, nodes): each node's number of states."""
    probabilities: Array | None = None
    """float32: every network's tables, end to end."""
    offsets: Array | None = None
    """int64 (count + 1,): where each network's tables start in `probabilities`."""

    @property
    def nodes(self) -> int:
        return int(self.states.shape[1])

    @property
    def seed(self) -> int:
        return int(self.settings["seed"])

    @property
    def backend(self) -> str:
        return "numpy" if self.xp is np else "cuda"

    @property
    def nbytes(self) -> int:
        entries = 0 if self.probabilities is None else self.probabilities.size + 2 * len(self)
        return int(4 * (self.parent_rows.size + entries) + self.states.size)

    @_on_own_device
    def adjacency(self) -> Array:
        """bool (count, nodes, nodes): [k, i, j] is the arc i → j."""
        return bits.unpack(self.xp, self.parent_rows)

    @_on_own_device
    def statistics(self) -> dict[str, Array]:
        """Arrays of shape (count,), by name; docs/studies.md defines them."""
        return queries.statistics(self)

    @_on_own_device
    def d_separated(self, one: Nodes, other: Nodes, given: Nodes | None = None) -> Array:
        """bool (count,): whether `given` blocks every path between the two sets of nodes."""
        return queries.d_separated(self, one, other, given)

    @_on_own_device
    def markov_blanket(self, node: Node) -> Array:
        """bool (count, nodes): the node's parents, its children and their other parents."""
        return queries.markov_blanket(self, node)

    @_on_own_device
    def cpdag(self) -> Array:
        """Like `adjacency()`, with an arc that can point either way set both ways."""
        return queries.cpdag(self)

    @_on_own_device
    def simulate(
        self,
        rows: Number,
        seed: Number | None = None,
        do: Interventions | None = None,
        first_row: Number = 0,
    ) -> Array:
        """uint8 (count, rows, nodes), with the nodes in `do` held at their given states.

        A row depends only on its network, that network's id, the seed, `do` and the row's number.
        """
        return simulation.simulate(self, rows, seed, do, first_row)

    @_on_own_device
    def log_prob(self, data: Array) -> Array:
        """float64 (count, rows): each row's joint log-probability under its network.

        `data` is (count, rows, nodes), or (rows, nodes) to score the same rows under every network.
        """
        return simulation.log_prob(self, data)

    @_on_own_device
    def to_numpy(self) -> "Networks":
        """The same networks, on the host."""
        return self._moved(np, to_host)

    def to(self, backend: str) -> "Networks":
        """The same networks on "numpy", or on "cuda": CuPy's current device."""
        xp = choose_backend(backend).xp
        return self.to_numpy() if xp is np else self._moved(xp, xp.asarray)

    def _moved(self, xp: ModuleType, move: Callable[[Array], Array]) -> "Networks":
        arrays = (self.parent_rows, self.states, self.probabilities, self.offsets)
        return Networks(xp, self.settings, self.ids, *(a if a is None else move(a) for a in arrays))

    def without_tables(self) -> "Networks":
        return replace(
            self, settings=self.settings | {"cpts": False}, probabilities=None, offsets=None
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Network]:
        for at in range(0, len(self), 1024):
            host = self[at : at + 1024].to_numpy()
            yield from (host[index] for index in range(len(host)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Network: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Networks": ...
    def __getitem__(self, index: Any) -> "Network | Networks":
        """By a number, one network. By a slice, numbers or a mask, a batch."""
        if isinstance(index, slice):
            return self._select(range(len(self))[index], self.ids[index])
        if isinstance(index, list) or getattr(index, "ndim", 0) == 1:
            chosen = _positions(index, len(self))
            ids = self.ids
            return self._select(
                chosen, ids.start + ids.step * chosen if isinstance(ids, range) else ids[chosen]
            )
        at = position(int(index) if is_on_gpu(index) else index, len(self), "network")
        one = self[at : at + 1].to_numpy()
        return Network(
            int(one.ids[0]), one.parent_rows[0], one.states[0].astype(np.int64), one.probabilities
        )

    @_on_own_device
    def _select(self, chosen: Ids, ids: Ids) -> "Networks":
        xp = self.xp
        if isinstance(chosen, range) and chosen == range(len(self)):
            return self
        contiguous = isinstance(chosen, range) and chosen.step == 1 and len(chosen) > 0
        at = slice(chosen[0], chosen[-1] + 1) if contiguous else numbers(chosen, xp)
        graphs = Networks(xp, self.settings, ids, self.parent_rows[at], self.states[at])
        if self.probabilities is None or self.offsets is None:
            return graphs
        if contiguous:
            first, end = int(self.offsets[at.start]), int(self.offsets[at.stop])
            offsets = self.offsets[at.start : at.stop + 1] - first
            return replace(graphs, probabilities=self.probabilities[first:end], offsets=offsets)
        begins = self.offsets[:-1][at]
        offsets = running_totals(xp, self.offsets[1:][at] - begins)
        probabilities = choose_backend(self.backend).copy_spans(self.probabilities, begins, offsets)
        return replace(graphs, probabilities=probabilities, offsets=offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        """Modules cannot be pickled, so a batch travels, and arrives, as NumPy arrays."""
        host = self.to_numpy()
        return _on_host, (
            host.settings,
            host.ids,
            host.parent_rows,
            host.states,
            host.probabilities,
            host.offsets,
        )

    def __repr__(self) -> str:
        tables = (
            "no tables"
            if self.probabilities is None
            else f"{len(self.probabilities):,} probabilities"
        )
        about = [f"{self.nodes} nodes", tables, f"seed {self.seed}", f"on {self.backend}"]
        if "kind" in self.settings:
            space = Space(*(self.settings[field.name] for field in fields(Space)))
            about[:1] = [str(space), f"method {self.settings['method']}"]
        return f"<Networks: {len(self):,}; {'; '.join(about)}>"


def _positions(index: Any, count: int) -> NDArray[np.int64]:
    """What a mask or some numbers pick out, in time that depends on the index alone."""
    index = to_host(index)
    if index.dtype == bool:
        if index.shape != (count,):
            raise IndexError(f"the mask has {index.size:,} flags, and there are {count:,} networks")
        return np.flatnonzero(index)
    if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
        raise IndexError("networks are picked by a flat list of whole numbers, or by a mask")
    for extreme in (index.min(), index.max()) if index.size else ():
        position(extreme, count, "network")
    return index.astype(np.int64) % max(count, 1)


def _on_host(*held: Any) -> Networks:
    return Networks(np, *held)


def concatenate(batches: Sequence[Networks], ids: range) -> Networks:
    """Join batches of one run, whose networks in order are `ids`."""
    head, xp = batches[0], batches[0].xp
    if len(batches) == 1:
        return replace(head, ids=ids)
    parent_rows = xp.concatenate([batch.parent_rows for batch in batches])
    states = xp.concatenate([batch.states for batch in batches])
    offsets = [batch.offsets for batch in batches if batch.offsets is not None]
    if not offsets:
        return Networks(xp, head.settings, ids, parent_rows, states)
    probabilities: list[Array] = [batch.probabilities for batch in batches]
    earlier = accumulate(map(len, probabilities), initial=0)
    ends = [starts[1:] + before for starts, before in zip(offsets, earlier, strict=False)]
    tables = xp.concatenate(probabilities), xp.concatenate([offsets[0][:1], *ends])
    return Networks(xp, head.settings, ids, parent_rows, states, *tables)
