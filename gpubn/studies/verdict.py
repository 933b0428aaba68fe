"""Testing a run against the uniform law.

Three tests look for three kinds of fault: some graphs drawn too often (a chi-square, or a count of
collisions); a memory of the start's labels (contrasts that a relabelling would negate); and a wrong
shape (label-free statistics against a trusted reference). Bonferroni's correction joins them.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

from scipy import special

from gpubn.graphs.counts import CountNotKnownError, size_of
from gpubn.graphs.limits import allowed_values
from gpubn.graphs.space import Space
from gpubn.graphs.statistics import LABEL_CONTRASTS, LABEL_FREE
from gpubn.runs.plans import SamplePlan
from gpubn.runs.run import Run
from gpubn.runs.workers import Workers
from gpubn.studies import p_values
from gpubn.studies.histogram import Histogram
from gpubn.studies.reference import Reference, choose_reference, reference_statistics
from gpubn.studies.survey import PORTABLE_TALLY, Questions, Survey, take_survey
from gpubn.support.progress import Progress, scaled
from gpubn.support.reports import Report, aligned, optional_library

FALSE_ALARM_RATE = 0.001
FEWEST_DRAWS = 100

_LEAN_UNDER_A_WIDTH = 0.03
"""The width breaks ties by label, so its spaces favour some labels, by under this many sd."""

_FINGERPRINTS = 2**64
_MEASURED_BESIDE_A_HISTOGRAM = 2**22


@dataclass(frozen=True)
class UniformityTest:
    """This is one of the three tests of `uniformity`, with how many draws it saw."""

    name: str
    draws: int
    p_value: float
    detail: str


@dataclass(frozen=True)
class Study:
    """A study is what a run will be asked. Build one with `Study.of`."""

    run: Run[SamplePlan]
    graphs: int
    """This is the size of the space, or a lower bound on it."""
    graphs_known: bool
    questions: Questions
    reference: Reference

    @classmethod
    def of(cls, run: Run[SamplePlan], backend: str) -> "Study":
        graphs, known = _size_or_bound(run.plan.graphs.space)
        networks = tallied = measured = run.networks
        if known and graphs <= len(networks):
            measured = networks[:_MEASURED_BESIDE_A_HISTOGRAM]
        elif not known or len(networks) ** 2 < graphs:  # only gross repetition could show
            tallied = networks[:PORTABLE_TALLY]
        with_width = run.plan.graphs.space.max_width is not None
        most_graphs = min(graphs, len(tallied)) if known else len(tallied)
        questions = Questions(measured, with_width, tallied, most_graphs)
        return cls(run, graphs, known, questions, choose_reference(run.part(measured), backend))

    def carry_out(self, workers: Workers, progress: Progress) -> "Findings":
        """Draw the run and its reference, and test them. Progress is in shares of the whole."""
        whole = sum(len(run.networks) * _effort(run) for run in [self.run, *self.reference.runs])

        def surveyed(run: Run[SamplePlan], questions: Questions) -> Survey:
            return take_survey(run, questions, workers, scaled(progress, _effort(run) / whole))

        survey = surveyed(self.run, self.questions)
        others = [surveyed(run, Questions(run.networks)) for run in self.reference.runs]
        expected = reference_statistics(self.reference, self.run.plan.graphs.space, others)
        tests = [
            self._repeats(survey.sightings),
            _symmetry(survey, self.run.plan.graphs.space),
            self._statistics(survey, expected),
        ]
        return Findings(self, survey, expected, tests)

    def _repeats(self, sightings: Histogram) -> UniformityTest:
        draws, seen = int(sightings.values @ sightings.counts), int(sightings.total)
        collisions = p_values.collisions_in(sightings)
        # Two graphs may also share a fingerprint.
        alike = (
            self.graphs
            if self.graphs < 2**40
            else self.graphs * _FINGERPRINTS // (self.graphs + _FINGERPRINTS)
        )
        p_value = p_values.too_many_collisions(collisions, draws, alike)
        if not self.graphs_known or self.graphs > draws:
            expected = (
                f"{'' if self.graphs_known else 'at most '}{math.comb(draws, 2) / alike:,.6g}"
            )
            return UniformityTest(
                "collisions",
                draws,
                p_value,
                f"{collisions:,} pairs of equal graphs, {expected} expected",
            )
        chi_square = (self.graphs * (2 * collisions + draws) - draws**2) / draws
        detail = (
            f"chi-square {chi_square:,.1f} on {self.graphs - 1:,} degrees of freedom; "
            f"{seen:,} of {self.graphs:,} graphs seen"
        )
        return UniformityTest("histogram", draws, p_value if seen <= self.graphs else 0.0, detail)

    def _statistics(self, survey: Survey, expected: dict[str, Histogram]) -> UniformityTest:
        if broken := _broken_limits(survey, self.run.plan.graphs.space):
            detail = f"some draws are outside the space: {broken}"
            return UniformityTest(
                "label-free statistics", len(self.questions.measured), 0.0, detail
            )
        pairs = {name: (survey.statistics[name], expected[name]) for name in LABEL_FREE}
        tests = (p_values.different_means, p_values.different_shapes)
        p_value = p_values.smallest([test(*pair) for pair in pairs.values() for test in tests])
        worst = least_likely(survey, expected)[0]
        detail = (
            f"{len(pairs)} against {self.reference.name}; "
            f"least likely: {worst}, off by {bias(*pairs[worst]):+.3f} sd"
        )
        return UniformityTest(
            "label-free statistics", len(self.questions.measured), p_value, detail
        )


@dataclass(frozen=True)
class Findings:
    study: Study
    survey: Survey
    expected: dict[str, Histogram]
    tests: list[UniformityTest]

    @property
    def p_value(self) -> float:
        return p_values.smallest([test.p_value for test in self.tests])

    @property
    def verdict(self) -> str:
        if self.p_value < FALSE_ALARM_RATE:
            return "not uniform"
        return (
            "uniform" if len(self.study.run.networks) >= FEWEST_DRAWS else "too few draws to tell"
        )

    @property
    def detectable_bias(self) -> float:
        """A mean that is off by this many standard deviations is caught nine times in ten."""
        level = FALSE_ALARM_RATE / (len(self.tests) * 2 * len(LABEL_FREE))
        noise = math.sqrt(1 / len(self.study.questions.measured) + 1 / self.study.reference.draws)
        return float(special.ndtri(0.9) - special.ndtri(level / 2)) * noise


def _effort(run: Run[SamplePlan]) -> int:
    """Weigh one graph of a run. To measure it costs about as much as a step for each node."""
    return run.plan.graphs.space.nodes + run.plan.graphs.steps


def least_likely(survey: Survey, expected: dict[str, Histogram]) -> list[str]:
    """List the label-free statistics, those with the most surprising means first."""

    def surprise(name: str) -> tuple[float, float]:
        pair = survey.statistics[name], expected[name]
        return p_values.different_means(*pair), -abs(bias(*pair))  # p-values can all be 0

    return sorted(LABEL_FREE, key=surprise)


def bias(sample: Histogram, reference: Histogram) -> float:
    """Return the error in a sample's mean, in standard deviations."""
    deviation = reference.deviation or (sample + reference).deviation
    return (sample.mean - reference.mean) / deviation if deviation else 0.0


