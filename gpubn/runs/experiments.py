"""Data as experiments give it: with hidden nodes, missing cells, and random interventions.

Every choice is a function of the seed, the network and the row, so it does not depend on how the
data is cut into pieces. The choices are made on the host, where the file is written.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubn.backends.base import MISSING
from gpubn.formats.data_files import Column, columns_of
from gpubn.inputs.cases import Assignment, Given, assigned_states
from gpubn.inputs.labelled_cases import INTERVENED_COLUMN
from gpubn.inputs.names import Names
from gpubn.model import questions
from gpubn.model.batch import Batch
from gpubn.random import philox
from gpubn.random.keys import derive_key
from gpubn.random.labels import draw_labels
from gpubn.support.arrays import Ints, numbers, to_host
from gpubn.support.values import Number, real_number, whole_number

_PART_BITS_FOR_NODES = 10


@dataclass(frozen=True)
class Experiment:
    """An experiment says what is forced, hidden and missing. Build one with `Experiment.of`."""

    seed: int
    key: int
    do: Assignment | None
    given: Assignment | None
    hidden: Ints
    """These are the same in every network, so that the file can do without their columns."""
    shown: Ints
    targets: Ints
    """`intervene` may force these nodes, which are shown and not held already."""
    missing: float
    intervene: float | None

    @classmethod
    def of(
        cls,
        example: Batch,
        seed: int,
        do: Assignment | None,
        given: Assignment | None,
        hidden: Number,
        missing: Number,
        intervene: Number | None,
    ) -> "Experiment":
        """Check the options against `example`, which is any of the networks."""
        key, nodes = derive_key("experiment", seed, example.origin.key), example.nodes
        ranks = draw_labels(derive_key("hidden", key), np.zeros(1, np.int64), nodes)[0]
        is_hidden = ranks < whole_number("hidden", hidden, 0, nodes - 1)
        targets = np.flatnonzero(~is_hidden & (assigned_states(example, do, "do") == MISSING))
        observed = assigned_states(example, given, "given") != MISSING
        share = None if intervene is None else real_number("intervene", intervene, 0, 1)
        if share is not None:
            if observed.any():
                raise ValueError(
                    "`intervene` differs from row to row, so it cannot go with `given`"
                )
            if INTERVENED_COLUMN in example.names.nodes:
                raise ValueError(
                    f"`intervene` adds a column {INTERVENED_COLUMN!r}, and a node has that name"
                )
            if not len(targets):
                raise ValueError(
                    "`intervene` has no node to force: `do` and `hidden` take them all"
                )
        blanks = real_number("missing", missing, 0, 1)
        sides = np.flatnonzero(is_hidden), np.flatnonzero(~is_hidden)
        return cls(seed, key, do, given, *sides, targets, blanks, share)

    def columns(self, names: Names) -> list[Column]:
        every = columns_of(names, has_blanks=self.missing > 0)
        forced = [] if self.intervene is None else [Column(INTERVENED_COLUMN, names.nodes, True)]
        return [every[node] for node in self.shown] + forced

    def cells(self, batch: Batch, rows: range) -> NDArray[Any]:
        """Draw some rows of each network, as (networks, rows, columns)."""
        serials = to_host(numbers(batch.serials(), batch.xp))
        do: Given | None = self.do
        forced = assigned_states(batch, self.do, "do")
        if self.intervene is not None:
            forced_nodes, forced = self._interventions(serials, rows, to_host(batch.states), forced)
            do = forced
        data = to_host(questions.simulate(batch, len(rows), self.seed, do, rows.start, self.given))
        if self.missing:  # an experimenter knows the states that they set
            words = self._words("missing", serials, rows, batch.nodes)
            data[(words < self.missing * 2**32) & (forced == MISSING)] = MISSING
        data = data[:, :, self.shown] if len(self.hidden) else data
        return data if self.intervene is None else np.dstack([data, forced_nodes])

    def _interventions(
        self, serials: Ints, rows: range, states: NDArray[np.uint8], held: NDArray[np.uint8]
    ) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
        """Return each row's forced node, or `nodes` for none, and `do` as an array."""
        assert self.intervene is not None
        whether, which, how = np.moveaxis(self._words("intervene", serials, rows, 3), -1, 0)
        networks, at = np.nonzero(whether < self.intervene * 2**32)
        nodes = self.targets[philox.below(which[networks, at], len(self.targets))]
        forced = np.tile(held, (len(serials), len(rows), 1))
        forced[networks, at, nodes] = philox.below(
            how[networks, at], states[networks, nodes].astype(np.int64)
        )
        forced_nodes = np.full(whether.shape, len(held), np.uint16)
        forced_nodes[networks, at] = nodes
        return forced_nodes, forced

    def _words(self, use: str, serials: Ints, rows: range, each: int) -> NDArray[np.uint32]:
        """Draw words, as (networks, rows, each). A row's number overflows a counter's position."""
        row, key = numbers(rows), derive_key(use, self.key)
        part = row >> 32 << _PART_BITS_FOR_NODES
        words = philox.words_at(key, serials[:, None], philox.Purpose.UNIFORMS, row, each, part)
        return np.moveaxis(words, 0, -1)
