"""What networks, nodes and states are called in files, pictures and other libraries."""

import operator
from functools import cache, lru_cache
from typing import SupportsIndex, TypeAlias

Node: TypeAlias = SupportsIndex | str


def network_name(number: int) -> str:
    return f"network{number}"


@lru_cache(maxsize=8)
def node_names(nodes: int) -> tuple[str, ...]:
    return tuple(f"node{node}" for node in range(nodes))


@cache
def state_names(states: int) -> tuple[str, ...]:
    return tuple(f"state{state}" for state in range(states))


def node_number(node: Node, nodes: int) -> int:
    """From 5 or "node5"."""
    digits = (
        node.strip().removeprefix("node") if isinstance(node, str) else str(operator.index(node))
    )
    if not digits.isdecimal() or int(digits) >= nodes or isinstance(node, bool):
        raise ValueError(f"there is no node {node!r}: the nodes are 0 to {nodes - 1}")
    return int(digits)
