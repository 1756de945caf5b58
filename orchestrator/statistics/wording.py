"""Findings and marks in plain words."""

import math
from collections.abc import Iterable, Sequence

from ..metrics.metric import Scale
from .comparisons import Comparison
from .findings import Finding, Remedy

RUN_MARKS = "†‡§¶"
SENTENCE_MARKS = "*°#+"
_MOST_FURTHER_DECIMALS = 2
_COUNTS_ONLY = {
    "bootstrap": "This counts only the test sentences, not the luck of a run.",
    "seeds": "This does not count the luck of a pre-training.",
}


def marks(test: str) -> str:
    """One for each baseline, under this `compare.test`."""
    return RUN_MARKS if test == "runs" else SENTENCE_MARKS


def what_to_add(
    tests: Iterable[Comparison | Finding | None], *, files: bool = False, starts_differ: bool = False
) -> str | None:
    """One line, if any of these lacks a measure of how runs vary. `files`: they are of `compare`, not of a sweep.

    Where `starts_differ`, not all runs share one pre-training, or none: measuring the runs would not be enough.
    """
    lacking = {test.unmeasured for test in tests if test} - {None}
    if not lacking:
        return None
    if files:
        varying, cure = "runs", "give a system's seeds as files joined by commas, or --test bootstrap"
    else:
        if "runs" not in lacking:
            varying, seeds = "pre-trainings", "sweep.pretraining.seed"
        elif starts_differ or "pretrainings" in lacking:
            varying, seeds = "runs and pre-trainings", "both sweep.seed and sweep.pretraining.seed"
        else:
            varying, seeds = "runs", "sweep.seed"
        cure = f"give {seeds} two values or more, or set compare.test to bootstrap"
    return f"No {RUN_MARKS[0]} where it is unknown how much {varying} vary: {cure} to test the sentences alone."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _roughly(number: int) -> int:
    """To two figures."""
    return round(number, 2 - len(str(number)))


def _decimals(finding: Finding, scale: Scale) -> int:
    """The metric's, or more if the gain or an end of its interval would read as 0."""
    least = min((abs(figure) for figure in (finding.gain, *finding.gain_interval) if abs(figure) > 1e-9), default=1)
    needed = math.ceil(-math.log10(2 * least))
    return min(max(scale.decimals, needed), scale.decimals + _MOST_FURTHER_DECIMALS)


def _remedy(remedy: Remedy) -> str:
    runs = _count(_roughly(remedy.runs), "more run")
    if remedy.pretrainings:
        runs += f" on {_count(_roughly(remedy.pretrainings), 'new pre-training')}"
    values = (
        f"{_count(_roughly(remedy.seeds), 'more value')} of {'pretraining.seed' if remedy.pretrainings else 'seed'}"
    )
    return f"If that difference holds, about {runs} would decide it ({values})."


def _outlook(finding: Finding) -> str:
    if finding.unmeasured:
        return f"It is unknown how much {'runs' if finding.unmeasured == 'runs' else 'pre-trainings'} vary."
    if finding.remedy:
        return _remedy(finding.remedy)
    if finding.test_set_too_small:
        return "More runs would not decide a difference this small on these test sentences."
    return ""


def sentence(finding: Finding, scale: Scale) -> str:
    """The difference is the value's score less the baseline's, as a reader would work it out from the table."""
    question, decimals = finding.question, _decimals(finding, scale)
    claim = {"better": "beats", "worse": "loses to", "undecided": "against"}[finding.verdict]
    opening = f"{question.axis}: {question.value} {claim} {question.baseline}"
    if finding.verdict == "undecided":
        opening += " is undecided"
    gain, low, high = (f"{figure:+z.{decimals}f}" for figure in (finding.gain, *finding.gain_interval))
    size = f"{gain} {scale.title}"
    details = []
    if finding.cells > 1:
        size += f" on average over {finding.cells:,} cells"
        details.append(f"ahead in {finding.ahead:,}")
    if not finding.unmeasured:  # or else the interval is too narrow
        details.append(f"95% interval {low} to {high}")
        excludes_zero = math.prod(finding.gain_interval) > 0
        if excludes_zero and finding.verdict == "undecided" and finding.family > 1:
            details.append(f"but p = {finding.p_holm:.2g} after correcting for {finding.family:,} findings")
    if details:
        size += f" ({'; '.join(details)})"
    caveat = "" if finding.unmeasured else _COUNTS_ONLY.get(finding.test, "")
    return " ".join(filter(None, (f"{opening}, at {size}.", _outlook(finding), caveat)))


def sentences(findings: Sequence[Finding | None], scale: Scale) -> list[str]:
    """What wins comes first, then what loses, then what is undecided; in each group, the best first."""
    ranks = {"better": 0, "worse": 1, "undecided": 2}
    ordered = sorted(filter(None, findings), key=lambda finding: (ranks[finding.verdict], -scale.sign * finding.gain))
    return [sentence(finding, scale) for finding in ordered]
