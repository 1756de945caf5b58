"""chrF and chrF++ (Popović 2015, 2017), equal to sacreBLEU's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import punctuation

import numpy as np

from ...datasets.setting import setting
from .libraries import BySacrebleu, signature_of
from .metric import Measurement, Scale
from .ngrams import Lines, ngram_matches, ngram_totals, pairwise_matches
from .references import Segments
from .utility import Pairwise

CHRF = Scale("chrf", "chrF", "chrf")
CHRF_PLUS_PLUS = Scale("chrf++", "chrF++", "chrf")
CHARACTER_ORDER, WORD_ORDER = 6, 2


def _words(line: str) -> list[str]:
    """At most one mark is split from a word, and its last before its first."""
    words = []
    for word in line.split():
        if len(word) > 1 and word[-1] in punctuation:
            words += word[:-1], word[-1]
        elif len(word) > 1 and word[0] in punctuation:
            words += word[0], word[1:]
        else:
            words.append(word)
    return words


def _counts(written: np.ndarray, wanted: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """[..., order] each -> [..., 3 * order], as `formulas.chrf` reads them."""
    written = written * (wanted > 0)  # an order that the reference is too short for is ignored
    return np.stack(np.broadcast_arrays(written, wanted, matches), -1).reshape(*matches.shape[:-1], -1)


@dataclass(frozen=True, kw_only=True)
class Chrf(BySacrebleu, Pairwise):
    lowercase: bool = False
    with_words: bool = setting(False, "chrF++, which counts word unigrams and bigrams too.", neutral=False)

    @property
    def scale(self) -> Scale:
        return CHRF_PLUS_PLUS if self.with_words else CHRF

    def _units(self, lines: Sequence[str]) -> Iterator[tuple[Lines, int]]:
        """The lines as characters, and for chrF++ as words, each with its order of n-grams."""
        if self.lowercase:
            lines = [line.lower() for line in lines]
        yield ["".join(line.split()) for line in lines], CHARACTER_ORDER
        if self.with_words:
            yield list(map(_words, lines)), WORD_ORDER

    def _statistics(self, hypotheses: Sequence[str], references: Sequence[str]) -> np.ndarray:
        counts = [
            _counts(ngram_totals(written, order), ngram_totals(wanted, order), ngram_matches(written, [wanted], order))
            for (written, order), (wanted, _) in zip(self._units(hypotheses), self._units(references), strict=True)
        ]
        return np.concatenate(counts, axis=-1)

    def pairwise(self, lines: Sequence[str]) -> np.ndarray:
        counts = []
        for units, order in self._units(lines):
            totals = ngram_totals(units, order)
            counts.append(_counts(totals[:, None], totals[None], pairwise_matches(units, order)))
        return self.scale.score(np.concatenate(counts, axis=-1))

    def _measure(self, segments: Segments) -> Measurement:
        """Each segment counts against the reference that it scores best on."""
        from sacrebleu.metrics import chrf

        self.check_version()
        by_set = np.stack([self._statistics(segments.hypotheses, references) for references in segments.full_sets])
        statistics = by_set[self.scale.score(by_set).argmax(0), np.arange(len(segments.lines))].astype(np.int32)
        word_order = WORD_ORDER if self.with_words else 0
        scorer = chrf.CHRF(CHARACTER_ORDER, word_order, lowercase=self.lowercase, references=[[""]])
        return Measurement(float(self.scale.score(statistics.sum(0))), signature_of(scorer, segments), statistics)
