"""Bunsetsu as spans of a sentence's tokens, which is how the objectives see them."""

from collections.abc import Sequence
from typing import NamedTuple

OTHER, TOPIC, SUBJECT = range(3)


class Bunsetsu(NamedTuple):
    """Its words are tokens `start:punctuation`, and its trailing punctuation, if any, `punctuation:end`."""

    start: int
    punctuation: int
    end: int
    head: int
    """The index of the bunsetsu that it depends on; -1 for the last, and where heads were not computed."""
    role: int


FIELDS = len(Bunsetsu._fields)


def spans_to_row(spans: Sequence[Bunsetsu]) -> list[int]:
    return [value for span in spans for value in span]


def spans_from_row(row: list[int]) -> list[Bunsetsu]:
    return [Bunsetsu(*row[start : start + FIELDS]) for start in range(0, len(row), FIELDS)]
