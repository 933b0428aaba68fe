"""Table rows from a symmetric Dirichlet law. They mirror kernels/tables/dirichlet.cuh.

Such a table row is independent Gamma(alpha) draws, divided by their sum. There are four ways to it:

- alpha = 1, few states: the gaps between sorted uniform cuts of the interval from 0 to 1. These
  have the same law (Devroye 1986, "Non-uniform random variate generation", chapter V), and need
  only integers.
- alpha = 1, many states: exponentials, which are Gamma(1) and need no sorting.
- alpha > 1: Marsaglia and Tsang's method (2000, "A simple method for generating gamma variables").
- alpha < 1: those at alpha + 1, each times u^(1 / alpha) for a uniform u. Each u is first divided
  by the largest in its table row, in integers, so the power neither underflows nor loses precision.

Probabilities are multiples of 1 / GRID. Rounding the running sums, not the entries, makes each
table row sum to exactly 1.

With `zeros`, the entries to keep are chosen first, and a shorter table row is spread over them.

A table row's random words are those at the position of its first entry in its network. Arrays here
are (states, table rows).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.random import philox
from gpubn.random.philox import Purpose
from gpubn.support.arrays import Bools, Floats, Ints
from gpubn.tables.prior import GRID, TablePrior


def draw_rows(prior: TablePrior, key: int, networks: Ints, entries: Ints, states: int) -> Floats:
    """Draw the `prior.rows_per_draw` table rows that start at each network's entry."""
    if not prior.zeros:
        return _positive_rows(prior, key, networks, entries, states)
    kept = _kept(prior, key, networks, entries, states)
    lengths, rows = kept.sum(axis=0), np.zeros(kept.shape, np.float32)
    for length in np.bincount(lengths).nonzero()[0].tolist():
        some = np.flatnonzero(lengths == length)
        which, own_states = np.divmod(np.flatnonzero(kept.T[some]), states)
        short = _positive_rows(prior, key, networks[some], entries[some], length)
        rows[own_states, some[which]] = short.T.ravel()
    return rows


def _kept(prior: TablePrior, key: int, networks: Ints, entries: Ints, states: int) -> Bools:
    """Choose the entries that are not 0. The largest word always stays, which favours no state."""
    words = philox.words_at(key, networks, Purpose.COINS, entries, states)
    kept = words >= prior.zeros_below
    kept[words.argmax(axis=0), np.arange(len(entries))] = True
    return kept


def _positive_rows(
    prior: TablePrior, key: int, networks: Ints, entries: Ints, states: int
) -> Floats:
    if prior.by_cuts:
        words_each = prior.most_states - 1
        words = philox.words_at(
            key, networks, Purpose.UNIFORMS, entries, prior.rows_per_draw * words_each
        )
        by_table_row = words.reshape(prior.rows_per_draw, words_each, -1)
        return np.concatenate([_gaps(cuts[: states - 1], prior.floor) for cuts in by_table_row])

    if prior.alpha == 1:
        words = philox.words_at(key, networks, Purpose.UNIFORMS, entries, states)
        weights = np.log(_uniform(words))  # the sign cancels in the division by the sum
    else:
        weights = _scaled_gammas(prior, key, networks, entries, states)
    if prior.alpha < 1:
        words = philox.words_at(key, networks, Purpose.UNIFORMS, entries, states)
        weights *= _powers(words, prior.alpha)
    return _normalise(weights, prior.floor)


def _gaps(words: NDArray[np.uint32], floor: int) -> Floats:
    """Give each state `floor` steps of the grid, and let the words cut up what is spare.

    >>> _gaps(np.array([[3 * 2**30], [2**30]], np.uint32), floor=0).ravel()
    array([0.25, 0.5 , 0.25], dtype=float32)
    """
    states = len(words) + 1
    spare = GRID - states * floor
    through = np.full((states, words.shape[1]), spare, np.float32)
    through[:-1] = philox.below(words, spare + 1)
    for state in range(1, states - 1):  # insertion sort: np.sort is slow along short columns
        for at in range(state, 0, -1):
            smaller = np.minimum(through[at - 1], through[at])
            np.maximum(through[at - 1], through[at], out=through[at])
            through[at - 1] = smaller
    return _probabilities(through, floor)


