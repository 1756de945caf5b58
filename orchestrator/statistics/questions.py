"""Reads from a table's axes which methods to set against each other, and in which cells they meet."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Question:
    axis: str
    value: Any
    baseline: Any
    """Another value of the axis."""
    pairs: Sequence[tuple[int, int]]
    """For each column and direction, the indices in the table of the system and of its baseline."""


def _questions_about(axis: str, baseline: Any, places: Sequence[Mapping[str, Any]]) -> list[Question]:
    # Values go by their `repr`, since a setting's may be a list.
    columns = {
        index: repr(sorted((name, value) for name, value in place.items() if name != axis))
        for index, place in enumerate(places)
        if axis in place
    }
    baselines = {column: index for index, column in columns.items() if places[index][axis] == baseline}
    pairs: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, column in columns.items():
        if column in baselines and baselines[column] != index:
            pairs[repr(places[index][axis])].append((index, baselines[column]))
    return [Question(axis, places[found[0][0]][axis], baseline, found) for found in pairs.values()]


def ask(places: Sequence[Mapping[str, Any]], against: Sequence[Mapping[str, Any]]) -> list[Question]:
    """Each value of an axis in `against` meets the one named there, wherever two places differ in nothing else.

    A place has a system's axis values, its direction and its test set. Two values that are both baselines meet once.
    """
    questions: dict[tuple[str, frozenset[str]], Question] = {}
    for baselines in against:
        for axis, baseline in baselines.items():
            for question in _questions_about(axis, baseline, places):
                questions.setdefault((axis, frozenset(map(repr, (question.value, baseline)))), question)
    return list(questions.values())
