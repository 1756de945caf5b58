"""BLEU (Papineni et al. 2002), equal to sacreBLEU's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .metric import Measurement, Scale
from .ngrams import ngram_counts
from .words import OnWords, sacrebleu_bleu

BLEU = Scale("bleu", "BLEU", "bleu")
_ADD_ONE = np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 1])


def sentence_bleu(statistics: np.ndarray) -> np.ndarray:
    """With Lin and Och's (2004) smoothing, which alone would give a wrong line of one word 84."""
    return np.where(statistics[:, 2] > 0, BLEU.score(statistics + _ADD_ONE), 0)


@dataclass(frozen=True, kw_only=True)
class Bleu(OnWords):
    @property
    def scale(self) -> Scale:
        return BLEU

    def statistics(self, hypotheses: Sequence[str], references: Sequence[str]) -> np.ndarray:
        written, wanted, matches = ngram_counts(self.words(hypotheses), self.words(references), order=4)
        return np.concatenate([written[:, :1], wanted[:, :1], matches, written], axis=1).astype(np.int32)

    def measure(self, hypotheses: Sequence[str], references: Sequence[str]) -> Measurement:
        scorer, statistics = sacrebleu_bleu(self.tokenize, self.lowercase), self.statistics(hypotheses, references)
        sums = statistics.sum(0).tolist()
        total = scorer.compute_bleu(sums[2:6], sums[6:], *sums[:2], smooth_method=scorer.smooth_method)
        details = {"precisions": total.precisions, "length_ratio": total.ratio}
        return Measurement(total.score, str(scorer.get_signature()), statistics, details)