def _symmetry(survey: Survey, space: Space) -> UniformityTest:
    lean = 0 if space.max_width is None else _LEAN_UNDER_A_WIDTH
    found = {name: p_values.lopsided(survey.statistics[name], lean) for name in LABEL_CONTRASTS}
    arcs = survey.statistics["arcs"]
    rising = 0.5 + survey.statistics["rising_arcs"].mean / (2 * arcs.mean or 1)
    worst = min(found, key=found.__getitem__)
    detail = f"{rising:.2%} of arcs go to a higher label; least likely: {worst}"
    return UniformityTest(
        "label symmetry", int(arcs.total), p_values.smallest(list(found.values())), detail
    )


def _broken_limits(survey: Survey, space: Space) -> str:
    """Name every limit that is broken, since the user's own tighten others that break too."""
    broken: list[str] = []
    for name, allowed in allowed_values(space).items():
        found = survey.statistics[name]
        if name == "components" and found.moments.highest > 1:
            split = found.counts[found.values > 1].sum()
            broken.insert(0, f"{split:,} not connected, which only kind dag allows")
        elif found.moments.lowest < allowed.start:
            broken.append(f"{name} down to {found.moments.lowest:,} (limit {allowed.start:,})")
        elif found.moments.highest >= allowed.stop:
            broken.append(f"{name} up to {found.moments.highest:,} (limit {allowed.stop - 1:,})")
    return "; ".join(broken)


