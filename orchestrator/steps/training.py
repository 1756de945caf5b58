"""Steps that make a model."""

from dataclasses import dataclass, field

from ...objectives.settings import NoiseSettings
from ..graph.job import Job
from ..graph.outputs import Ref
from ..graph.step import Place, Step
from .family import Family, Lesson, Model
from .japanese import Bunsetsu
from .native import Native
from .outputs import Kept, Tokens
from .regimen import Prescription


@dataclass(frozen=True)
class Monolingual:
    language: str
    tokens: Kept[Tokens]
    bunsetsu: Ref[Bunsetsu] | None
    objectives: list[str]
    """They take turns."""


@dataclass(frozen=True, kw_only=True)
class Pretrain(Step[Model]):
    kind, version, output, place = "pretrain", 3, Model, Place.GROUP

    family: Native
    texts: list[Monolingual]
    noise: NoiseSettings
    regimen: Ref[Prescription]
    seed: int
    plugins: dict[str, str] = field(default_factory=dict)
    """The source of each of the user's objectives."""

    def run(self, job: Job) -> Model:
        from .native_training import pretrain

        return pretrain(job, self, job[self.regimen].regimen)


@dataclass(frozen=True, kw_only=True)
class Train(Step[Model]):
    kind, version, output, place = "train", 2, Model, Place.TRIAL

    family: Family
    lesson: Lesson
    regimen: Ref[Prescription]

    def run(self, job: Job) -> Model:
        return self.family.train(job, self.lesson, job[self.regimen].regimen)
