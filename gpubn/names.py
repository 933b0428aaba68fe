"""What networks, nodes and states are called in files, pictures and other libraries."""

from functools import cache, lru_cache


def network_name(number: int) -> str:
    return f"network{number}"


@lru_cache(maxsize=8)
def node_names(nodes: int) -> tuple[str, ...]:
    return tuple(f"node{node}" for node in range(nodes))


@cache
def state_names(states: int) -> tuple[str, ...]:
    return tuple(f"state{state}" for state in range(states))
