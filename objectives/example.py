"""What an objective makes of a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from ..datasets.vocabulary import END, START


class Example(NamedTuple):
    """`previous`, `target` and `positions` have one item for each token that the decoder predicts."""

    source: list[int]
    previous: list[int]
    target: list[int]
    positions: Sequence[int]


def predict_all(source: list[int], sentence: list[int], start: int = START) -> Example:
    """The decoder writes the whole of `sentence`, and its end."""
    return Example([*source, END], [start, *sentence], [*sentence, END], range(len(sentence) + 1))


def predict_some(source: list[int], sentence: list[int], positions: Sequence[int]) -> Example:
    """The decoder writes only the tokens at `positions`, each from the clean token before it."""
    shifted = [START, *sentence]
    return Example([*source, END], [shifted[i] for i in positions], [sentence[i] for i in positions], positions)
