"""Chooses beam search's length penalty on dev, with one search for all the candidates.

The cost is counted in tokens and never timed, so that the same model and text always give the same choice.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from statistics import fmean

from .search_cost import in_training_tokens
from .settings import USUAL_PENALTY
from .translator import Translator

PENALTIES = (0.5, USUAL_PENALTY, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0)
SHARE_OF_TRAINING = 0.1
FEWEST_LINES, MOST_LINES = 20, 2000
"""Of all the texts together. Fewer would choose by chance, and more would hardly choose better."""


@dataclass(frozen=True)
class DevText:
    lines: Sequence[str]
    score: Callable[[list[str], list[int]], float]
    """Takes translations of some of the `lines`, and the index of each. Higher is better."""
    to: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Choice:
    penalty: float = USUAL_PENALTY
    lines: int = 0
    """How many dev lines decided it."""
    scores: dict[float, float] = field(default_factory=dict)
    """Each candidate's mean over the texts. Empty if nothing was tried."""


def _affordable(translator: Translator, texts: Sequence[DevText], budget: float) -> list[list[int]]:
    """A random sample of each text's lines, since a file's first lines may all be of one kind. The texts take turns."""
    turns: list[tuple[int, int, int]] = []
    for number, text in enumerate(texts):
        filled = [index for index, line in enumerate(text.lines) if line.strip()]
        Random(0).shuffle(filled)
        turns += [(turn, number, index) for turn, index in enumerate(filled)]
    chosen: list[list[int]] = [[] for _ in texts]
    for _, number, index in sorted(turns)[:MOST_LINES]:
        (tokens,) = translator.model.vocabulary.encode([texts[number].lines[index].strip()])
        budget -= in_training_tokens(translator.decoding, len(tokens))
        if budget < 0:
            break
        chosen[number].append(index)
    return [sorted(indices) for indices in chosen]


def _scores(translator: Translator, text: DevText, indices: list[int]) -> dict[float, float]:
    lines = [text.lines[index] for index in indices]
    outputs = translator.translate_with_penalties(lines, PENALTIES, text.to, text.source)
    scored = {distinct: text.score(list(distinct), indices) for distinct in dict.fromkeys(map(tuple, outputs.values()))}
    if not all(map(math.isfinite, scored.values())):
        raise ValueError(f"a dev score must be a finite number; they are {list(scored.values())}")
    return {penalty: scored[tuple(translated)] for penalty, translated in outputs.items()}


def choose_length_penalty(translator: Translator, texts: Sequence[DevText], trained_tokens: float) -> Choice:
    """`trained_tokens` is the training's updates times the target tokens of a batch.

    Of equal scores, the penalty nearest to the usual one wins. That is also the answer if the method is not `beam`,
    or if `SHARE_OF_TRAINING` pays for too few lines.
    """
    if translator.decoding.method != "beam":
        return Choice()
    samples = _affordable(translator, texts, SHARE_OF_TRAINING * trained_tokens)
    if (lines := sum(map(len, samples))) < FEWEST_LINES:
        return Choice()
    of_texts = [_scores(translator, text, indices) for text, indices in zip(texts, samples, strict=True) if indices]
    scores = {penalty: fmean(of_text[penalty] for of_text in of_texts) for penalty in PENALTIES}
    return Choice(max(PENALTIES, key=lambda penalty: (scores[penalty], -abs(penalty - USUAL_PENALTY))), lines, scores)
