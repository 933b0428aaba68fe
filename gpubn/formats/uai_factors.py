"""Finding the Bayesian network among a UAI file's factors, or saying why there is none.

A factor is a table over a scope of nodes. The specification puts the child last in its scope, but
the competitions' files also put it first, and call Bayesian networks MARKOV. That leaves no doubt:
at most one choice of children makes the scopes the families of a DAG, and the product of the
factors is the same distribution under either header.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpubn.model.user_networks import ROW_SUM_TOLERANCE


def children_of(scopes: Sequence[Sequence[int]]) -> list[int] | None:
    """Return the node whose table each scope is, or None if they cannot each have their own.

    >>> children_of([[1, 0], [0], [0, 2, 1]]), children_of([[0], [0]])
    ([1, 0, 2], None)
    """
    children = [scope[-1] for scope in scopes]
    if len(set(children)) == len(scopes):
        return children
    # Once all but one of a scope's nodes have their tables, it must be the table of that one.
    waiting = [set(scope) for scope in scopes]
    factors_with: list[list[int]] = [[] for _ in scopes]
    for factor, scope in enumerate(waiting):
        for node in scope:
            factors_with[node].append(factor)
    ready = [factor for factor, scope in enumerate(waiting) if len(scope) == 1]
    for factor in ready:
        if not waiting[factor]:
            return None
        child = children[factor] = waiting[factor].pop()
        for other in factors_with[child]:
            waiting[other].discard(child)
            if len(waiting[other]) == 1:
                ready.append(other)
    return children if len(ready) == len(scopes) else None


def markov_error(reason: str) -> ValueError:
    return ValueError(
        "it is a Markov network, or has evidence folded in, and gpubn supports only Bayesian "
        f"networks: {reason}"
    )


def explain_sums(tables: dict[int, NDArray[np.float64]], markov: bool) -> None:
    """Raise ValueError if there is a known reason why a table does not sum to 1.

    Each node's table has a column for each of its states.
    """
    for node, table in tables.items():
        if not (table.min() >= 0 and table.max() < np.finfo(np.float32).max):
            return
        sums = table.sum(1)
        if _are_ones(sums):
            continue
        fault = f"the table of node {node} sums to {sums[np.argmax(abs(sums - 1))]:.6g}, not 1"
        states = table.shape[1]
        # Evidence zeroes or drops a node's other states, in its own table and in its children's.
        looks_observed = np.count_nonzero(table.any(0)) == 1 or _are_ones(sums[sums > 0])
        if looks_observed and 0 < sums.max() < 1 + ROW_SUM_TOLERANCE:
            raise ValueError(
                f"it has evidence folded into its tables ({fault}): use the network "
                "without it, and give the evidence in a .evid file"
            )
        if markov:
            raise markov_error(fault)
        if _are_ones(table.reshape(states, -1).sum(0)):
            raise ValueError(
                f"{fault}, since its own state changes slowest, as pgmpy writes UAI: "
                "save the network as XMLBIF instead"
            )
        return


def _are_ones(sums: NDArray[np.float64]) -> bool:
    return bool((abs(sums - 1).round(6) <= ROW_SUM_TOLERANCE).all())
