"""The step that chooses a model's length penalty on dev."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, cast

from ...models.settings import DecodingSettings
from ..graph.job import Job
from ..graph.outputs import Output, Ref
from ..graph.step import Place, Step, unkeyed
from ..metrics.metric import Metric
from .family import Load, Model
from .outputs import Text

if TYPE_CHECKING:
    from ...models.translator import Translator


@dataclass(frozen=True)
class DevSet:
    """The dev text of one direction, and the metric that judges its translation."""

    source_language: str
    target_language: str
    source: Ref[Text]
    reference: Ref[Text]
    metric: Metric


@dataclass(frozen=True, kw_only=True)
class Penalty(Output):
    value: float
    lines: int = 0
    """The dev lines that decided it. 0 if the training was too short to pay for enough."""
    scores: list[list[float]] = field(default_factory=list)
    """Each candidate with its score, negated where lower is better."""


def _quality(metric: Metric, references: list[str], outputs: list[str], lines: list[int]) -> float:
    chosen = [references[line] for line in lines]
    return metric.scale.sign * metric.measure(outputs, [chosen]).score if any(map(str.strip, chosen)) else 0.0


@dataclass(frozen=True, kw_only=True)
class ChoosePenalty(Step[Penalty]):
    kind, output, place, follows = "penalty", Penalty, Place.TRIAL, True

    model: Ref[Model]
    decoding: DecodingSettings
    dev: list[DevSet]
    load: Load = unkeyed()
    """That of the model's family."""

    def run(self, job: Job) -> Penalty:
        from ...models.length_penalty import DevText, choose_length_penalty

        model = job[self.model]
        texts = [
            DevText(
                list(job[dev.source]),
                partial(_quality, dev.metric, list(job[dev.reference])),
                dev.target_language,
                dev.source_language,
            )
            for dev in self.dev
        ]
        translator = cast("Translator", self.load(model.files.folder, self.decoding, job.machine, None))
        choice = choose_length_penalty(translator, texts, model.steps * model.regimen["batch_tokens"])
        (job.out / "penalty.json").write_text(json.dumps(choice.penalty))
        job.log(f"length penalty {choice.penalty:g}, from {choice.lines:,} dev lines")
        return Penalty(value=choice.penalty, lines=choice.lines, scores=list(map(list, choice.scores.items())))
