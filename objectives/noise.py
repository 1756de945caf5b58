"""What a pre-training objective is given: a sentence, and the means to hide parts of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from ..datasets.bunsetsu.spans import Bunsetsu
from ..datasets.vocabulary import FIRST_PIECE
from .settings import NoiseSettings


@dataclass(frozen=True)
class Sentence:
    tokens: list[int]
    bunsetsu: Sequence[Bunsetsu] = ()


@dataclass(frozen=True)
class Noise:
    settings: NoiseSettings
    random: Random
    mask: int
    pieces: int

    def hide(self, tokens: list[int], positions: Iterable[int]) -> list[int]:
        """Replaces each token at `positions`: 80% by the mask, 10% by a random piece, and 10% by itself."""
        hidden = list(tokens)
        for position in positions:
            draw = self.random.random()
            if draw < 0.8:
                hidden[position] = self.mask
            elif draw < 0.9:
                hidden[position] = self.random.randrange(FIRST_PIECE, self.pieces)
        return hidden
