"""Pre-training batches: languages take turns, and Japanese objectives take turns within the Japanese batches.

The sentences of a step do not depend on the objectives, and batches are counted in the sentences' own tokens. So
every combination sees the same text, in the same number of updates.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from ..datasets.batches import Sampler, Stream
from ..datasets.ragged import Ragged
from ..datasets.vocabulary import Vocabulary
from .example import Example
from .mass import mass
from .noise import Noise, Sentence
from .settings import NoiseSettings
from .tags import MASK, pretraining_tag

OBJECTIVES: dict[str, Callable[[Sentence, Noise], Example]] = {"MASS": mass}


@dataclass(frozen=True)
class Monotext:
    """The kept lines of one language, and the objectives that take turns on them."""

    language: str
    tokens: Ragged
    lines: np.ndarray
    objectives: Sequence[str]


class PretrainingBatches:
    def __init__(
        self,
        texts: Sequence[Monotext],
        vocabulary: Vocabulary,
        noise: NoiseSettings,
        batch_tokens: int,
        seed: int,
    ) -> None:
        self._texts, self._vocabulary, self._noise, self._seed = texts, vocabulary, noise, seed
        self._samplers = [
            Sampler([Stream(text.lines, text.tokens.lengths(text.lines))], batch_tokens, [seed, index])
            for index, text in enumerate(texts)
        ]
        self.seen: dict[str, Counter[str]] = defaultdict(Counter)
        """Sentences seen and tokens predicted so far, by language and objective."""

    def __call__(self, step: int) -> list[Example]:
        turn, index = divmod(step, len(self._texts))
        text, tags = self._texts[index], self._vocabulary.tags
        name = text.objectives[turn % len(text.objectives)]
        noise = Noise(self._noise, Random(f"{self._seed}/{step}"), tags[MASK], self._vocabulary.pieces)
        prefix = [tags[pretraining_tag(text.language)], tags[pretraining_tag(name)]]
        examples = [
            OBJECTIVES[name](Sentence(text.tokens[line]), noise) for _, line in self._samplers[index].batch(turn)
        ]
        predicted = sum(len(example.target) for example in examples)
        self.seen[f"{text.language} {name}"].update(sentences=len(examples), predicted_tokens=predicted)
        return [example._replace(source=prefix + example.source) for example in examples]
