"""Judges a table of systems against their baselines, whether they are a sweep's cells or any toolkit's files."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from statistics import stdev
from typing import Any

from .estimates import Estimate, Unmeasured, mean_gain, mean_score
from .significance import TESTS, beyond_resamples, holm, interval
from .systems import System
from .variation import Variation, measure_variation


@dataclass(frozen=True)
class Comparison:
    test: str
    """What p and the interval count. `runs`: all that varies. `seeds`: all but the pre-trainings. `bootstrap` and
    `randomisation`: only the sentences."""
    gain: float
    """The system's score less the baseline's."""
    gain_interval: list[float]
    p_value: float
    p_holm: float
    baseline: Any = None
    significant: bool = False
    family: int = 1
    """The number of tests that `p_holm` is corrected for."""
    unmeasured: Unmeasured | None = None
    """What the `runs` test needs and the table lacks. The comparison is then not significant, and `p_holm` is 1."""


@dataclass(frozen=True)
class Verdict:
    runs: int = 0
    test_lines: int | None = None
    mean: float | None = None
    """Of several runs."""
    deviation: float | None = None
    interval: list[float] | None = None
    comparisons: list[Comparison | None] = field(default_factory=list)
    """With each baseline."""


def _summary(system: System, variation: Variation) -> Verdict:
    if not system.runs:
        return Verdict()
    first = system.runs[0]
    if len(system.runs) == 1:
        return Verdict(1, first.lines, interval=interval(first.resampled))
    mean, deviation = mean_score(system, variation), stdev(run.score for run in system.runs)
    return Verdict(len(system.runs), first.lines, mean.value, deviation, list(map(first.scale.clipped, mean.interval)))


def counted(gain: Estimate) -> str:
    """The name of the test that this estimate amounts to."""
    return {None: "runs", "pretrainings": "seeds", "runs": "bootstrap"}[gain.unmeasured]


def _difference(system: System, baseline: System, variation: Variation, test: str, level: float) -> Comparison | None:
    """Its `p_holm` is still to be corrected."""
    if not system.can_be_tested_against(baseline):
        return None
    ours, theirs = system.runs[0], baseline.runs[0]
    if test != "runs" and len(system.runs) == len(baseline.runs) == 1:
        p_value, gains = TESTS[test](ours, theirs), interval(ours.resampled - theirs.resampled)
        fine = beyond_resamples(p_value, ours, theirs, test)
        found = Comparison(test, ours.score - theirs.score, gains, p_value, fine)
    else:
        gain = mean_gain([(system, baseline)], variation)
        p_value = gain.p_value
        found = Comparison(counted(gain), gain.value, gain.interval, p_value, p_value)
        if test == "runs" and gain.unmeasured:
            return replace(found, baseline=baseline.name, p_holm=1.0, unmeasured=gain.unmeasured)
    better = ours.scale.sign * found.gain > 0
    return replace(found, baseline=baseline.name, significant=better and found.p_value < level)


def judge(systems: Sequence[System], test: str, level: float, variation: Variation | None = None) -> list[Verdict]:
    """`test` is `runs`, or one of `TESTS`, which then serves wherever both sides have one run.

    Holm's correction is over all the tests that could earn a mark. One that cannot be made yet counts as p = 1.
    By default the `variation` is that among these systems' runs.
    """
    variation = variation or measure_variation(systems)
    family: dict[tuple[Hashable, Hashable], float] = {}
    table: list[list[tuple[tuple[Hashable, Hashable], Comparison] | None]] = []
    for system in systems:
        table.append([])
        for index in system.baselines:
            if index is None:
                table[-1].append(None)
                continue
            found = _difference(system, systems[index], variation, test, level)
            pair = system.identity, systems[index].identity
            table[-1].append((pair, found) if found else None)
            if pair[0] != pair[1]:
                family[pair] = found.p_holm if found else 1.0
    corrected = dict(zip(family, holm(list(family.values())), strict=True))

    def with_holm(pair: tuple[Hashable, Hashable], found: Comparison) -> Comparison:
        return replace(found, p_holm=max(found.p_value, corrected.get(pair, 1.0)), family=len(family))

    return [
        replace(_summary(system, variation), comparisons=[tested and with_holm(*tested) for tested in tests])
        for system, tests in zip(systems, table, strict=True)
    ]
