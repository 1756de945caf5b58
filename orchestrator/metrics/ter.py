"""TER (Snover et al. 2006), equal to sacreBLEU's. Like that, it ignores case."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from ...datasets.errors import InputError
from .edits import edits, pairwise_distances
from .libraries import BySacrebleu, signature_of
from .metric import Measurement, Scale
from .references import Segments
from .utility import Pairwise

if TYPE_CHECKING:
    from sacrebleu.metrics.ter import TER as Scorer

TER = Scale("ter", "TER", "error_rate", higher_is_better=False, highest=None)
MAX_WORDS = 5000
"""A line's table of distances grows with the square of this, to 100 MB."""

Unit = Literal["words", "asian", "characters"]
UNITS: dict[str, Unit] = {"ja-mecab": "asian", "zh": "asian", "char": "characters"}
"""By BLEU's tokeniser. Left to itself, TER takes a whole sentence without spaces for one word."""


@cache
def _scorer(unit: Unit) -> Scorer:
    from sacrebleu.metrics import ter

    return ter.TER(normalized=unit == "asian", asian_support=unit == "asian", references=[[""]])


@dataclass(frozen=True, kw_only=True)
class Ter(BySacrebleu, Pairwise):
    unit: Unit = "words"
    """`asian` is sacreBLEU's `--ter-normalized --ter-asian-support`."""

    @property
    def scale(self) -> Scale:
        return TER

    def _spaced(self, line: str) -> str:
        return " ".join(line) if self.unit == "characters" else line.rstrip()

    def pairwise(self, lines: Sequence[str]) -> np.ndarray:
        """Minus the edits without shifts, whose search would cost more than drawing the samples.

        They are not divided by each reference's length, since a test set's TER adds them up first.
        """
        return -pairwise_distances([_scorer(self.unit).tokenizer(self._spaced(line)).split() for line in lines])

    def _measure(self, segments: Segments) -> Measurement:
        """The fewest edits to any reference, over the references' mean length."""
        self.check_version()
        scorer, rows = _scorer(self.unit), []
        for line, hypothesis, given in zip(segments.lines, segments.hypotheses, segments.references, strict=True):
            written = scorer.tokenizer(self._spaced(hypothesis)).split()
            # sacreBLEU tokenises a reference twice, which is not always the same as once.
            wanted = [scorer.tokenizer(scorer.tokenizer(self._spaced(reference))).split() for reference in given]
            if (longest := max(map(len, [written, *wanted]))) > MAX_WORDS:
                raise InputError(
                    f"line {line + 1} has {longest:,} words, and TER takes at most {MAX_WORDS:,}. "
                    "Split the text into sentences, or leave out `ter`."
                )
            rows.append((min(edits(written, words) for words in wanted), sum(map(len, wanted)) / len(wanted)))
        statistics = np.array(rows, float)
        changes = {"tok": "char"} if self.unit == "characters" else {}
        sums = statistics.cumsum(0)[-1]  # one by one, as sacreBLEU adds them, so that the last digit is the same
        return Measurement(float(TER.score(sums)), signature_of(scorer, segments, **changes), statistics)
