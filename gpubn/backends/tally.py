"""Counting how often each graph is seen. It mirrors kernels/analysis/tally.cu.

A graph is known by its *fingerprint*, a 64-bit hash. Each of its words is tagged with its position
and scrambled, by the finaliser of SplitMix64, and the results are summed.
"""

import numpy as np
from numpy.typing import NDArray

from gpubn.support.arrays import Ints

Fingerprints = NDArray[np.uint64]


def find_fingerprints(parent_sets: NDArray[np.uint32]) -> Fingerprints:
    """Return each graph's fingerprint. It is never 0, which marks an empty slot on a GPU."""
    words = parent_sets.reshape(len(parent_sets), -1)
    x = words | np.arange(1, words.shape[1] + 1, dtype=np.uint64) << 32
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return np.maximum(np.einsum("ij->i", x ^ x >> 31), 1)


class NumpyTally:
    """This tally on the host also merges those of workers, whichever backend they have.

    It is kept as sorted runs, which are merged whenever the new ones outgrow the first.
    """

    def __init__(self) -> None:
        self._runs: list[tuple[Fingerprints, Ints]] = []

    def add(self, parent_sets: NDArray[np.uint32]) -> None:
        self.add_counts(*np.unique(find_fingerprints(parent_sets), return_counts=True))

    def add_counts(self, fingerprints: Fingerprints, counts: Ints) -> None:
        self._runs.append((fingerprints, counts))
        if sum(len(run[0]) for run in self._runs[1:]) > len(self._runs[0][0]):
            self.entries()

    def entries(self) -> tuple[Fingerprints, Ints]:
        """Merge the runs, and return each distinct fingerprint in order, and its count."""
        fingerprints, counts = map(np.concatenate, zip(*self._runs, strict=True))
        order = fingerprints.argsort(kind="stable")
        fingerprints = fingerprints[order]
        firsts = np.flatnonzero(np.append(True, fingerprints[1:] != fingerprints[:-1]))
        self._runs = [(fingerprints[firsts], np.add.reduceat(counts[order], firsts))]
        return self._runs[0]
