"""A change to these pins makes seeds give other networks: raise keys.STREAM, and recalibrate."""

from functools import partial

import pytest
from click.testing import CliRunner

from gpubn.graphs import schedule
from gpubn.graphs.moves import Move
from gpubn.graphs.regimes import mixing_of
from gpubn.graphs.schedule import Schedule, chain_schedule
from gpubn.graphs.space import Space
from scripts.calibration.__main__ import main as calibration
from scripts.calibration.relaxation import BY_NAME, least_rounds
from scripts.calibration.spaces import SPACES, SPACES_UNDER_A_WIDTH

LETTERS = {
    "P": Move.REDRAW_PARENTS,
    "C": Move.REDRAW_CHILDREN,
    "S": Move.SLIDE,
    "W": Move.SWAP,
    "N": Move.NEARBY_SWAP,
    "F": Move.FLIP,
    "L": Move.NEARBY_FLIP,
    "X": Move.EXCHANGE,
}
NARROW = "PFSLCPFSLX"
# A space, its moves, how many times in a row each is made, and its steps.
PINS = [
    ({"nodes": 40, "max_parents": 1}, "PCSS", 1, 576),
    ({"nodes": 256, "max_arcs": 279}, "PCS", 1, 3966),
    ({"nodes": 128, "arcs": 182}, "PCS", 1, 1860),
    ({"nodes": 9, "max_parents": 2, "arcs": 11}, "PCS", 1, 234),
    ({"nodes": 281, "max_parents": 9}, "PC", 1, 3036),
    ({"nodes": 13, "max_children": 7, "max_arcs": 51}, "PC", 1, 130),
    ({"nodes": 1000, "max_parents": 11, "max_children": 12}, "PC", 1, 15140),
    ({"nodes": 8, "kind": "dag", "max_parents": 4, "max_arcs": 19}, "PC", 1, 140),
    ({"nodes": 65, "kind": "dag", "max_degree": 3, "max_arcs": 93}, "PC", 1, 554),
    ({"nodes": 253, "max_parents": 12, "max_arcs": 648}, "PC", 1, 3066),
    ({"nodes": 257, "max_parents": 8, "max_arcs": 377}, "PC", 32, 3084),
    ({"nodes": 261, "max_arcs": 638}, "PC", 32, 3836),
    ({"nodes": 256, "max_degree": 5}, "PC", 16, 2814),
    ({"nodes": 257, "arcs": 1983}, "PCS", 32, 9267),
    ({"nodes": 47, "arcs": 819}, "PCSWNN", 1, 5448),
    ({"nodes": 65, "max_parents": 8, "max_children": 10, "min_arcs": 480}, "PCSWNN", 1, 17574),
    ({"nodes": 32, "max_degree": 4, "max_width": 5}, NARROW, 1, 1820),
    ({"nodes": 64, "max_parents": 3, "max_width": 5}, NARROW, 1, 144580),
    ({"nodes": 48, "max_width": 37}, NARROW, 1, 10950),
    ({"nodes": 64, "arcs": 93, "max_width": 2}, NARROW, 1, 118730),
    ({"nodes": 64, "arcs": 96, "max_width": 2}, NARROW + "WN", 1, 356868),
    ({"nodes": 24, "max_children": 3, "arcs": 44, "max_width": 2}, NARROW + "WN", 1, 128640),
]


def holds(pin):
    space, letters, stretch, steps = pin
    cycle = tuple(LETTERS[letter] for letter in letters for _ in range(stretch))
    return chain_schedule(Space.of(**space)) == Schedule(cycle, steps)


def nudged(constants):
    """Each constant, a little lower and a little higher."""
    for name, value in constants.items():
        others = (value - 1, value + 1) if isinstance(value, int) else (value * 0.97, value * 1.03)
        yield from ({name: other} for other in others)


@pytest.mark.parametrize("pin", PINS, ids=str)
def test_moves_and_steps(pin):
    assert holds(pin)


@pytest.mark.parametrize("regime", BY_NAME)
def test_changing_any_constant_of_a_regime_fails_a_pin(monkeypatch, regime):
    for change in nudged(BY_NAME[regime]):
        monkeypatch.setattr(schedule, "mixing_of", partial(mixing_of, **{regime: change}))
        assert not all(map(holds, PINS)), change


@pytest.mark.parametrize("name", ["FOLDINGS", "SMALL_FOLDINGS", "SMALL_NODES"])
def test_changing_the_aim_fails_a_pin(monkeypatch, name):
    for change in nudged({name: getattr(schedule, name)}):
        monkeypatch.setattr(schedule, name, change[name])
        assert not all(map(holds, PINS)), change


def test_every_regime_has_a_space_to_be_measured_in():
    spaces = SPACES + SPACES_UNDER_A_WIDTH
    measured = {name for space in spaces for name in mixing_of(Space.of(**space)).regimes}
    assert measured == set(BY_NAME)


def test_a_refit_recovers_the_constant_that_gave_a_relaxation():
    space = Space.of(32, arcs=150)
    slower = mixing_of(space, pinned_arcs={"rounds": 2.5}).relaxation
    assert least_rounds("pinned_arcs", space, slower) == pytest.approx(2.5)
    assert least_rounds("pinned_arcs", space, 0.01) == 0


def test_the_refit_command_finds_about_what_the_table_holds():
    line = "refit redraws --nodes 10 --effort 1e6 --backend numpy"
    *_, needed = CliRunner().invoke(calibration, line.split()).stdout.split()
    assert 0.5 < float(needed) / BY_NAME["redraws"]["rounds"] < 1.2
