"""The sentences on which two results differ most."""

from typing import NamedTuple

import numpy as np

from ...datasets.errors import InputError
from ...datasets.text import sharded_lines
from ..state import Snapshot
from .results import Result
from .significance import bleu

_ADD_ONE = np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 1])
"""Lin and Och's (2004) smoothing, without which a short sentence has no BLEU."""


class Example(NamedTuple):
    line: int
    """From 1."""
    gain: float
    source: str
    reference: str
    system: str
    baseline: str


def sentence_bleu(statistics: np.ndarray) -> np.ndarray:
    """Smoothing alone would give a wrong line of one word 84."""
    return np.where(statistics[:, 2] > 0, bleu(statistics + _ADD_ONE), 0)


def differing_most(state: Snapshot, system: Result, baseline: Result, count: int) -> list[Example]:
    """Up to `count` lines on which the system gains most in sentence BLEU, and as many on which it loses most."""
    ours, theirs = system.evaluation, baseline.evaluation
    if any(system.row[name] != baseline.row[name] for name in ("references", "signature")):
        raise InputError("these two cells were scored on different references, or in different ways.")
    scores = [sentence_bleu(np.load(state[own.score].folder / "bleu_statistics.npy")) for own in (ours, theirs)]
    gains = scores[0] - scores[1]
    order = np.argsort(-gains, kind="stable")
    chosen = [*order[gains[order] > 0][:count], *order[gains[order] < 0][::-1][:count][::-1]]
    source = ours.hypotheses
    while state.plan.steps[source].kind == "translate":  # twice, through a pivot
        source = state.plan.steps[source].inputs["source"]
    texts = [
        list(sharded_lines(state[step].folder)) for step in (source, ours.reference, ours.hypotheses, theirs.hypotheses)
    ]
    return [Example(int(line) + 1, float(gains[line]), *(text[line] for text in texts)) for line in chosen]
