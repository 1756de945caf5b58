"""Works out a task's directions, and checks that the spec has text for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...datasets.errors import InputError
from ...datasets.language import CODE
from ...datasets.settings import DataSettings
from .settings import Spec, TaskSettings, as_list


@dataclass(frozen=True)
class Task:
    train: list[str]
    dev: list[str]
    test: list[str]
    temperature: float
    pivot: str | None

    @property
    def sources(self) -> list[str]:
        return sorted({languages_of(direction)[0] for direction in self.train})

    @property
    def targets(self) -> list[str]:
        return sorted({languages_of(direction)[1] for direction in self.train})


def languages_of(direction: str, place: str = "") -> tuple[str, str]:
    match = re.fullmatch(f"({CODE})-({CODE})", direction)
    if not match or match[1] == match[2]:
        raise InputError(f"{place}: '{direction}' is not two different language codes, such as ja-en.")
    return match[1], match[2]


def pair_for(data: DataSettings, direction: str, split: str) -> str | None:
    """The key of `data.parallel` that has this split: the direction itself, or else its reverse."""
    for pair in (direction, "-".join(reversed(languages_of(direction)))):
        if pair in data.parallel and getattr(data.parallel[pair], split):
            return pair
    return None


def used_splits(data: DataSettings, tasks: Sequence[Task]) -> set[tuple[str, str]]:
    """As (pair, split): the training text that the tasks learn from, and the dev and test text of all their pairs."""
    used = {
        (pair, split)
        for task in tasks
        for split, directions in (("train", task.train), ("dev", task.dev), ("test", task.test))
        for direction in directions
        if (pair := pair_for(data, direction, split))
    }
    return used | {(pair, split) for pair, _ in used for split in ("dev", "test")}


def resolve_task(spec: Spec, name: str) -> Task:
    place = f"tasks.{name}" if name in spec.tasks else "sweep.task"
    if name not in spec.tasks and not re.fullmatch(f"{CODE}-{CODE}", name):
        raise InputError(f"sweep.task: '{name}' is neither a direction, such as ja-en, nor named under `tasks`.")
    written = spec.tasks.get(name) or TaskSettings(train=name)

    def checked(directions: list[str], split: str) -> list[str]:
        for direction in directions:
            languages_of(direction, place)
            if not pair_for(spec.data, direction, split):
                raise InputError(f"{place}: {direction} needs files under data.parallel.{direction}.{split}.")
        return list(dict.fromkeys(directions))

    train = checked(as_list(written.train), "train")
    if not train:
        raise InputError(f"{place}.train: has no direction.")
    with_dev = [direction for direction in train if pair_for(spec.data, direction, "dev")]
    dev = checked(as_list(written.dev) or with_dev or train, "dev")
    test = checked(as_list(written.test) or train, "test")
    if written.pivot and set(test) <= set(train):
        raise InputError(f"{place}.pivot: is for zero-shot directions, and `test` has none.")
    for source, target in (languages_of(direction) for direction in test if written.pivot and direction not in train):
        if lacking := {f"{source}-{written.pivot}", f"{written.pivot}-{target}"} - set(train):
            raise InputError(f"{place}.pivot: {source}-{target} would need {min(lacking)} under `train`.")
    return Task(sorted(train), sorted(dev), test, written.temperature, written.pivot)