def _uniform(words: NDArray[np.uint32]) -> Floats:
    """Turn each word into a float strictly between 0 and 1."""
    uniforms = words.astype(np.float32)
    uniforms += 0.5
    uniforms *= 2**-32
    if uniforms.max() == 1:  # seldom, and quicker to look for than to fix
        uniforms[uniforms == 1] = 1 - 2**-24
    return uniforms


def _scaled_gammas(
    prior: TablePrior, key: int, networks: Ints, entries: Ints, states: int
) -> Floats:
    """Draw Gamma variables, divided by the method's constant d, which cancels later.

    A candidate is (1 + y)³, where y is a normal draw times c. Each attempt gives two, and a table
    row takes those that are accepted until it is full.
    """
    d, c = map(np.float32, prior.gamma_constants)
    # A candidate is written to the next free entry, and counted only if it is accepted.
    gammas = np.empty((states + 1, len(entries)), np.float32)
    pending, filled = np.arange(len(entries)), np.zeros(len(entries), np.int64)
    attempt = 0
    while len(pending):
        block = philox.blocks(key, networks, Purpose.GAMMAS, entries, attempt)
        # This is Box and Muller's pair of normal draws, times c.
        radius = c * np.sqrt(-2 * np.log(_uniform(block[0])))
        angle = block[1].view(np.int32).astype(np.float32) * np.float32(np.pi * 2**-31)
        pair = radius * np.cos(angle), radius * np.sin(angle)
        for y, test in zip(pair, _uniform(block[2:]), strict=True):
            gammas.reshape(-1)[filled * gammas.shape[1] + pending] = (1 + y) * (1 + y) * (1 + y)
            with np.errstate(invalid="ignore", divide="ignore"):  # y <= -1, which fails the test
                filled += np.log(test) < 3 * d * _log_remainder(y, d)
        unfilled, attempt = np.flatnonzero(filled < states), attempt + 1
        if len(unfilled) < len(pending):
            pending, filled = pending[unfilled], filled[unfilled]
            networks, entries = networks[unfilled], entries[unfilled]
    return gammas[:states]


def _log_remainder(y: Floats, d: np.float32) -> Floats:
    """Return log(1 + y) less the first three terms of its series. A large d means a tiny y."""
    square = y * y
    if d < 64:
        return np.log1p(y) - y + square * (0.5 - y * (1 / 3))
    series: Any = -1 / 4 + y * (1 / 5 + y * (-1 / 6 + y * (1 / 7 + y * (-1 / 8 + y * (1 / 9)))))
    return square * square * series


def _powers(words: NDArray[np.uint32], alpha: float) -> Floats:
    """Return (u / the table row's largest u)^(1 / alpha) for each word's uniform u."""
    largest = words.max(axis=0)
    shortfall = (largest - words).astype(np.float32) * (1 / (largest.astype(np.float32) + 1))
    with np.errstate(divide="ignore", under="ignore"):
        powers: Floats = np.exp(np.log1p(-shortfall) * np.float32(1 / alpha))
    return powers


def _normalise(sums: Floats, floor: int) -> Floats:
    """Turn weights into probabilities on the grid, overwriting them."""
    states = len(sums)
    for state in range(1, states):  # cumsum is slow along short columns
        sums[state] += sums[state - 1]
    spare = np.float32(GRID - states * floor)
    sums[:-1] *= spare / sums[-1]
    np.rint(sums[:-1], out=sums[:-1])
    sums[-1] = spare
    np.minimum(sums[:-1], sums[-1], out=sums[:-1])
    return _probabilities(sums, floor)


def _probabilities(through: Floats, floor: int) -> Floats:
    """Turn running sums on the grid into probabilities, overwriting them."""
    for state in range(len(through) - 1, 0, -1):
        through[state] -= through[state - 1]
    through += floor
    through *= 1 / GRID
    return through
