"""Steps that use a model."""

from dataclasses import dataclass, field, replace

from ...datasets.text import write_lines
from ...models.decoding_file import save_decoding
from ...models.settings import DecodingSettings
from ..graph.job import Job
from ..graph.outputs import Ref
from ..graph.step import Place, Step, unkeyed
from ..metrics.utility import Pairwise
from ..metrics.utility_file import save_utilities
from .family import Load, Model
from .outputs import Text
from .penalty import Penalty

HYPOTHESES = "hypotheses.txt"


@dataclass(frozen=True)
class Decoding:
    settings: DecodingSettings
    penalty: Ref[Penalty] | None = None
    utilities: dict[str, Pairwise] = field(default_factory=dict)
    """What MBR goes by, for each target language."""

    def filled_in(self, job: Job) -> DecodingSettings:
        return replace(self.settings, length_penalty=job[self.penalty].value) if self.penalty else self.settings


@dataclass(frozen=True, kw_only=True)
class Translate(Step[Text]):
    kind, version, output, place, follows = "translate", 3, Text, Place.TRIAL, True

    model: Ref[Model]
    text: Ref[Text]
    source: str
    target: str
    decoding: Decoding
    load: Load = unkeyed()
    """That of the model's family."""

    def run(self, job: Job) -> Text:
        metric, folder = self.decoding.utilities.get(self.target), job[self.model].files.folder
        translator = self.load(folder, self.decoding.filled_in(job), job.machine, metric and metric.utility)
        lines = translator.translate(list(job[self.text]), self.target, self.source, job.progress)
        write_lines(job.out / HYPOTHESES, lines)
        return Text(lines=len(lines))


@dataclass(frozen=True, kw_only=True)
class Bundle(Step[Model]):
    """A model's folder with a cell's decoding in it. Cells that differ only in that share a training."""

    kind, output, follows = "model", Model, True

    model: Ref[Model]
    decoding: Decoding

    def run(self, job: Job) -> Model:
        job.adopt(job[self.model].files)
        save_decoding(job.out, self.decoding.filled_in(job))
        if self.decoding.utilities:
            save_utilities(job.out, self.decoding.utilities)
        return Model()
