"""One Bayesian network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpubn.analysis import queries, strengths
from gpubn.backends import choose_backend
from gpubn.inputs.cases import Assignment, Given
from gpubn.inputs.names import Node
from gpubn.inputs.node_sets import Nodes, chosen_nodes
from gpubn.model import drawn_tables, graph_questions, questions
from gpubn.model.batch import Batch, graph_bytes, network_range
from gpubn.model.structure import Structure, origin_of_copies
from gpubn.support import bits
from gpubn.support.arrays import Bools, Floats, Ints, protected, running_totals
from gpubn.support.files import PathName, user_path
from gpubn.support.memory import check_networks_fit
from gpubn.support.reports import printable
from gpubn.support.values import Number, counted, name_list
from gpubn.tables.prior import table_law

if TYPE_CHECKING:
    from gpubn.model.networks import Networks


class Network:
    """One network, on the host. It cannot be changed: its arrays are read-only.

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
        """Its number k in the run that drew it."""
        return int(self.batch.ids[0])

    @property
    def name(self) -> str:
        """The one that its file gave it, or else network<id>."""
        return self.batch.names.title or f"network{self.id}"

    @property
    def nodes(self) -> int:
        """How many it has."""
        return self.batch.nodes

    @property
    def names(self) -> list[str]:
        """Each node's name: node0, node1, … unless it has its own."""
        return list(self.batch.names.nodes)

    @property
    def state_names(self) -> list[list[str]]:
        """For each node, each state's name: state0, state1, … unless it has its own."""
        names = self.batch.names
        return [list(names.of_states(*each)) for each in enumerate(self.states.tolist())]

    @cached_property
    def states(self) -> Ints:
        """Each node's number of states."""
        return protected(self.batch.states[0].astype(np.int64))

    @property
    def probabilities(self) -> Floats | None:
        """Every node's table, flattened, end to end."""
        return protected(self.batch.tables.probabilities) if self.batch.tables else None

    @property
    def arc_count(self) -> int:
        return int(np.bitwise_count(self.batch.parent_sets).sum())

    def adjacency(self) -> Bools:
        """[i, j] is the arc i → j."""
        return queries.adjacency(self.batch.parent_sets)[0]

    def arcs(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs, in order."""
        children, parents = self._children_and_parents
        return sorted(zip(parents.tolist(), children.tolist(), strict=True))

    def parents(self, node: Node) -> tuple[int, ...]:
        """Their numbers, in ascending order."""
        return self.all_parents[self.batch.names.node_number(node)]

    def cpt(self, node: Node) -> Floats:
        """P(node | parents), with an axis for each of `parents(node)` and then the node's own."""
        probabilities = self.batch.require_tables().probabilities
        at = self.batch.names.node_number(node)
        table = probabilities[self.table_starts[at] : self.table_starts[at + 1]]
        return protected(table.reshape(self.states[[*self.all_parents[at], at]]))

    def statistics(self, names: str | Sequence[str] | None = None) -> dict[str, int | float]:
        """As `Networks.statistics`."""
        found = queries.statistics(self.batch.parent_sets, name_list(names))
        return {name: values[0].item() for name, values in found.items()}

    def d_separated(self, one: Nodes, other: Nodes, given: Nodes | None = None) -> bool:
        """As `Networks.d_separated`."""
        return bool(questions.d_separated(self.batch, one, other, given)[0])

    def markov_blanket(self, node: Node) -> Bools:
        """As `Networks.markov_blanket`."""
        return questions.markov_blanket(self.batch, node)[0]

    def cpdag(self) -> Bools:
        """As `Networks.cpdag`."""
        return queries.cpdag(self.batch.parent_sets)[0]

    def topological_order(self) -> NDArray[np.signedinteger[Any]]:
        """As `Networks.topological_order`."""
        return queries.topological_order(self.batch.parent_sets)[0]

    def mag(self, hidden: Nodes) -> Bools:
        """As `Networks.mag`."""
        return graph_questions.mag(self.batch, hidden)[0]

    def compare(self, learned: Any) -> dict[str, int | float]:
        """As `Networks.compare`."""
        scores = graph_questions.compare(self.batch, learned)
        return {name: values[0].item() for name, values in scores.items()}

    def arc_strengths(self) -> Floats:
        """As `Networks.arc_strengths`."""
        return strengths.arc_strengths(self.batch.arrays())[0]

    def simulate(
        self,
        rows: Number,
        seed: Number | None = None,
        do: Given | None = None,
        first_row: Number = 0,
        given: Given | None = None,
    ) -> NDArray[np.uint8]:
        """As `Networks.simulate`, and the same rows as it gives this network."""
        return questions.simulate(self.batch, rows, seed, do, first_row, given)[0]

    def log_prob(self, data: Any, do: Given | None = None) -> NDArray[np.float64]:
        """As `Networks.log_prob`."""
        return questions.log_prob(self.batch, data, do)[0]

    def marginals(self, given: Given | None = None, *, do: Assignment | None = None) -> Floats:
        """As `Networks.marginals`."""
        return questions.marginals(self.batch, given, do)[0]

    def most_probable(
        self, given: Given | None = None, *, do: Assignment | None = None
    ) -> NDArray[np.uint8]:
        """As `Networks.most_probable`."""
        return questions.most_probable(self.batch, given, do)[0]

    def redraw(
        self,
        count: Number = 1,
        *,
        nodes: Nodes | None = None,
        alpha: Number | None = None,
        min_probability: Number | None = None,
        min_strength: Number | None = None,
        zeros: Number | None = None,
        seed: Number | None = None,
        first: Number = 0,
        backend: str = "auto",
    ) -> "Networks":
        """`count` networks with this graph, names and states, and fresh tables.

        With `nodes`, only their tables are new. The other keywords are those of `gpubn.sample`.

        >>> import gpubn
        >>> net = gpubn.sample(nodes=5, seed=1)[0]
        >>> copies = net.redraw(count=100, alpha=0.5, seed=2)
        >>> len(copies), copies[99].arcs() == net.arcs()
        (100, True)
        """
        from gpubn.model.networks import Networks

        law = table_law(locals())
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
        """A batch of this network alone, on "numpy" or "cuda"."""
        from gpubn.model.networks import Networks

        return Networks(self.batch.to(backend))

    def write(self, path: PathName, format: str | None = None, overwrite: bool = False) -> None:
        """Save as xmlbif, bif, net, xdsl, uai, dot, modelstring or csv.

        Without `format`, the path's ending decides. XMLBIF's is .bifxml.
        """
        from gpubn.formats.writer import write_network

        write_network(self, user_path(path), format, overwrite)

    def save(self, path: PathName, *, overwrite: bool = False) -> Any:
        """As `Networks.save`: a store of this network alone."""
        return self.to("numpy").save(path, overwrite=overwrite)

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
    def structure(self) -> Structure:
        """Its graph, states and names."""
        return Structure(tuple(self.all_parents), tuple(self.states.tolist()), self.batch.names)

    @cached_property
    def all_parents(self) -> tuple[tuple[int, ...], ...]:
        """`parents(node)` for every node."""
        children, parents = self._children_and_parents
        listed, starts = parents.tolist(), children.searchsorted(np.arange(self.nodes + 1)).tolist()
        return tuple([tuple(listed[start:end]) for start, end in pairwise(starts)])

    @cached_property
    def table_starts(self) -> tuple[int, ...]:
        """Where each table starts in `probabilities`, and where the last one ends."""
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
        """What a notebook shows. With None, it falls back to `repr`."""
        from gpubn.pictures.network import notebook_picture

        return notebook_picture(self)

    def __repr__(self) -> str:
        sizes = f"{counted(self.nodes, 'node')}, {counted(self.arc_count, 'arc')}"
        name = printable(self.batch.names.title or str(self.id))
        return f"<Network {name}: {sizes}, {self.batch.table_size}>"
