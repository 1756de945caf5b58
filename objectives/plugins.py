"""Users' own objectives and tag schemes, and all that their code needs to import.

A plug-in travels to the workers as the source of its module, which is also part of its step's key.
"""

import hashlib
import operator
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType
from typing import Any

from ..datasets.errors import InputError
from .example import Example, predict_all, predict_some
from .noise import Noise, Sentence
from .tags import Scheme, Tagging

__all__ = ["Example", "Noise", "Sentence", "Tagging", "objective", "predict_all", "predict_some"]

Make = Callable[[Sentence, Noise], Example]


@dataclass(frozen=True)
class Objective:
    make: Make
    languages: Sequence[str]
    bunsetsu: int
    heads: bool
    name: str = ""

    def __call__(self, sentence: Sentence, noise: Noise) -> Example:
        with _blamed_on(self.name):
            example = self.make(sentence, noise)
            if not isinstance(example, Example) or len({len(part) for part in example[1:]}) > 1 or not example.target:
                raise ValueError("it must return predict_all(...), or predict_some(...) of at least one token")
            return Example(*(list(map(operator.index, part)) for part in example))


def objective(
    *, languages: Sequence[str] = ("ja",), bunsetsu: int = 0, heads: bool = False
) -> Callable[[Make], Objective]:
    """Declares a pre-training objective for the monolingual text of these `languages`.

    Sentences with fewer than `bunsetsu` bunsetsu are left out, and with 0 it is given none. `heads` asks for each
    bunsetsu's head. All its randomness must come from `noise.random`, or a training cannot be resumed exactly.
    """
    languages = [languages] if isinstance(languages, str) else list(languages)
    if not languages:
        raise ValueError("an objective needs a language")
    if (bunsetsu or heads) and languages != ["ja"]:
        raise ValueError("only Japanese has bunsetsu")
    return lambda make: Objective(make, languages, max(bunsetsu, heads), heads)


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name.partition(":")[0]]
        raise InputError(
            f"{name}{f', line {own[-1].lineno}' if own else ''}: {type(error).__name__}: {error}"
        ) from None


@cache
def _load(name: str, source: str) -> Any:
    file, _, attribute = name.partition(":")
    module = ModuleType(f"plugin_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    sys.modules[module.__name__] = module  # where dataclasses look for it
    with _blamed_on(name):
        exec(compile(source, file, "exec"), vars(module))
    if not hasattr(module, attribute):
        raise InputError(f"{name}: the module has no `{attribute}`.")
    return getattr(module, attribute)


def load_objective(name: str, source: str) -> Objective:
    if not isinstance(found := _load(name, source), Objective):
        raise InputError(f"{name} is no objective. Put @objective(), from mtsweep.objectives.plugins, above it.")
    return replace(found, name=name)


def load_scheme(name: str, source: str) -> Scheme:
    def scheme(source_language: str, target: str, targets: Sequence[str]) -> Tagging:
        with _blamed_on(name):
            tagging = make(source_language, target, list(targets))
            if not isinstance(tagging, Tagging) or not isinstance(tagging.encoder, list | tuple):
                raise TypeError('it must return a Tagging of a list of tags, such as Tagging(["<2it>"])')
            if not all(isinstance(tag, str) and tag for tag in (*tagging.encoder, tagging.decoder or "none")):
                raise TypeError("each tag must be a text, such as '<2it>'")
        return Tagging(tuple(tagging.encoder), tagging.decoder)

    make = _load(name, source)
    return scheme
