"""RIBES (Isozaki et al. 2010): how far a translation has its words in the reference's order.

Words are aligned as NTT's script aligns them, which tries a word's left context before its right.
"""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from .metric import Measurement, Scale
from .references import Segments
from .utility import Pairwise
from .words import OnWords

RIBES = Scale("ribes", "RIBES", "mean", highest=1, decimals=3)
PRECISION_POWER, BREVITY_POWER = 0.25, 0.10
Words = Sequence[str]


def _in_context(hypothesis: Words, reference: Words, direction: int) -> dict[int, tuple[int, int]]:
    """For each word that context on one side can place: how many words of it that takes, and the place."""
    placed = {}
    groups = [(list(range(len(hypothesis))), list(range(len(reference))))]  # words whose contexts agree so far
    context = 0
    while groups:
        parts: dict[tuple[int, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for number, group in enumerate(groups):
            for side, words in enumerate((hypothesis, reference)):
                for position in group[side]:
                    if 0 <= (neighbour := position + direction * context) < len(words):
                        parts[number, words[neighbour]][side].append(position)
        groups = []
        for written, wanted in parts.values():
            if len(written) == len(wanted) == 1:
                placed[written[0]] = (context, wanted[0])
            elif written and wanted:
                groups.append((written, wanted))
        context += 1
    return placed


def _places(hypothesis: Words, reference: Words) -> Iterator[int]:
    """Where the hypothesis's words stand in the reference. A word counts if some context is once in each."""
    sides = [_in_context(hypothesis, reference, direction) for direction in (-1, 1)]
    for position in range(len(hypothesis)):
        if found := [side[position] for side in sides if position in side]:
            yield min(found, key=lambda match: match[0])[1]


def sentence_ribes(hypothesis: Words, reference: Words) -> float:
    earlier: list[int] = []
    in_order = 0
    for place in _places(hypothesis, reference):
        in_order += bisect_left(earlier, place)
        insort(earlier, place)
    if len(earlier) < min(2, len(reference)):
        return 0.0
    tau = in_order / math.comb(len(earlier), 2) if len(earlier) > 1 else 1
    brevity = math.exp(min(0, 1 - len(reference) / len(hypothesis)))
    return tau * (len(earlier) / len(hypothesis)) ** PRECISION_POWER * brevity**BREVITY_POWER


@dataclass(frozen=True, kw_only=True)
class Ribes(OnWords, Pairwise):
    @property
    def scale(self) -> Scale:
        return RIBES

    def pairwise(self, lines: Sequence[str]) -> np.ndarray:
        words = self.words(lines)
        return np.array([[sentence_ribes(written, wanted) if wanted else 0 for wanted in words] for written in words])

    def _measure(self, segments: Segments) -> Measurement:
        """The mean of each sentence's best score against any reference. One that has no words is no reference."""
        self.check_version()
        statistics = np.zeros((len(segments.lines), 2))
        for row, hypothesis, given in zip(
            statistics, self.words(segments.hypotheses), segments.references, strict=True
        ):
            if scores := [sentence_ribes(hypothesis, reference) for reference in self.words(given) if reference]:
                row[:] = max(scores), 1
        case = "lc" if self.lowercase else "mixed"
        signature = (
            f"nrefs:{segments.reference_count}|case:{case}|tok:{self.tokeniser_signature}"
            f"|alpha:{PRECISION_POWER:.2f}|beta:{BREVITY_POWER:.2f}|sacrebleu:{self.sacrebleu}"
        )
        return Measurement(fmean(statistics[statistics[:, 1] > 0, 0].tolist() or [0]), signature, statistics)
