"""What the steps ask of a family of models, and what they hand it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ...models.mbr import Utility
from ...models.regimen import Regimen
from ...models.settings import DecodingSettings, OptimisationSettings, Recipe
from ..graph.job import Job, Machine
from ..graph.outputs import Output, Ref
from ..graph.step import Estimate, Step
from .outputs import Kept, Mask, Text, Tokens


@dataclass(frozen=True, kw_only=True)
class Model(Output):
    """A folder that stands alone."""

    steps: int = 0
    best_step: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)
    regimen: dict[str, Any] = field(default_factory=dict)
    """Its `batch_tokens`, times the `steps`, is what the training cost."""
    pairs: dict[str, int] = field(default_factory=dict)
    """Of a translation model: the training pairs of each direction."""
    seen: dict[str, dict[str, int]] = field(default_factory=dict)
    """Of a pre-trained one: counts for each language and objective."""

    @property
    def kept(self) -> dict[str, float]:
        """The point of its curve whose weights it kept."""
        return next(point for point in self.curve if point["step"] == self.best_step)


@dataclass(frozen=True)
class Pairs:
    """The parallel text of one direction, as a family has prepared it."""

    source_language: str
    target_language: str
    source: Ref[Tokens]
    target: Ref[Tokens]
    keep: Ref[Mask] | None = None

    @property
    def direction(self) -> str:
        return f"{self.source_language}-{self.target_language}"

    @property
    def targets(self) -> Kept[Tokens]:
        return Kept(self.target, self.keep)


@dataclass(frozen=True)
class Lesson:
    """What a translation model learns from."""

    data: list[Pairs]
    dev: list[Pairs]
    temperature: float
    seed: int
    start: Ref[Model] | None = None


class _Encodes(Protocol):
    def encode(self, lines: Sequence[str]) -> list[list[int]]: ...


class _HasVocabulary(Protocol):
    @property
    def vocabulary(self) -> _Encodes: ...


class Translates(Protocol):
    """`Translate` needs only `translate`. The rest is for `ChoosePenalty`, which runs under the default decoding."""

    @property
    def decoding(self) -> DecodingSettings: ...

    @property
    def model(self) -> _HasVocabulary:
        """Its tokens measure what a search of dev costs."""
        ...

    def translate(
        self, lines: Sequence[str], to: str | None, source: str | None, progress: Callable[[float], None]
    ) -> list[str]: ...

    def translate_with_penalties(
        self, lines: Sequence[str], penalties: Sequence[float], to: str | None, source: str | None
    ) -> dict[float, list[str]]: ...


type Load = Callable[[Path, DecodingSettings, Machine, Utility | None], Translates]


class Family(Protocol):
    """A frozen dataclass, whose fields are all that decides a new model. They may be `Ref`s."""

    def prepare(self, text: Ref[Text], label: str) -> Step[Tokens]: ...

    def estimate(self, settings: OptimisationSettings, recipe: Recipe, tokens: float) -> Estimate:
        """Of a training with so many `tokens` in an epoch."""
        ...

    def decoding_estimate(self, decoding: DecodingSettings) -> Estimate: ...

    def train(self, job: Job, lesson: Lesson, regimen: Regimen) -> Model: ...

    @staticmethod
    def load(folder: Path, decoding: DecodingSettings, machine: Machine, utility: Utility | None) -> Translates: ...
