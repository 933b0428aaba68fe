"""Uniform members and subsets of a set, one set for each chain. They mirror subsets.cuh.

A subset with `fewest` to `most` members is drawn in two parts: how many (see
`gpubn.graphs.subset_sizes`), and then which. The second is Floyd's sampling (Bentley and Floyd
1987, "A sample of brilliance"), which takes `count` of `size` things and never draws twice:

    for top in range(size - count, size):
        rank = one of 0 .. top
        taken.add(top if rank in taken else rank)

That takes a word a member, so two shortcuts serve large subsets, and neither changes the law:
- if most members are to be in, those left out are drawn;
- if about half are, a coin is first tossed for each, and the result kept if its size is allowed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.numpy.chain.graphs import Graphs
from gpubn.backends.numpy.chain.step_words import StepWords
from gpubn.backends.numpy.common.sets import Sets, members, sizes
from gpubn.graphs.subset_sizes import chances_of_fewer
from gpubn.random.constants import COINS_FROM_ONE_IN, FEW_MEMBERS
from gpubn.random.philox import below
from gpubn.support.arrays import Ints
from gpubn.support.bits import words_per_set

_CERTAIN = 2**32 - 1


def pick(graphs: Graphs, sets: Sets, words: StepWords, otherwise: Ints) -> Ints:
    """Pick a random member of each chain's set, or `otherwise` where it has none."""
    size, word = sizes(sets), words.next()
    listed = np.append(members(sets), 0)  # the extra one is for an empty last set to read
    picked = listed.take(size.cumsum() - size + below(word, size)) - graphs.origins
    return np.where(size > 0, picked, otherwise)


def draw_any_subsets(graphs: Graphs, candidates: Sets, words: StepWords) -> Sets:
    """Toss a fair coin for each candidate."""
    coins = words.following(graphs.chains, words_per_set(graphs.space.nodes))
    return candidates & graphs.from_words(coins.T)


def draw_subsets(
    graphs: Graphs, candidates: Sets, fewest: Ints, most: Ints, words: StepWords
) -> Sets:
    """Draw a uniform subset of each chain's candidates, with `fewest` to `most` members."""
    size = sizes(candidates)
    most = np.minimum(most, size)
    # Where most are to be in, `low` to `high` are drawn to be left out.
    mirrored = fewest + most > size
    low, high = np.minimum(size - most, fewest), np.minimum(size - fewest, most)

    chosen = np.zeros(candidates.shape, candidates.dtype)
    tossing = ((high > FEW_MEMBERS) & (COINS_FROM_ONE_IN * high >= size)).nonzero()[0]
    if len(tossing):
        settled, heads = _try_coins(graphs, tossing, candidates, fewest, most, words)
        chosen[settled] = heads
        low[settled], high[settled], mirrored[settled] = 0, 0, False  # nothing is left to draw

    counts = _draw_counts(chances_of_fewer(graphs.space), size, low, high, words.next())
    picking = counts.nonzero()[0]
    if len(picking):
        chosen[picking] = _draw_members(graphs, picking, candidates, size, counts, words)
    if len(flipped := mirrored.nonzero()[0]):
        chosen[flipped] ^= candidates[flipped]
    return chosen


def _try_coins(
    graphs: Graphs, chains: Ints, candidates: Sets, fewest: Ints, most: Ints, words: StepWords
) -> tuple[Ints, Sets]:
    """Toss for each candidate. Return the chains that got a legal number, and their subsets."""
    coins = words.coins(chains, words_per_set(graphs.space.nodes))
    heads = candidates[chains] & graphs.from_words(coins.T)
    count = sizes(heads)
    allowed = (fewest[chains] <= count) & (count <= most[chains])
    return chains[allowed], heads[allowed]


def _draw_counts(
    fewer: NDArray[np.uint32], size: Ints, low: Ints, high: Ints, word: NDArray[np.uint32]
) -> Ints:
    """Count down from `high` for as long as the word is under the chance of getting that far."""
    draws = word.astype(np.uint64)
    if len(floored := ((low > 0) & (low < high)).nonzero()[0]):
        # Words under this would give too few, so squeeze the word into the range above it.
        too_few = _chance_of_under(fewer, size[floored], low[floored], high[floored])
        draws[floored] = too_few + (draws[floored] * (_CERTAIN - too_few) >> 32)

    # Chances are in units of 2^-32, so a product is shifted back down.
    counts, going = high.copy(), (high > low).nonzero()[0]
    chance: NDArray[Any] = np.full(len(going), _CERTAIN, np.uint64)
    while len(going):
        chance = chance * fewer[counts[going], size[going]] >> 32
        descends = draws[going] < chance
        counts[going] -= descends
        more = (descends & (counts[going] > low[going])).nonzero()[0]
        going, chance = going[more], chance[more]
    return counts


def _chance_of_under(
    fewer: NDArray[np.uint32], size: Ints, low: Ints, high: Ints
) -> NDArray[np.uint64]:
    """Return the chance that counting down from `high` would pass `low`."""
    chance, going, descent = np.full(len(size), _CERTAIN, np.uint64), np.arange(len(size)), 0
    while len(going):
        count = high[going] - descent
        chance[going] = chance[going] * fewer[count, size[going]] >> 32
        going, descent = going[(count > low[going]) & (chance[going] > 0)], descent + 1
    return chance


def _draw_members(
    graphs: Graphs, chains: Ints, candidates: Sets, size: Ints, counts: Ints, words: StepWords
) -> Sets:
    """Draw some chains' members by Floyd's sampling. A rank is an index in a chain's list."""
    listed = members(candidates.take(chains, axis=0))
    size = size.take(chains)
    list_starts = size.cumsum() - size
    # Those wanting most come first, so that each turn works on a prefix.
    order = (-counts.take(chains)).astype(np.int16).argsort(kind="stable")
    chains, list_starts = chains.take(order), list_starts.take(order)
    counts = counts.take(chains)
    first_top = size.take(order) - counts
    still_picking = len(chains) - np.bincount(counts).cumsum()[:-1]

    taken = np.zeros(len(chains) * graphs.stride, bool)
    drawn = words.following(chains, counts)
    for turn, picking in enumerate(still_picking.tolist()):
        top, starts = first_top[:picking] + turn, list_starts[:picking]
        rank = below(drawn[turn, :picking], top + 1)
        repeats = taken.take(listed.take(starts + rank))
        taken[listed.take(starts + np.where(repeats, top, rank))] = True
    return graphs.from_flags(taken)
