"""Pre-training batches: languages take turns, and Japanese objectives take turns within the Japanese batches.

Batches are counted in the sentences' own tokens, whatever the decoder predicts of them. So every combination gets
the same number of updates, the same amount of text and the same share of Japanese.

A language's objectives share one pass over its text, whose order does not depend on them. A sentence with too few
bunsetsu for its batch's objective goes to the next one that can use it, and is passed over only if none can.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np

from ..datasets.batches import Sampler, Stream
from ..datasets.bunsetsu.spans import FIELDS, spans_from_row
from ..datasets.errors import InputError
from ..datasets.ragged import Ragged
from ..datasets.vocabulary import Vocabulary
from .bmass import bmass
from .bmrss import bmrss
from .brss import brss_forward, brss_reverse
from .example import Example
from .mass import mass
from .noise import Noise, Sentence
from .plugins import Make, load_objective
from .settings import NEEDS, NoiseSettings
from .tags import MASK, SPARE_TAGS, pretraining_tag, spare_tag

OBJECTIVES: dict[str, Make] = {
    "MASS": mass,
    "BMASS": bmass,
    "BRSS.F": brss_forward,
    "BRSS.R": brss_reverse,
    "BMRSS": bmrss,
}


class Maker(NamedTuple):
    """An objective, with its tag and the fewest bunsetsu that it can work on."""

    make: Make
    tag: str
    bunsetsu: int

    def example(self, language: str, sentence: Sentence, noise: Noise, vocabulary: Vocabulary) -> Example:
        example = self.make(sentence if self.bunsetsu else Sentence(sentence.tokens), noise)
        tags = [vocabulary.tags[pretraining_tag(language)], vocabulary.tags[self.tag]]
        return example._replace(source=tags + example.source)


def makers(plugins: Mapping[str, str]) -> dict[str, Maker]:
    """The built-in objectives, and the `plugins`, whose sources are given by name."""
    table = {name: Maker(make, pretraining_tag(name), NEEDS[name].bunsetsu) for name, make in OBJECTIVES.items()}
    for number, name in enumerate(sorted(plugins), 1):
        plugin = load_objective(name, plugins[name])
        table[name] = Maker(plugin, spare_tag(SPARE_TAGS - number), plugin.bunsetsu)
    return table


@dataclass(frozen=True)
class Monotext:
    """The kept lines of one language, and the objectives that take turns on them."""

    language: str
    tokens: Ragged
    bunsetsu: Ragged | None
    lines: np.ndarray
    objectives: Sequence[str]

    def usable(self, objective: str, fewest: int) -> np.ndarray:
        """Whether each of the `lines` has the bunsetsu that an objective needs."""
        usable = np.ones(len(self.lines), bool)
        if fewest:
            assert self.bunsetsu is not None
            usable = self.bunsetsu.lengths(self.lines) >= fewest * FIELDS
        if not usable.any():
            raise InputError(f"{objective} needs sentences of at least {fewest} bunsetsu, and the text has none.")
        return usable

    def sentence(self, line: int) -> Sentence:
        return Sentence(self.tokens[line], () if self.bunsetsu is None else spans_from_row(self.bunsetsu[line]))


class PretrainingBatches:
    def __init__(
        self,
        texts: Sequence[Monotext],
        vocabulary: Vocabulary,
        noise: NoiseSettings,
        batch_tokens: int,
        seed: int,
        plugins: Mapping[str, str] | None = None,
    ) -> None:
        self._makers = makers(plugins or {})
        self._texts, self._vocabulary, self._noise, self._seed = texts, vocabulary, noise, seed
        self._samplers: list[Sampler] = []
        self.seen: dict[str, Counter[str]] = {}
        """By language and objective: the sentences that it cannot use, those seen, and the tokens predicted."""
        for index, text in enumerate(texts):
            usable = {name: text.usable(name, self._makers[name].bunsetsu) for name in text.objectives}
            for name, lines in usable.items():
                left_out = int((~lines).sum())
                self.seen[f"{text.language} {name}"] = Counter(left_out=left_out, sentences=0, predicted_tokens=0)
            stream = Stream(text.lines, text.tokens.lengths(text.lines), np.any(list(usable.values()), axis=0))
            self._samplers.append(Sampler([stream], batch_tokens, [seed, index, 0]))

    def __call__(self, step: int) -> list[Example]:
        turn, index = divmod(step, len(self._texts))
        text, vocabulary = self._texts[index], self._vocabulary
        slot = turn % len(text.objectives)
        in_turn = [*text.objectives[slot:], *text.objectives[:slot]]
        noise = Noise(self._noise, Random(f"{self._seed}/{step}"), vocabulary.tags[MASK], vocabulary.pieces)
        examples = []
        for _, line in self._samplers[index].batch(turn):
            sentence = text.sentence(line)
            objective = next(name for name in in_turn if self._makers[name].bunsetsu <= len(sentence.bunsetsu))
            example = self._makers[objective].example(text.language, sentence, noise, vocabulary)
            seen = self.seen[f"{text.language} {objective}"]
            seen["sentences"] += 1
            seen["predicted_tokens"] += len(example.target)
            examples.append(example)
        return examples
