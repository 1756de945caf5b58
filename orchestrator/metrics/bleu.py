"""BLEU (Papineni et al. 2002), equal to sacreBLEU's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .libraries import signature_of
from .metric import Measurement, Scale
from .ngrams import ngram_matches, ngram_totals, pairwise_matches
from .references import Segments
from .utility import Pairwise
from .words import OnWords

BLEU = Scale("bleu", "BLEU", "bleu")
_ADD_ONE = np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 1])


def sentence_bleu(statistics: np.ndarray) -> np.ndarray:
    """With Lin and Och's (2004) smoothing, which alone would give a wrong line of one word 84."""
    return np.where(statistics[..., 2] > 0, BLEU.score(statistics + _ADD_ONE), 0)


@dataclass(frozen=True, kw_only=True)
class Bleu(OnWords, Pairwise):
    @property
    def scale(self) -> Scale:
        return BLEU

    def pairwise(self, lines: Sequence[str]) -> np.ndarray:
        words = self.words(lines)
        totals, matches = ngram_totals(words, order=4), pairwise_matches(words, order=4)
        written, wanted = np.broadcast_arrays(totals[:, None], totals[None])
        return sentence_bleu(np.concatenate([written[..., :1], wanted[..., :1], matches, written], axis=-1))

    def _measure(self, segments: Segments) -> Measurement:
        from sacrebleu.metrics import bleu

        self.check_version()
        hypotheses, reference_sets = (
            self.words(segments.hypotheses),
            [self.words(lines) for lines in segments.full_sets],
        )
        written = ngram_totals(hypotheses, order=4)
        lengths = np.sort([list(map(len, lines)) for lines in reference_sets], axis=0).T  # the shorter wins a tie
        closest = np.take_along_axis(lengths, abs(lengths - written[:, :1]).argmin(1, keepdims=True), axis=1)
        matches = ngram_matches(hypotheses, reference_sets, order=4)
        statistics = np.concatenate([written[:, :1], closest, matches, written], axis=1).astype(np.int32)

        scorer = bleu.BLEU(lowercase=self.lowercase, tokenize="none", references=[[""]])
        sums = statistics.sum(0).tolist()
        total = scorer.compute_bleu(sums[2:6], sums[6:], *sums[:2], smooth_method=scorer.smooth_method)
        details = {"precisions": total.precisions, "length_ratio": total.ratio}
        return Measurement(
            total.score, signature_of(scorer, segments, tok=self.tokeniser_signature), statistics, details
        )
