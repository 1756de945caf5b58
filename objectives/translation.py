"""Translation examples: tags and a source sentence in, the target sentence out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..datasets.batches import Sampler, Stream
from ..datasets.ragged import Ragged
from ..datasets.vocabulary import START, Vocabulary
from .example import Example, predict_all
from .tags import Tagging


def tag_ids(tagging: Tagging, vocabulary: Vocabulary) -> tuple[list[int], int]:
    """The source's prefix, and the decoder's first token."""
    start = vocabulary.tags[tagging.decoder] if tagging.decoder else START
    return [vocabulary.tags[tag] for tag in tagging.encoder], start


@dataclass(frozen=True)
class Bitext:
    """The chosen lines of one direction."""

    source: Ragged
    target: Ragged
    lines: np.ndarray
    prefix: list[int]
    start: int

    def example(self, line: int) -> Example:
        return predict_all(self.prefix + self.source[line], self.target[line], self.start)

    def stream(self) -> Stream:
        """Batches are counted in target tokens."""
        return Stream(self.lines, self.target.lengths(self.lines) + 1)


class TranslationBatches:
    """Every batch mixes the directions."""

    def __init__(self, bitexts: Sequence[Bitext], batch_tokens: int, seed: int, temperature: float) -> None:
        self._bitexts = bitexts
        self._sampler = Sampler([bitext.stream() for bitext in bitexts], batch_tokens, [seed], temperature)

    def __call__(self, step: int) -> list[Example]:
        return [self._bitexts[index].example(line) for index, line in self._sampler.batch(step)]
