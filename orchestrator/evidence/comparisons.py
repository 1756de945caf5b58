"""Judges a table of systems against their baselines, whether they are a sweep's cells or any toolkit's files."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import Any

from .seeds import Outputs, over_seeds
from .significance import TESTS, beyond_resamples, holm, interval

Row = dict[str, Any]
LEAST_LINES = 10
"""Resamples of fewer hardly differ, so that chance would pass for a real gain."""


@dataclass(frozen=True)
class System:
    identity: Hashable
    """The same for systems that are one experiment."""
    name: Any
    outputs: Outputs
    """Those that exist so far."""
    basis: Hashable = None
    """The references and the way of scoring. Systems that differ in this are not compared."""
    baselines: Sequence[int | None] = ()
    """Indices in the table."""

    @property
    def runs(self) -> int:
        return sum(map(len, self.outputs))

    @property
    def lines(self) -> int | None:
        return self.outputs[0][0].lines if self.runs else None


def _estimate(system: System) -> Row:
    found: Row = {"runs": system.runs, "test_lines": system.lines, "bleu_deviation": None, "bleu_interval": None}
    if system.runs == 1:
        return found | {"bleu_interval": interval(system.outputs[0][0].resampled)}
    if system.runs:
        mean = over_seeds(system.outputs)
        found |= {"bleu": mean.value, "bleu_interval": [min(100.0, max(0.0, end)) for end in mean.interval]}
        found["bleu_deviation"] = stdev(output.bleu for group in system.outputs for output in group)
    return found


def _difference(system: System, baseline: System, test: str) -> Row | None:
    """Its `p_holm` is still to be corrected."""
    if not (system.runs and baseline.runs) or system.basis != baseline.basis or (system.lines or 0) < LEAST_LINES:
        return None
    if system.runs == baseline.runs == 1:
        ours, theirs = system.outputs[0][0], baseline.outputs[0][0]
        gain, gains = ours.bleu - theirs.bleu, interval(ours.resampled - theirs.resampled)
        p_value = TESTS[test](ours, theirs)
        fine = beyond_resamples(p_value, ours, theirs, test)
        return {"test": test, "gain": gain, "gain_interval": gains, "p_value": p_value, "p_holm": fine}
    mean = over_seeds(system.outputs, baseline.outputs)
    return {"test": "seeds", "gain": mean.value, "gain_interval": mean.interval} | dict.fromkeys(
        ("p_value", "p_holm"), mean.p_value
    )


def judge(systems: Sequence[System], test: str, level: float) -> list[Row]:
    """For each system: its interval, and under `comparisons` a test, or None, for each of its baselines.

    Holm's correction is over all the tests that could earn a mark. One that cannot be tested yet counts, with p = 1.
    """
    family: dict[tuple[Hashable, Hashable], float] = {}
    tested: list[tuple[tuple[Hashable, Hashable], Row]] = []
    table: list[list[Row | None]] = []
    for system in systems:
        table.append(own := [])
        for baseline in (None if index is None else systems[index] for index in system.baselines):
            found = baseline and _difference(system, baseline, test)
            own.append(found)
            if baseline and system.identity != baseline.identity:
                family[(system.identity, baseline.identity)] = found["p_holm"] if found else 1.0
            if baseline and found:
                found |= {"baseline": baseline.name, "significant": found["gain"] > 0 and found["p_value"] < level}
                tested.append(((system.identity, baseline.identity), found))
    corrected = dict(zip(family, holm(list(family.values())), strict=True))
    for pair, found in tested:
        found |= {"p_holm": max(found["p_value"], corrected.get(pair, 1.0)), "family": len(family)}
    return [
        _estimate(system)
        | {name: own[0][name] if own and own[0] else None for name in ("p_value", "p_holm", "significant", "baseline")}
        | {"comparisons": own}
        for system, own in zip(systems, table, strict=True)
    ]
