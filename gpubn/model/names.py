"""What networks, nodes and states are called, and how a user may refer to them."""

import difflib
import operator
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from gpubn.support.arrays import off_gpu
from gpubn.support.values import Number, whole_number
from gpubn.tables.prior import MAX_STATES

Node: TypeAlias = SupportsIndex | str
State: TypeAlias = Number | bool


@lru_cache(maxsize=8)
def default_node_names(nodes: int) -> tuple[str, ...]:
    return tuple(f"node{node}" for node in range(nodes))


@cache
def default_state_names(states: int) -> tuple[str, ...]:
    return tuple(f"state{state}" for state in range(states))


@dataclass(frozen=True)
class Names:
    """The names that all networks of a batch share. Check a user's with `Names.of`."""

    nodes: tuple[str, ...]
    states: tuple[tuple[str, ...], ...] | None = None
    """For each node. If None they are state0, state1, …, as many as the node has."""
    title: str | None = None
    """The network's own. If None it is named by its number."""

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
        """Each name becomes text. Raises ValueError if one is empty or is used twice."""
        node_names = _checked(nodes, "node")
        if states is None:
            return cls(node_names, None, title or None)
        lists = list(states)
        if len(lists) != len(node_names):
            raise ValueError(
                f"there are {len(node_names)} nodes, and state names for {len(lists)} nodes"
            )
        state_names = tuple(
            _checked(own, "state", f" of node {node!r}")
            for node, own in zip(node_names, lists, strict=True)
        )
        ordinary = all(own == default_state_names(len(own)) for own in state_names)
        return cls(node_names, None if ordinary else state_names, title or None)

    @property
    def are_default(self) -> bool:
        return self == Names.default(len(self.nodes))

    def of_states(self, node: int, states: int) -> tuple[str, ...]:
        """The names of a node's states, given how many it has."""
        return default_state_names(states) if self.states is None else self.states[node]

    def shown(self, node: int) -> str:
        """A node as messages refer to it."""
        return str(node) if self.nodes[node] == f"node{node}" else repr(self.nodes[node])

    def node_number(self, node: Node) -> int:
        """From a number or a name.

        >>> [Names.of(["rain", "wet"]).node_number(node) for node in (1, "wet", " Wet", "1")]
        [1, 1, 1, 1]
        """
        found = self.find_node(node)
        if found is not None:
            return found
        hint = f"the nodes are 0 to {len(self.nodes) - 1}"
        if isinstance(node, str) and self.nodes != default_node_names(len(self.nodes)):
            close = difflib.get_close_matches(node, self.nodes, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {_listed(self.nodes)}"
        raise ValueError(f"there is no node {node!r}: {hint}")

    def find_node(self, node: object) -> int | None:
        if isinstance(node, str):
            return self._node_finder.find(node)
        node = off_gpu(node)
        if isinstance(node, bool | np.bool_) or not isinstance(node, SupportsIndex):
            return None
        number = operator.index(node)
        return number if 0 <= number < len(self.nodes) else None

    def state_number(self, node: int, state: State, keyword: str) -> int:
        """From a number or a name. Without names of its own, the node may still lack that state."""
        if not isinstance(state, str | bool | np.bool_):
            return whole_number(keyword, state, 0, MAX_STATES - 1)
        own = self.of_states(node, MAX_STATES)
        found = finder(own).find(str(state))
        if found is None:
            hint = "give its number" if self.states is None else f"it has {_listed(own)}"
            raise ValueError(f"`{keyword}`: node {self.shown(node)} has no state {state!r}: {hint}")
        return found

    def has_state(self, node: str, state: str) -> bool:
        at = self.find_node(node)
        return at is not None and finder(self.of_states(at, MAX_STATES)).find(state) is not None

    def to_record(self) -> dict[str, Any] | None:
        """For JSON."""
        fields = {"nodes": self.nodes, "states": self.states, "title": self.title}
        return None if self.are_default else fields

    @cached_property
    def _node_finder(self) -> "Finder":
        return Finder(self.nodes)


class Finder:
    """Finds a name as people type it: exactly, or else in any case, or else by its number."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: number for number, name in enumerate(names)}
        loose = list(map(loosely, names))
        alike = Counter(loose)
        self._loose = {name: number for number, name in enumerate(loose) if alike[name] == 1}
        # Among states named 1, 2 and 3, a mistyped 0 must not be taken for the first.
        if not any(name.isdecimal() for name in loose):
            self._loose |= {str(number): number for number in range(len(names))}

    def find(self, typed: str) -> int | None:
        found = self._exact.get(typed, self._exact.get(typed.strip()))
        return self._loose.get(loosely(typed)) if found is None else found


finder = lru_cache(maxsize=256)(Finder)


def loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*map(repr, names[:8]), *["..."] * (len(names) > 8)])


def _checked(names: Iterable[object], noun: str, whose: str = "") -> tuple[str, ...]:
    if not isinstance(names, list) and (
        isinstance(names, str | bytes | set | frozenset) or not isinstance(names, Iterable)
    ):
        raise ValueError(f"the {noun} names{whose} must be a list, not {reprlib.repr(names)}")
    texts = tuple(map(str, names))
    if "" in texts:
        raise ValueError(f"a {noun}{whose} has an empty name")
    if len(set(texts)) < len(texts):
        [(repeated, _)] = Counter(texts).most_common(1)
        raise ValueError(f"two {noun}s{whose} are named {repeated!r}")
    return texts


def typed_assignments(items: Iterable[object], names: Names, keyword: str) -> list[tuple[str, str]]:
    """(node, state) pairs from text such as "HR=HIGH" or "3=0,5=1".

    A name may itself hold a comma or an equals sign, as the state ">=7.5" does.
    """
    pairs = []
    for item in items:
        if not isinstance(item, str):
            raise ValueError(f"`{keyword}` must be a dict of nodes and states, such as {{3: 0}}")
        known = [pair for pair in _splits(item) if names.has_state(*pair)]
        for text in [] if known else item.split(","):
            splits = _splits(text)
            if not splits:
                raise ValueError(f"`{keyword}` takes NODE=STATE, such as 3=0, not {text!r}")
            pairs.append(next((pair for pair in splits if names.has_state(*pair)), splits[0]))
        pairs += known[:1]
    return pairs


def _splits(text: str) -> list[tuple[str, str]]:
    return [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
