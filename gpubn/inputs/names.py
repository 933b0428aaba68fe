"""What networks, nodes and states are called, and how a user may refer to them."""

import difflib
import operator
import reprlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from gpubn.inputs.vocabulary import Vocabulary, listed, plain_value, quoted, vocabulary_of
from gpubn.inputs.vocabulary import default_state_names as default_state_names
from gpubn.tables.prior import MAX_STATES

Node: TypeAlias = int | str


@lru_cache(maxsize=8)
def default_node_names(nodes: int) -> tuple[str, ...]:
    return tuple(f"node{node}" for node in range(nodes))


@dataclass(frozen=True)
class Names:
    """These are the names that all networks of a batch share. Check a user's with `Names.of`."""

    nodes: tuple[str, ...]
    states: tuple[tuple[str, ...], ...] | None = None
    """These name each node's states. If None, those are state0, state1, and so on."""
    title: str | None = None
    """This is the network's own name. If None, it is named by its number."""

    @classmethod
    def default(cls, nodes: int) -> "Names":
        return cls(default_node_names(nodes))

    @classmethod
    def of(
        cls,
        nodes: Iterable[object],
        states: Iterable[Iterable[object]] | None = None,
        title: str | None = None,
    ) -> "Names":
        """Turn each name into text. Raise ValueError if one is empty or is used twice."""
        node_names = _checked(nodes, "node")
        if states is None:
            return cls(node_names, None, title or None)
        lists = list(states)
        if len(lists) != len(node_names):
            raise ValueError(
                f"there are {len(node_names)} nodes, and state names for {len(lists)} nodes"
            )
        state_names = tuple(map(_checked, lists, repeat("state"), node_names))
        ordinary = all(own == default_state_names(len(own)) for own in state_names)
        return cls(node_names, None if ordinary else state_names, title or None)

    @property
    def are_default(self) -> bool:
        return self == Names.default(len(self.nodes))

    def of_states(self, node: int, states: int) -> tuple[str, ...]:
        """Return the names of a node's states, given how many it has."""
        return default_state_names(states) if self.states is None else self.states[node]

    def state_lists(self, counts: Iterable[int]) -> list[list[str]]:
        """Return the names of every node's states, given how many each has."""
        return [list(self.of_states(*each)) for each in enumerate(counts)]

    def shown(self, node: int) -> str:
        """Name a node as messages refer to it."""
        return str(node) if self.nodes[node] == f"node{node}" else repr(self.nodes[node])

    def node_number(self, node: Node) -> int:
        """Return the position of a node that is given alone, where an integer is a position.

        >>> [Names.of(["rain", "wet"]).node_number(node) for node in (1, "wet", " Wet", "1")]
        [1, 1, 1, 1]
        """
        value = plain_value(node)
        if isinstance(value, str):
            return self.labelled(value)
        if isinstance(value, SupportsIndex) and not isinstance(value, bool | np.bool_):
            number = operator.index(value)
            if 0 <= number < len(self.nodes):
                return number
        raise ValueError(self.no_node(value))

    def labelled(self, label: object) -> int:
        """Return the position of the node that a label means, such as a dict's key."""
        found = self.find_node(label)
        if found is None:
            raise ValueError(self.no_node(label))
        return found

    def find_node(self, label: object) -> int | None:
        """Find the node that a label means, as `labelled` does, or return None."""
        try:
            return self._node_vocabulary.find(plain_value(label))
        except ValueError as doubt:
            raise ValueError(f"as a node's label, {doubt}") from None

    def no_node(self, label: object) -> str:
        return f"there is no node {quoted(label)}: {self.hint_for(label)}"

    def hint_for(self, label: object) -> str:
        """Return some help for a user whose label means no node."""
        if not isinstance(label, str) or self.nodes == default_node_names(len(self.nodes)):
            return f"the nodes are 0 to {len(self.nodes) - 1}"
        close = difflib.get_close_matches(label, self.nodes, 1)
        return f"did you mean {close[0]!r}?" if close else f"there are {listed(self.nodes)}"

    def state_vocabulary(self, node: int) -> Vocabulary:
        """Return what reads a node's states. With default names, it knows more than there are."""
        return vocabulary_of(self.of_states(node, MAX_STATES))

    def to_record(self) -> dict[str, Any] | None:
        """Return the names as plain values, for JSON."""
        fields = {"nodes": self.nodes, "states": self.states, "title": self.title}
        return None if self.are_default else fields

    @cached_property
    def known_pairs(self) -> dict[tuple[Any, Any], tuple[int, int]]:
        """This keeps the node and the state that each label and value have been found to mean."""
        return {}

    @cached_property
    def _node_vocabulary(self) -> Vocabulary:
        return Vocabulary(self.nodes)


def _checked(names: Iterable[object], noun: str, node: str | None = None) -> tuple[str, ...]:
    is_listed = isinstance(names, list) or (
        isinstance(names, Iterable) and not isinstance(names, str | bytes | set | frozenset)
    )
    texts = tuple(map(str, names)) if is_listed else ("",)
    if "" not in texts and len(set(texts)) == len(texts):
        return texts
    whose = "" if node is None else f" of node {node!r}"
    if not is_listed:
        raise ValueError(f"the {noun} names{whose} must be a list, not {reprlib.repr(names)}")
    if "" in texts:
        raise ValueError(f"a {noun}{whose} has an empty name")
    [(repeated, _)] = Counter(texts).most_common(1)
    raise ValueError(f"two {noun}s{whose} are named {repeated!r}")
