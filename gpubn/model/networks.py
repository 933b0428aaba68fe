"""A batch of Bayesian networks, as users see it."""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries, strengths
from gpubn.inputs.cases import Assignment, Given
from gpubn.inputs.likelihoods import Weights
from gpubn.inputs.names import Node
from gpubn.inputs.node_sets import Nodes, chosen_nodes
from gpubn.model import drawn_tables, questions
from gpubn.model.batch import Batch, positions
from gpubn.model.keywords import LawOptions, spelled_out
from gpubn.model.network import Network
from gpubn.model.origins import Origin, WithOrigin
from gpubn.support.arrays import Array, position, protected, to_host
from gpubn.support.files import PathName
from gpubn.support.values import name_list

if TYPE_CHECKING:
    from gpubn.store.reader import Store


class Networks(WithOrigin):
    """This is a batch of networks. Its arrays and answers stay on the backend that made them.

    It cannot be changed. A node is given by its number or its name, and so is a state.

    >>> import gpubn
    >>> nets = gpubn.sample(nodes=6, max_parents=2, count=100, seed=1)
    >>> sparse = nets[nets.statistics()["arcs"] <= 6]
    >>> sparse.adjacency().shape[1:], sparse[0].arc_count <= 6
    ((6, 6), True)
    """

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @property
    def names(self) -> list[str]:
        """These are the nodes' names: node0, node1, … unless they have their own."""
        return list(self.batch.names.nodes)

    @property
    def state_names(self) -> list[list[str]]:
        """These name, for each node, the states that it has in any of the networks."""
        with self.batch.selected():
            most = (
                to_host(self.batch.states.max(axis=0)).tolist() if len(self) else [0] * self.nodes
            )
        return self.batch.names.state_lists(most)

    @property
    def origin(self) -> Origin:
        """This says where the networks came from: they were `Drawn`, `Redrawn` or `Brought`."""
        return self.batch.origin

    @property
    def ids(self) -> range | np.ndarray:
        """These are the networks' numbers in their run."""
        ids = self.batch.ids
        return ids if isinstance(ids, range) else protected(ids)

    @property
    def states(self) -> Array:
        """This uint8 (count, nodes) has each node's number of states."""
        return protected(self.batch.states)

    @property
    def probabilities(self) -> Array | None:
        """This float32 array has every network's tables, flattened, end to end."""
        return protected(self.batch.tables.probabilities) if self.batch.tables else None

    @property
    def xp(self) -> ModuleType:
        """This is `numpy` or `cupy`, whichever holds the arrays."""
        return self.batch.xp

    @property
    def backend(self) -> str:
        """This is "numpy" or "cuda", whichever holds the arrays."""
        return "numpy" if self.xp is np else "cuda"

    @property
    def nbytes(self) -> int:
        """The arrays take this many bytes."""
        return self.batch.nbytes

    def adjacency(self) -> Array:
        """Return the graphs, as bool (count, nodes, nodes) with [k, i, j] for the arc i → j."""
        with self.batch.selected():
            return queries.adjacency(self.batch.parent_sets)

    def statistics(self, names: str | Sequence[str] | None = None) -> dict[str, Array]:
        """Measure the graphs, as arrays of shape (count,) by name; docs/studies.md defines them.

        With `names` it computes only those. "undirected_edges" and "class_size" come only so.

        >>> import gpubn
        >>> chain = gpubn.from_adjacency([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
        >>> chain.statistics(["arcs", "class_size"])
        {'arcs': array([2]), 'class_size': array([3.])}
        """
        with self.batch.selected():
            return queries.statistics(self.batch.parent_sets, name_list(names))

    def d_separated(self, one: Nodes, other: Nodes, given: Nodes | None = None) -> Array:
        """Say whether `given` blocks every path between two sets of nodes, as bool (count,).

        Each set is a node, a list of nodes, or a mask of shape (nodes,) or (count, nodes).
        An empty side is separated from anything. Raises ValueError if the sets overlap.

        >>> import gpubn
        >>> collider = gpubn.from_adjacency([[0, 0, 1], [0, 0, 1], [0, 0, 0]])
        >>> collider.d_separated(0, 1), collider.d_separated(0, 1, given=2)
        (array([ True]), array([False]))
        """
        with self.batch.selected():
            return questions.d_separated(self.batch, one, other, given)

    def markov_blanket(self, node: Node) -> Array:
        """Mark a node's parents, its children and their other parents, as bool (count, nodes)."""
        with self.batch.selected():
            return questions.markov_blanket(self.batch, node)

    def cpdag(self) -> Array:
        """Return `adjacency()`, with each arc that can point either way set both ways."""
        with self.batch.selected():
            return queries.cpdag(self.batch.parent_sets)

    def topological_order(self) -> Array:
        """List each network's nodes with every parent before its children, as (count, nodes).

        >>> import gpubn
        >>> gpubn.from_adjacency([[0, 0], [1, 0]]).topological_order().tolist()
        [[1, 0]]
        """
        with self.batch.selected():
            return queries.topological_order(self.batch.parent_sets)

    def mag(self, hidden: Nodes) -> Array:
        """Return the maximal ancestral graph over the nodes that are not hidden, in their order.

        It is like `adjacency()`, with i ↔ j set both ways, and has just the independences that
        the network implies among those nodes. `hidden` is a set, as in `d_separated`.

        >>> import gpubn
        >>> common_cause = gpubn.from_adjacency([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
        >>> common_cause.mag(hidden=[0]).tolist()
        [[[False, True], [True, False]]]
        """
        with self.batch.selected():
            return questions.mag(self.batch, hidden)

    def compare(self, learned: Any, against: str = "cpdag") -> dict[str, Array]:
        """Score learned DAGs or CPDAGs against the true graphs, as arrays of shape (count,).

        They are "shd"; the skeleton's "precision", "recall" and "f1"; and "direction_precision",
        "direction_recall" and "direction_f1". docs/learning.md defines them. `learned` has one
        graph, or one for each network, in any form that `gpubn.from_adjacency` takes.

        Against "cpdag", equivalent DAGs score the same, which suits observational data. Against
        "dag", every direction counts, which suits a learner that has interventions.

        >>> import gpubn
        >>> chain = gpubn.from_adjacency([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
        >>> chain.compare([[0, 0, 0], [1, 0, 0], [0, 1, 0]])["shd"].tolist()
        [0]
        >>> chain.compare([[0, 0, 0], [1, 0, 0], [0, 1, 0]], against="dag")["shd"].tolist()
        [2]
        """
        with self.batch.selected():
            return questions.compare(self.batch, learned, against)

    def arc_strengths(self) -> Array:
        """Measure how far each parent moves its child, from 0 to 1, shaped like `adjacency()`.

        For each setting of the other parents, it takes the largest total-variation distance between
        two table rows that differ only in this parent; then the mean over those settings.

        >>> import gpubn
        >>> tables = [[0.5, 0.5], [[1, 0], [0.25, 0.75]]]
        >>> gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables).arc_strengths().tolist()
        [[[0.0, 0.75], [0.0, 0.0]]]
        """
        with self.batch.selected():
            return strengths.arc_strengths(self.batch.arrays())

    def padded_tables(
        self, max_parents: int | None = None, max_states: int | None = None
    ) -> tuple[Array, Array]:
        """Return every node's parents and table, as two arrays of fixed shape.

        The parents are int64 (count, nodes, P), ascending and padded with -1. The tables are
        float32 (count, nodes, *[K] * P, K), padded with 0: a node with fewer than P parents has its
        table at index 0 of the later parents' axes. P and K are the batch's most parents and
        states, unless `max_parents` and `max_states` fix them, so that every batch has one shape.

        >>> import gpubn
        >>> nets = gpubn.sample(nodes=5, max_parents=2, states=(2, 3), count=10, seed=1)
        >>> [array.shape for array in nets.padded_tables(max_parents=2, max_states=4)]
        [(10, 5, 2), (10, 5, 4, 4, 4)]
        """
        with self.batch.selected():
            return questions.padded_tables(self.batch, max_parents, max_states)

    def simulate(
        self,
        rows: int,
        seed: int | None = None,
        do: Given = None,
        first_row: int = 0,
        given: Given = None,
        *,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> Array:
        """Draw data, as uint8 (count, rows, nodes), with the nodes in `do` held at their states.

        `do` is a dict; or an array like data, with `gpubn.MISSING` in the cells that are left free.

        A row depends only on its network, where that came from, the seed, `do` and the row's
        number. So batching changes nothing, and `first_row` continues a data set.

        With `given` or `likelihoods`, as in `marginals`, the rows are exact, independent draws from
        the posterior. With impossible="nan", impossible evidence gets rows of `gpubn.MISSING`.

        >>> import gpubn
        >>> data = gpubn.sample(nodes=4, count=3).simulate(1000, do={"node2": 1})
        >>> data.shape, int(data[:, :, 2].min())
        ((3, 1000, 4), 1)
        """
        with self.batch.selected():
            return questions.simulate(
                self.batch, rows, seed, do, first_row, given, likelihoods, impossible
            )

    def log_prob(
        self, data: Any = None, do: Given = None, *, likelihoods: Weights | None = None
    ) -> Array:
        """Return each row's joint log-probability under its network, as float64 (count, rows).

        `data` is (count, rows, nodes), or (rows, nodes) to score the same rows under every network.
        It may be a data frame or the path of a CSV or Parquet file, which are matched by name.
        Missing cells (`gpubn.MISSING`, -1, NaN or masked) are summed out by exact inference.
        A dict of nodes and states, as `marginals` takes, gives (count,).
        `do` is as in `simulate`, and the cells that it forces add nothing. `likelihoods` is as in
        `marginals`, and multiplies each assignment's probability by its weights as they stand.

        >>> import gpubn
        >>> coin = gpubn.from_adjacency([[0]], names=["toss"], tables=[[0.5, 0.5]])
        >>> coin.log_prob({"toss": [0, 1]}).round(3)
        array([[-0.693, -0.693]])
        """
        with self.batch.selected():
            return questions.log_prob(self.batch, data, do, likelihoods)

    def marginals(
        self,
        given: Given = None,
        *,
        do: Assignment | None = None,
        nodes: Nodes | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> Array:
        """Return each node's exact distribution, as float32 (count, nodes, most states).

        It is 0 past a node's own states. With `nodes`, it has only those, in that order, and does
        only the work that they need. `do` is a dict of interventions.

        `given` is a dict of nodes and states; or an array or a frame like data, with
        `gpubn.MISSING` where nothing is observed, which adds an axis of rows after the first.

        `likelihoods` is soft evidence: a dict that gives nodes a weight for each state, as a list
        or as a dict by state. An array (rows, states) or (count, rows, states) has rows too.

        Impossible evidence raises ImpossibleEvidenceError or, with impossible="nan", gets NaN.
        A question that does not fit in memory raises TooWideError.

        >>> import gpubn
        >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.4, 0.6]]]
        >>> nets = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)
        >>> nets.marginals({"wet": 1})[0, 0].round(3)
        array([0.4, 0.6], dtype=float32)
        >>> nets.marginals(nodes=["rain"], likelihoods={"wet": [1, 6]}).round(3)
        array([[[0.6, 0.4]]], dtype=float32)
        """
        with self.batch.selected():
            return questions.marginals(self.batch, given, do, nodes, likelihoods, impossible)

    def joint(
        self,
        nodes: Nodes,
        given: Given = None,
        *,
        do: Assignment | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> Array:
        """Return the exact joint distribution of some nodes, as float32 (count, *their states).

        Each node has an axis, in the order of `nodes`, which is as long as its most states in the
        batch, with 0 past its own. The other arguments are as in `marginals`.

        >>> import gpubn
        >>> tables = [[0.5, 0.5], [[1, 0], [0.25, 0.75]]]
        >>> nets = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)
        >>> nets.joint(["wet", "rain"]).tolist()
        [[[0.5, 0.125], [0.0, 0.375]]]
        """
        with self.batch.selected():
            return questions.joint(self.batch, nodes, given, do, likelihoods, impossible)

    def most_probable(
        self,
        given: Given = None,
        *,
        do: Assignment | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> Array:
        """Return the most probable states that agree with the evidence, as uint8 (count, nodes).

        The arguments are as in `marginals`. With impossible="nan", impossible evidence gets
        `gpubn.MISSING` for every node.

        >>> import gpubn
        >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.4, 0.6]]]
        >>> nets = gpubn.from_adjacency([[0, 1], [0, 0]], tables=tables)
        >>> nets.most_probable().tolist(), nets.most_probable({1: 1}).tolist()
        ([[0, 0]], [[1, 1]])
        """
        with self.batch.selected():
            return questions.most_probable(self.batch, given, do, likelihoods, impossible)

    @spelled_out
    def redraw(
        self,
        *,
        nodes: Nodes | None = None,
        seed: int | None = None,
        **law: Unpack[LawOptions],
    ) -> "Networks":
        """Keep the graphs, names and states, and draw fresh tables for `nodes`, or else for all.

        The keywords are those of `gpubn.sample`. If none shapes the tables, their law stays.

        >>> import gpubn
        >>> nets = gpubn.sample(nodes=4, count=3, seed=1)
        >>> changed = nets.redraw(nodes=[3], seed=2)
        >>> [bool((changed[0].cpt(node) == nets[0].cpt(node)).all()) for node in range(4)]
        [True, True, True, False]
        """
        with self.batch.selected():
            some = chosen_nodes(self.batch, nodes)
            origin = drawn_tables.redrawn_origin(self.batch, law, seed, some)
            return Networks(drawn_tables.redraw(self.batch, origin))

    def save(self, path: PathName, *, overwrite: bool = False) -> "Store":
        """Write a store, which `gpubn.load` opens with these networks, in this order.

        >>> import gpubn
        >>> store = gpubn.sample(count=10, seed=1)[[7, 2]].save("picked")
        >>> store.ids.tolist()
        [7, 2]
        """
        from gpubn.api.save import save_batch

        return save_batch(self.batch, path, overwrite)

    def to_numpy(self) -> "Networks":
        """Return the same networks, on the host."""
        return self.to("numpy")

    def to(self, backend: str) -> "Networks":
        """Return the same networks on "numpy", or on "cuda", which is CuPy's current device."""
        return Networks(self.batch.to(backend))

    def without_tables(self) -> "Networks":
        """Return the same graphs and state counts, with no tables."""
        return Networks(self.batch.without_tables())

    def __len__(self) -> int:
        return len(self.batch)

    def __iter__(self) -> Iterator[Network]:
        for begin in range(0, len(self), 1024):
            host = self.batch[begin : begin + 1024].to("numpy")
            yield from (Network(host[at : at + 1]) for at in range(len(host)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Network: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Networks": ...
    def __getitem__(self, index: Any) -> "Network | Networks":
        """Pick one network by a number, or a batch by a slice, numbers or a mask."""
        if isinstance(index, slice):
            return Networks(self.batch[index])
        if picks_several(index):
            return Networks(self.batch[positions(index, len(self))])
        at = position(index, len(self), "network")
        return Network(self.batch[at : at + 1].to("numpy"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A batch travels, and arrives, as NumPy arrays."""
        return Networks, (self.batch.to("numpy"),)

    def __repr__(self) -> str:
        lines = self.origin.lines()
        about = [lines.get("space", f"{self.nodes} nodes"), self.batch.table_size]
        about += [f"{name} {lines[name]}" for name in ("method", "seed") if name in lines]
        return f"<Networks: {len(self):,}; {'; '.join(about)}; on {self.backend}>"


def picks_several(index: Any) -> bool:
    if isinstance(index, tuple | str):
        raise IndexError("networks are picked by a number, a slice, a list of numbers or a mask")
    return isinstance(index, list | range) or getattr(index, "ndim", 0) > 0
