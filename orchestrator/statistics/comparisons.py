"""Judges a table of systems against their baselines, whether they are a sweep's cells or any toolkit's files."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from statistics import stdev
from typing import Any

from .seeds import Runs, over_seeds
from .significance import TESTS, beyond_resamples, holm, interval

LEAST_LINES = 10
"""Resamples of fewer hardly differ, so that chance would pass for a real gain."""


@dataclass(frozen=True)
class System:
    identity: Hashable
    """The same for systems that are one experiment."""
    name: Any
    groups: Runs
    """The runs that exist so far."""
    basis: Hashable = None
    """The references and the way of scoring. Systems that differ in this are not compared."""
    baselines: Sequence[int | None] = ()
    """Indices in the table."""

    @property
    def runs(self) -> int:
        return sum(map(len, self.groups))

    @property
    def lines(self) -> int | None:
        return self.groups[0][0].lines if self.runs else None


@dataclass(frozen=True)
class Comparison:
    test: str
    gain: float
    """The system's score less the baseline's."""
    gain_interval: list[float]
    p_value: float
    p_holm: float
    baseline: Any = None
    significant: bool = False
    family: int = 1
    """The number of tests that `p_holm` is corrected for."""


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


def _estimate(system: System) -> Verdict:
    if not system.runs:
        return Verdict()
    first = system.groups[0][0]
    if system.runs == 1:
        return Verdict(1, first.lines, interval=interval(first.resampled))
    mean, deviation = over_seeds(system.groups), stdev(run.score for group in system.groups for run in group)
    return Verdict(system.runs, first.lines, mean.value, deviation, list(map(first.scale.clipped, mean.interval)))


def _difference(system: System, baseline: System, test: str, level: float) -> Comparison | None:
    """Its `p_holm` is still to be corrected."""
    if not (system.runs and baseline.runs) or system.basis != baseline.basis or (system.lines or 0) < LEAST_LINES:
        return None
    ours, theirs = system.groups[0][0], baseline.groups[0][0]
    if system.runs == baseline.runs == 1:
        p_value, gains = TESTS[test](ours, theirs), interval(ours.resampled - theirs.resampled)
        fine = beyond_resamples(p_value, ours, theirs, test)
        found = Comparison(test, ours.score - theirs.score, gains, p_value, fine)
    else:
        mean = over_seeds(system.groups, baseline.groups)
        found = Comparison("seeds", mean.value, mean.interval, mean.p_value, mean.p_value)
    return replace(
        found, baseline=baseline.name, significant=ours.scale.sign * found.gain > 0 and found.p_value < level
    )


def judge(systems: Sequence[System], test: str, level: float) -> list[Verdict]:
    """Holm's correction is over all the tests that could earn a mark. One that cannot be made yet counts as p = 1."""
    family: dict[tuple[Hashable, Hashable], float] = {}
    table: list[list[tuple[tuple[Hashable, Hashable], Comparison] | None]] = []
    for system in systems:
        table.append([])
        for index in system.baselines:
            if index is None:
                table[-1].append(None)
                continue
            found, pair = _difference(system, systems[index], test, level), (system.identity, systems[index].identity)
            table[-1].append((pair, found) if found else None)
            if pair[0] != pair[1]:
                family[pair] = found.p_holm if found else 1.0
    corrected = dict(zip(family, holm(list(family.values())), strict=True))

    def with_holm(pair: tuple[Hashable, Hashable], found: Comparison) -> Comparison:
        return replace(found, p_holm=max(found.p_value, corrected.get(pair, 1.0)), family=len(family))

    return [
        replace(_estimate(system), comparisons=[tested and with_holm(*tested) for tested in tests])
        for system, tests in zip(systems, table, strict=True)
    ]
