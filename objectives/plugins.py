"""Users' own objectives and tag schemes, and all that their code needs to import.

A plug-in travels to the workers as a `PluginSource`, which is also part of its step's key.
"""

import operator
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..datasets.errors import InputError
from ..datasets.language import parse_language
from .example import Example, predict_all, predict_some
from .noise import Noise, Sentence
from .plugin_modules import import_plugin, plain_names, users_module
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
        with blamed_on(self.name):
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
    # Training does without langcodes, so the usual spelling is not parsed.
    if (bunsetsu or heads) and not all(code == "ja" or parse_language(code).is_japanese for code in languages):
        raise ValueError("only Japanese has bunsetsu")
    return lambda make: Objective(make, languages, max(bunsetsu, heads), heads)


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        place = name
        for frame, line in traceback.walk_tb(error.__traceback__):
            if module := users_module(frame):
                place = f"{name}, line {line}" if name.startswith(f"{module}:") else f"{name}, line {line} of {module}"
        raise InputError(f"{place}: {type(error).__name__}: {plain_names(str(error))}") from None


def load_plugin(name: str, source: str) -> Any:
    module_name, _, attribute = name.partition(":")
    with blamed_on(name):
        module = import_plugin(module_name, source)
    if not hasattr(module, attribute):
        raise InputError(f"{name}: the module has no `{attribute}`.")
    return getattr(module, attribute)


def load_objective(name: str, source: str) -> Objective:
    if not isinstance(found := load_plugin(name, source), Objective):
        raise InputError(f"{name} is no objective. Put @objective(), from mtsweep.objectives.plugins, above it.")
    return replace(found, name=name)


def load_scheme(name: str, source: str) -> Scheme:
    def scheme(source_language: str, target: str, targets: Sequence[str]) -> Tagging:
        with blamed_on(name):
            tagging = make(source_language, target, list(targets))
            if not isinstance(tagging, Tagging) or not isinstance(tagging.encoder, list | tuple):
                raise TypeError('it must return a Tagging of a list of tags, such as Tagging(["<2it>"])')
            if not all(isinstance(tag, str) and tag for tag in (*tagging.encoder, tagging.decoder or "none")):
                raise TypeError("each tag must be a text, such as '<2it>'")
        return Tagging(tuple(tagging.encoder), tagging.decoder)

    make = load_plugin(name, source)
    return scheme