def _size_or_bound(space: Space) -> tuple[int, bool]:
    # Every space holds a path or a matching with at least this many labellings.
    bound = math.perm(space.nodes, min(space.max_arcs, space.nodes - 1))
    if bound < _FINGERPRINTS:
        try:
            return size_of(space), True
        except CountNotKnownError:
            pass
    return bound, False


class Uniformity:
    """This is the outcome of `uniformity`.

    It prints as the command does, and is true if it passed.

    Attributes:
        verdict (str): "uniform", "not uniform" or "too few draws to tell".
        uniform (bool): Whether the verdict is "uniform".
        p_value (float): The p-value over all the tests.
        tests (list of UniformityTest): The three tests, each with its own p-value.
        detectable_bias (float): A mean that is off by this many standard deviations is caught nine
            times in ten.
        thinning (int): If listed graphs resemble their neighbours, keep at most one in so many.
        run (Report): The settings, seed, count and device of what was tested.
    """

    def __init__(self, run: Report, findings: Findings, thinning: int = 1) -> None:
        self.run, self.tests, self.thinning = run, findings.tests, thinning
        self.verdict, self.uniform = findings.verdict, findings.verdict == "uniform"
        self.p_value, self.detectable_bias = findings.p_value, findings.detectable_bias

    def __bool__(self) -> bool:
        return self.uniform

    def to_dict(self) -> dict[str, Any]:
        """Return what `gpubn uniformity --json` prints."""
        return {
            **self.run,
            "uniform": self.uniform,
            "verdict": self.verdict,
            "p_value": self.p_value,
            "false_alarm_rate": FALSE_ALARM_RATE,
            "detectable_bias": self.detectable_bias,
            "thinning": self.thinning,
            "tests": [asdict(test) for test in self.tests],
        }

    def to_pandas(self) -> Any:
        """Return a `pandas.DataFrame` with a row for each test."""
        frame = optional_library("pandas", "to_pandas()").DataFrame(self.to_dict()["tests"])
        return frame.set_index("name")

    def __repr__(self) -> str:
        lines = {}
        for test in self.tests:
            scope = f" (first {test.draws:,} draws)" * (test.draws < self.run["count"])
            lines[test.name] = f"p = {test.p_value:<9.2g} {test.detail}{scope}"
        rate = f"at a false-alarm rate of {FALSE_ALARM_RATE:.1%}"
        explanations = {
            "uniform": f"no test rejects it, {rate}. "
            f"A mean off by {self.detectable_bias:.2g} sd would have shown.",
            "not uniform": f"p = {self.p_value:.2g} over all the tests, {rate}.",
        }
        explanation = explanations.get(self.verdict, f"use a count of {FEWEST_DRAWS} or more.")
        if self.thinning > 1:
            explanation += (
                "\nThe graphs are correlated: they resemble their neighbours in the list, and the "
                f"tests need independent ones. Thin them, keeping at most one in {self.thinning:,}."
            )
        return f"{self.run!r}\n\n{aligned(lines)}\n\nVerdict: {self.verdict}: {explanation}"
