"""Showing that evidence is possible, without finding how probable it is.

A component that holds no asked node is solved only in case it makes the evidence impossible. It
does not if it has a *witness*: a state for each free node, with which none of its tables is 0.
Finding one is NP-hard, but one greedy pass usually does, in a fraction of the time of solving.
Where it fails, nothing is concluded, and the component is solved after all.

A set of a table's entries is a Python integer, with a bit for each.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpubn.backends.numpy.analysis.family_lists import FamilyLists
from gpubn.support.arrays import Bools, Floats

_MOST_ENTRIES = 2**14
"""A larger table is left to the solver, which bounds the memory of the sets."""


def _as_set(flags: Bools) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())


@lru_cache(maxsize=64)
def _slices(shape: tuple[int, ...]) -> list[list[int]]:
    """Return the set of entries for each state of each axis."""
    grids = zip(np.indices(shape), shape, strict=True)
    return [[_as_set(grid == state) for state in range(states)] for grid, states in grids]


class Support(NamedTuple):
    """This is what the search needs of one node's table."""

    has_zeros: bool
    positive: int
    """These are the entries that are not 0. A table that is too large is given none."""
    slices: list[tuple[int, list[int]]]
    """Each member of the family that has several states has its `_slices` here."""
    likeliest_first: list[int]

    @classmethod
    def of(cls, entries: Floats, family: list[int], states: list[int]) -> "Support":
        totals = entries.reshape(-1, states[family[-1]]).sum(axis=0)
        likeliest_first = (-totals).argsort(kind="stable").tolist()
        if (full := bool(entries.all())) or len(entries) > _MOST_ENTRIES:
            return cls(not full, 0, [], likeliest_first)
        axes = [member for member in family if states[member] > 1]
        slices = zip(axes, _slices(tuple(states[axis] for axis in axes)), strict=True)
        return cls(True, _as_set(entries > 0), list(slices), likeliest_first)


class WitnessSearch(dict[int, Support]):
    """This searches one network. It holds the supports that have been needed so far."""

    def __init__(
        self, lists: FamilyLists, states: list[int], entries: Floats, starts: list[int]
    ) -> None:
        self._lists, self._states, self._entries, self._starts = lists, states, entries, starts

    def __missing__(self, node: int) -> Support:
        entries = self._entries[self._starts[node] : self._starts[node + 1]]
        self[node] = Support.of(entries, self._lists.families[node], self._states)
        return self[node]

    def doubtful(self, tables: list[int], free: set[int], cells: bytes) -> list[int]:
        """Return a table from each component in which these observed nodes found no witness.

        Only tables with zeros are followed upwards. Any other free node can be given a state
        afterwards, parents first, as every table row has a positive entry.
        """
        left: dict[int, int] = {}  # each table's positive entries that agree with the states so far
        slices_of: dict[int, list[tuple[int, list[int]]]] = {}
        for table in (waiting := list(tables)):
            has_zeros, entries, slices, _ = self[table]
            for member, by_state in slices:
                if member not in free:
                    entries &= by_state[cells[member]]
                elif member in slices_of:
                    slices_of[member].append((table, by_state))
                else:
                    slices_of[member] = [(table, by_state)]
                    waiting.append(member)
            if has_zeros:
                left[table] = entries

        failed = [table for table, entries in left.items() if not entries]
        for node in sorted(slices_of, key=self._lists.depths.__getitem__):
            own = slices_of[node]
            for state in self[node].likeliest_first:
                for table, by_state in own:
                    if not left[table] & by_state[state]:
                        break
                else:
                    for table, by_state in own:
                        left[table] &= by_state[state]
                    break
            else:
                failed.append(node)
        return failed
