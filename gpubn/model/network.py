"""One Bayesian network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries, strengths
from gpubn.backends import choose_backend
from gpubn.inputs.cases import Assignment, Given
from gpubn.inputs.likelihoods import Weights
from gpubn.inputs.names import Node
from gpubn.inputs.node_sets import Nodes, chosen_nodes
from gpubn.model import drawn_tables, questions
from gpubn.model.batch import Batch, graph_bytes, network_range
from gpubn.model.keywords import LawOptions, spelled_out
from gpubn.model.origins import Origin, WithOrigin
from gpubn.model.structure import Structure, origin_of_copies
from gpubn.support import bits
from gpubn.support.arrays import protected, running_totals
from gpubn.support.files import PathName, user_path
from gpubn.support.memory import check_networks_fit
from gpubn.support.reports import printable
from gpubn.support.values import counted, name_list

if TYPE_CHECKING:
    from gpubn.model.networks import Networks
    from gpubn.store.reader import Store


class Network(WithOrigin):
    """This is one network, on the host. It cannot be changed: its arrays are read-only.

    A node is given by its number or its name, and so is a state. Each query of `Networks` works
    here too, and its answer lacks the first axis.

    >>> import gpubn
    >>> tables = [[0.8, 0.2], [[0.9, 0.1], [0.25, 0.75]]]
    >>> net = gpubn.from_adjacency([[0, 1], [0, 0]], names=["rain", "wet"], tables=tables)[0]
    >>> net.parents("wet"), net.cpt("wet")[1].tolist()
    ((0,), [0.25, 0.75])
    >>> net.simulate(100, do={"rain": 1}, seed=1).shape
    (100, 2)
    """

    def __init__(self, batch: Batch) -> None:
        """`batch` holds this network alone, on the host."""
        self.batch = batch

    @property
    def id(self) -> int:
        """This is the network's number in the run that drew it."""
        return int(self.batch.ids[0])

    @property
    def name(self) -> str:
        """This is the name that its file gave it, or else `network` and its id."""
        return self.batch.names.title or f"network{self.id}"

    @property
    def names(self) -> list[str]:
        """These are the nodes' names: node0, node1, … unless they have their own."""
        return list(self.batch.names.nodes)

    @property
    def state_names(self) -> list[list[str]]:
        """These are the names of each node's states: state0, state1, … or their own."""
        return self.batch.names.state_lists(self.states.tolist())

    @property
    def origin(self) -> Origin:
        """This says where the network came from: it was `Drawn`, `Redrawn` or `Brought`."""
        return self.batch.origin

    @cached_property
    def states(self) -> np.ndarray:
        """This has each node's number of states."""
        return protected(self.batch.states[0].astype(np.int64))

    @property
    def probabilities(self) -> np.ndarray | None:
        """This has every node's table, flattened, end to end."""
        return protected(self.batch.tables.probabilities) if self.batch.tables else None

    @property
    def arc_count(self) -> int:
        """The graph has this many arcs."""
        return int(np.bitwise_count(self.batch.parent_sets).sum())

    def adjacency(self) -> np.ndarray:
        """Return the graph as a matrix, with [i, j] for the arc i → j."""
        return queries.adjacency(self.batch.parent_sets)[0]

    def arcs(self) -> list[tuple[int, int]]:
        """List the arcs in order, as (parent, child) pairs."""
        children, parents = self._children_and_parents
        return sorted(zip(parents.tolist(), children.tolist(), strict=True))

    def parents(self, node: Node) -> tuple[int, ...]:
        """Return the numbers of a node's parents, in ascending order."""
        return self.all_parents[self.batch.names.node_number(node)]

    def cpt(self, node: Node) -> np.ndarray:
        """Return P(node | parents), with an axis for each of `parents(node)`, then the node's."""
        probabilities = self.batch.require_tables().probabilities
        at = self.batch.names.node_number(node)
        table = probabilities[self.table_starts[at] : self.table_starts[at + 1]]
        return protected(table.reshape(self.states[[*self.all_parents[at], at]]))

    def statistics(self, names: str | Sequence[str] | None = None) -> dict[str, int | float]:
        """Measure the graph: the usual statistics by name, or only those in `names`."""
        found = queries.statistics(self.batch.parent_sets, name_list(names))
        return {name: values[0].item() for name, values in found.items()}

    def d_separated(self, one: Nodes, other: Nodes, given: Nodes | None = None) -> bool:
        """Say whether `given` blocks every path between two nodes, or two sets of nodes."""
        return bool(questions.d_separated(self.batch, one, other, given)[0])

    def markov_blanket(self, node: Node) -> np.ndarray:
        """Return a mask of a node's parents, its children and their other parents."""
        return questions.markov_blanket(self.batch, node)[0]

    def cpdag(self) -> np.ndarray:
        """Return `adjacency()`, with each arc that can point either way set both ways."""
        return queries.cpdag(self.batch.parent_sets)[0]

    def topological_order(self) -> np.ndarray:
        """List the nodes with every parent before its children."""
        return queries.topological_order(self.batch.parent_sets)[0]

    def mag(self, hidden: Nodes) -> np.ndarray:
        """Return the maximal ancestral graph over the nodes that are not hidden."""
        return questions.mag(self.batch, hidden)[0]

    def compare(self, learned: Any, against: str = "cpdag") -> dict[str, int | float]:
        """Score a learned DAG or CPDAG against this network's "cpdag", or against its "dag".

        `Networks.compare` names the scores.
        """
        scores = questions.compare(self.batch, learned, against)
        return {name: values[0].item() for name, values in scores.items()}

    def arc_strengths(self) -> np.ndarray:
        """Return a matrix of how far each parent moves its child, from 0 to 1."""
        return strengths.arc_strengths(self.batch.arrays())[0]

    def padded_tables(
        self, max_parents: int | None = None, max_states: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the parents, as (nodes, P), and the tables, as (nodes, *[K] * P, K).

        They are padded with -1 and with 0, to `max_parents` and `max_states` if those are given.
        """
        parents, tables = questions.padded_tables(self.batch, max_parents, max_states)
        return parents[0], tables[0]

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
    ) -> np.ndarray:
        """Draw data, as uint8 (rows, nodes).

        `do` forces nodes, and `given` or `likelihoods` draws from the posterior. The rows are those
        that `Networks.simulate` gives this network in any batch.
        """
        return questions.simulate(
            self.batch, rows, seed, do, first_row, given, likelihoods, impossible
        )[0]

    def log_prob(
        self, data: Any = None, do: Given = None, *, likelihoods: Weights | None = None
    ) -> np.ndarray:
        """Return each row's joint log-probability, with missing cells summed out.

        `data` is an array, a data frame, a file's path, or a dict of nodes and states.
        """
        return questions.log_prob(self.batch, data, do, likelihoods)[0]

    def marginals(
        self,
        given: Given = None,
        *,
        do: Assignment | None = None,
        nodes: Nodes | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> np.ndarray:
        """Return each node's exact distribution, as float32 (nodes, most states).

        `given` is a dict of nodes and states. An array or a frame adds a first axis of rows.
        `nodes` picks some nodes, and `likelihoods` gives nodes a weight for each state. With
        impossible="nan", impossible evidence gets NaN, and raises no error.
        """
        return questions.marginals(self.batch, given, do, nodes, likelihoods, impossible)[0]

    def joint(
        self,
        nodes: Nodes,
        given: Given = None,
        *,
        do: Assignment | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> np.ndarray:
        """Return the exact joint distribution of some nodes, with an axis for each in turn.

        The other arguments are as in `marginals`.
        """
        return questions.joint(self.batch, nodes, given, do, likelihoods, impossible)[0]

    def most_probable(
        self,
        given: Given = None,
        *,
        do: Assignment | None = None,
        likelihoods: Weights | None = None,
        impossible: str = "raise",
    ) -> np.ndarray:
        """Return the most probable state of all the nodes together, given the evidence."""
        return questions.most_probable(self.batch, given, do, likelihoods, impossible)[0]

    @spelled_out
    def redraw(
        self,
        count: int = 1,
        *,
        nodes: Nodes | None = None,
        seed: int | None = None,
        first: int = 0,
        backend: str = "auto",
        **law: Unpack[LawOptions],
    ) -> "Networks":
        """Draw `count` networks with this graph, names and states, and fresh tables.

        With `nodes`, only their tables are new. The other keywords are those of `gpubn.sample`.

        >>> import gpubn
        >>> net = gpubn.sample(nodes=5, seed=1)[0]
        >>> copies = net.redraw(count=100, alpha=0.5, seed=2)
        >>> len(copies), copies[99].arcs() == net.arcs()
        (100, True)
        """
        from gpubn.model.networks import Networks

        chosen, ids = choose_backend(backend), network_range(first, count)
        some = chosen_nodes(self.batch, nodes)
        origin = origin_of_copies(self.batch, law, seed, some)
        size = graph_bytes(self.nodes) + 4 * self.structure.entries
        remedy = "take them in batches from gpubn.stream(structure=...)"
        check_networks_fit(chosen.free_bytes, len(ids), size, remedy)
        with chosen.selected():
            copies = self.structure.repeated(chosen.xp, origin, ids)
            if some is not None:
                kept = self.batch.to(chosen.name)[np.zeros(len(ids), np.int64)]
                copies = replace(copies, tables=kept.require_tables())
            return Networks(drawn_tables.redraw(copies, origin))

    def to(self, backend: str) -> "Networks":
        """Return a batch of this network alone, on "numpy" or "cuda"."""
        from gpubn.model.networks import Networks

        return Networks(self.batch.to(backend))

    def write(self, path: PathName, format: str | None = None, overwrite: bool = False) -> None:
        """Write the network as xmlbif, bif, net, xdsl, uai, dot, modelstring or csv.

        Without `format`, the path's ending decides. XMLBIF's is .bifxml.
        """
        from gpubn.formats.writer import write_network

        write_network(self, user_path(path), format, overwrite)

    def save(self, path: PathName, *, overwrite: bool = False) -> "Store":
        """Write a store of this network alone, which `gpubn.load` opens."""
        return self.to("numpy").save(path, overwrite=overwrite)

    def to_networkx(self) -> Any:
        """Return a `networkx.DiGraph`. Its nodes carry `states`, and `cpt` if there are tables."""
        from gpubn.formats.converters import to_networkx

        return to_networkx(self)

    def to_pgmpy(self) -> Any:
        """Return the network as a `pgmpy.models.DiscreteBayesianNetwork`."""
        from gpubn.formats.converters import to_pgmpy

        return to_pgmpy(self)

    def to_pyagrum(self) -> Any:
        """Return the network as a `pyagrum.BayesNet`."""
        from gpubn.formats.converters import to_pyagrum

        return to_pyagrum(self)

    @cached_property
    def structure(self) -> Structure:
        """This is the network's graph, states and names."""
        return Structure(tuple(self.all_parents), tuple(self.states.tolist()), self.batch.names)

    @cached_property
    def all_parents(self) -> tuple[tuple[int, ...], ...]:
        """This has `parents(node)` for every node."""
        children, parents = self._children_and_parents
        listed, starts = parents.tolist(), children.searchsorted(np.arange(self.nodes + 1)).tolist()
        return tuple([tuple(listed[start:end]) for start, end in pairwise(starts)])

    @cached_property
    def table_starts(self) -> tuple[int, ...]:
        """These are where each table starts in `probabilities`, and where the last one ends."""
        children, parents = self._children_and_parents
        sizes = self.states.copy()
        np.multiply.at(sizes, children, self.states[parents])
        return tuple(running_totals(np, sizes).tolist())

    @cached_property
    def _children_and_parents(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return bits.arcs_of(self.batch.parent_sets)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.batch,)

    def _repr_svg_(self) -> str | None:
        """Return the picture that a notebook shows. With None, it falls back to `repr`."""
        from gpubn.pictures.network import notebook_picture

        return notebook_picture(self)

    def __repr__(self) -> str:
        sizes = f"{counted(self.nodes, 'node')}, {counted(self.arc_count, 'arc')}"
        name = printable(self.batch.names.title or str(self.id))
        return f"<Network {name}: {sizes}, {self.batch.table_size}>"
