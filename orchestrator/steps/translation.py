"""Steps that use a model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...datasets.text import write_lines
from ...models.decoding_file import save_decoding
from ...models.settings import DecodingSettings
from ..graph.job import Job, Machine
from ..graph.outputs import Ref
from ..graph.step import Place, Step, unkeyed
from .family import Model, Translates
from .outputs import Text

HYPOTHESES = "hypotheses.txt"


@dataclass(frozen=True, kw_only=True)
class Translate(Step[Text]):
    kind, version, output, place, follows = "translate", 2, Text, Place.TRIAL, True

    model: Ref[Model]
    text: Ref[Text]
    source: str
    target: str
    decoding: DecodingSettings
    load: Callable[[Path, DecodingSettings, Machine], Translates] = unkeyed()
    """That of the model's family."""

    def run(self, job: Job) -> Text:
        translator = self.load(job[self.model].files.folder, self.decoding, job.machine)
        lines = translator.translate(list(job[self.text]), self.target, self.source, job.progress)
        write_lines(job.out / HYPOTHESES, lines)
        return Text(lines=len(lines))


@dataclass(frozen=True, kw_only=True)
class Bundle(Step[Model]):
    """A model's folder with a cell's decoding settings in it. Cells that differ only in those share a training."""

    kind, output, follows = "model", Model, True

    model: Ref[Model]
    decoding: DecodingSettings

    def run(self, job: Job) -> Model:
        job.adopt(job[self.model].files)
        save_decoding(job.out, self.decoding)
        return Model()
