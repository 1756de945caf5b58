"""chrF (Popović 2015), equal to sacreBLEU's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .metric import Measurement, Scale
from .ngrams import ngram_counts
from .words import BySacrebleu

CHRF = Scale("chrf", "chrF", "chrf")


@dataclass(frozen=True, kw_only=True)
class Chrf(BySacrebleu):
    @property
    def scale(self) -> Scale:
        return CHRF

    def _characters(self, lines: Sequence[str]) -> list[str]:
        return ["".join((line.lower() if self.lowercase else line).split()) for line in lines]

    def measure(self, hypotheses: Sequence[str], references: Sequence[str]) -> Measurement:
        from sacrebleu.metrics import chrf

        self.check_version()
        scorer = chrf.CHRF(lowercase=self.lowercase, references=[[""]])
        counts = ngram_counts(self._characters(hypotheses), self._characters(references), scorer.char_order)
        counts[0] *= counts[1] > 0  # an order that the reference is too short for is ignored
        statistics = counts.transpose(1, 2, 0).reshape(len(hypotheses), -1).astype(np.int32)
        return Measurement(float(CHRF.score(statistics.sum(0))), str(scorer.get_signature()), statistics)
