"""mtsweep's own Transformer, as a family. All that needs torch is in `native_training`."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ...datasets.setting import setting
from ...datasets.settings import TypologySettings
from ...models.cost import training_cost
from ...models.mbr import Utility
from ...models.regimen import Regimen
from ...models.search_cost import decoding_gpu_bytes
from ...models.settings import Architecture, DecodingSettings, OptimisationSettings, Recipe
from ...objectives.tags import Taggings
from ..graph.job import Job, Machine
from ..graph.outputs import Ref
from ..graph.step import Estimate, unkeyed
from .family import Lesson, Model, Translates
from .outputs import Pieces, Text
from .text import Encode, OutputLayer

_decoding_bytes = cache(decoding_gpu_bytes)


@dataclass(frozen=True)
class Native:
    architecture: Architecture
    vocabulary: Ref[Pieces]
    taggings: Taggings = field(default_factory=dict)
    typology: dict[str, list[int]] = field(default_factory=dict)
    writes: Ref[OutputLayer] | None = None
    """By default, every piece."""
    features: TypologySettings | None = None
    """What the `typology` stands for."""
    counted: bool = setting(False, "Its first embeddings are counted in its training pairs.", neutral=False)
    most_pieces: int = unkeyed(0)

    def prepare(self, text: Ref[Text], label: str) -> Encode:
        return Encode(label=label, text=text, vocabulary=self.vocabulary)

    def estimate(self, settings: OptimisationSettings, recipe: Recipe, tokens: float) -> Estimate:
        return Estimate(
            *training_cost(self.architecture, self.most_pieces, settings, recipe, tokens, bool(self.writes))
        )

    def decoding_estimate(self, decoding: DecodingSettings) -> Estimate:
        return Estimate(memory=_decoding_bytes(self.architecture, self.most_pieces, decoding))

    def train(self, job: Job, lesson: Lesson, regimen: Regimen) -> Model:
        from .native_training import train

        return train(job, self, lesson, regimen)

    @staticmethod
    def load(folder: Path, decoding: DecodingSettings, machine: Machine, utility: Utility | None) -> Translates:
        from .native_training import load

        return load(folder, decoding, machine, utility)
