"""Answers "does this method beat that one?" once, over all the columns and directions in which they meet."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .comparisons import counted
from .estimates import Estimate, Unmeasured, mean_gain
from .questions import Question
from .significance import holm, interval, percentile_p
from .systems import System
from .variation import Variation, measure_variation

_MORE_SEEDS = np.unique(np.geomspace(1, 10_000, 200).round())


@dataclass(frozen=True)
class Remedy:
    """About what would decide a finding, if its gain and the variances stayed as they are."""

    seeds: int
    """More for each cell on both sides."""
    runs: int
    """The trainings that this comes to."""
    pretrainings: int
    """New ones, for those runs to start from. 0 if both sides share theirs, or have none."""


@dataclass(frozen=True)
class Finding:
    question: Question
    test: str
    """As in a `Comparison`."""
    cells: int
    """The pairs that could be tested."""
    ahead: int
    """Those of them in which the system has the better score."""
    gain: float
    """The mean of the system's score less the baseline's."""
    gain_interval: list[float]
    p_value: float
    """Two-sided."""
    p_holm: float = 1.0
    family: int = 1
    verdict: Literal["better", "worse", "undecided"] = "undecided"
    unmeasured: Unmeasured | None = None
    remedy: Remedy | None = None
    """Of an undecided finding, unless something is `unmeasured` or the test set is too small."""
    test_set_too_small: bool = False
    """No number of runs would decide a gain of this size."""


type Pairs = list[tuple[System, System]]


def _testable(question: Question, systems: Sequence[System]) -> Pairs:
    pairs = [(systems[ours], systems[theirs]) for ours, theirs in question.pairs]
    distinct = {(ours.identity, theirs.identity, ours.basis): (ours, theirs) for ours, theirs in pairs}
    return [
        (ours, theirs)
        for ours, theirs in distinct.values()
        if ours.identity != theirs.identity and ours.can_be_tested_against(theirs)
    ]


def _contrasts(question: Question, systems: Sequence[System]) -> frozenset[tuple[Hashable, Hashable]]:
    """The experiments that it sets against each other, whether they have ended or not."""
    pairs = ((systems[ours].identity, systems[theirs].identity) for ours, theirs in question.pairs)
    return frozenset((ours, theirs) for ours, theirs in pairs if ours != theirs)


def _remedy(gain: Estimate, pairs: Pairs, level: float) -> Remedy | None:
    from scipy.special import stdtrit  # it takes a moment to import

    sides = [side for pair in pairs for side in pair if side.trained]
    if not sides:
        return None
    seeds = min(len(side.runs) for side in sides)
    trainings = len({side.runs[0].model for side in sides})
    variance = gain.sentence_variance + gain.run_variance * seeds / (seeds + _MORE_SEEDS)
    freedom, starts = gain.freedom + trainings * _MORE_SEEDS, 0
    if gain.pretraining_variances.any():
        pretrained = [side for side in sides if side.runs[0].pretraining is not None]
        starts = len({side.runs[0].pretraining for side in pretrained})
        so_far = min(len({run.pretraining for run in side.runs}) for side in pretrained)
        typical = np.quantile(gain.pretraining_variances, 0.5, weights=gain.pretraining_weights, method="inverted_cdf")
        variance += typical * so_far / (so_far + _MORE_SEEDS)
        freedom = 2 + starts * (so_far + _MORE_SEEDS - 1)  # 2 for the prior and what was repeated
    enough = _MORE_SEEDS[abs(gain.value) > -stdtrit(freedom, level / 2) * np.sqrt(variance)]
    if not len(enough):
        return None
    more = int(enough[0])
    return Remedy(more, more * trainings, more * starts)


def _finding(question: Question, pairs: Pairs, variation: Variation, test: str) -> tuple[Finding, Estimate]:
    """Its verdict is still to come."""
    sentences_only = test != "runs" and all(len(side.runs) == 1 for pair in pairs for side in pair)
    if sentences_only:
        variation = Variation({})
    gain, sign = mean_gain(pairs, variation), pairs[0][0].runs[0].scale.sign
    ahead = sum(sign * (ours.score - theirs.score) > 1e-9 for ours, theirs in pairs)
    found = Finding(question, counted(gain), len(pairs), ahead, gain.value, gain.interval, min(1.0, 2 * gain.p_value))
    if sentences_only:  # by the same percentiles as a table's interval
        gains = np.mean([ours.runs[0].resampled - theirs.runs[0].resampled for ours, theirs in pairs], axis=0)
        found = replace(found, gain_interval=interval(gains), p_value=percentile_p(gain.value, gains) or found.p_value)
    return replace(found, unmeasured=gain.unmeasured if test == "runs" else None), gain


def find(systems: Sequence[System], questions: Sequence[Question], test: str, level: float) -> list[Finding | None]:
    """None for a question with no pair that can be tested yet. In Holm's correction it counts as p = 1.

    Questions about the same experiments count once there, and one whose sides are the same does not count.
    """
    variation = measure_variation(systems)
    testable = [_testable(question, systems) for question in questions]
    tested = [
        _finding(question, pairs, variation, test) if pairs else None
        for question, pairs in zip(questions, testable, strict=True)
    ]
    contrasts = [_contrasts(question, systems) for question in questions]
    family = {
        contrast: answer[0].p_value if answer and not answer[0].unmeasured else 1.0
        for contrast, answer in zip(contrasts, tested, strict=True)
        if contrast
    }
    corrected = dict(zip(family, holm(list(family.values())), strict=True))
    still_open = sum(p_holm >= level for p_holm in corrected.values())

    def with_verdict(found: Finding, gain: Estimate, pairs: Pairs, p_holm: float) -> Finding:
        found = replace(found, p_holm=p_holm, family=len(family))
        if p_holm < level:
            return replace(found, verdict="better" if pairs[0][0].runs[0].scale.sign * found.gain > 0 else "worse")
        if found.unmeasured or gain.unmeasured == "runs":
            return found
        remedy = _remedy(gain, pairs, level / still_open)
        return replace(found, remedy=remedy, test_set_too_small=remedy is None)

    return [
        answer and with_verdict(*answer, pairs, corrected[contrast])
        for answer, pairs, contrast in zip(tested, testable, contrasts, strict=True)
    ]
