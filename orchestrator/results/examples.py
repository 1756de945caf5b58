"""The sentences on which two results differ most."""

from typing import NamedTuple

import numpy as np

from ...datasets.errors import InputError
from ..metrics.bleu import BLEU, sentence_bleu
from .results import Result
from .table import StoredStatistics, Sweep


class Example(NamedTuple):
    line: int
    """From 1."""
    gain: float
    source: str
    reference: str
    system: str
    baseline: str


def differing_most(sweep: Sweep, system: Result, baseline: Result, count: int) -> list[Example]:
    """Up to `count` lines on which the system gains most in sentence BLEU, and as many on which it loses most."""
    ours, theirs = system.evaluation, baseline.evaluation
    if system.row.basis != baseline.row.basis:
        raise InputError("these two cells were scored on different references, or in different ways.")
    stored = [StoredStatistics.of(sweep.known[evaluation.scores[BLEU.name].id]) for evaluation in (ours, theirs)]
    gains = sentence_bleu(stored[0].load()) - sentence_bleu(stored[1].load())
    order = np.argsort(-gains, kind="stable")
    chosen = [*order[gains[order] > 0][:count], *order[gains[order] < 0][::-1][:count][::-1]]
    texts = [list(sweep[text]) for text in (ours.source, ours.references[0], ours.hypotheses, theirs.hypotheses)]
    return [Example(int(line) + 1, float(gains[line]), *(text[line] for text in texts)) for line in chosen]
