"""The step that fills in a training's defaults, so that the training's key holds the values that it used."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from ...models.regimen import Regimen, regimen, shortened
from ...models.settings import OptimisationSettings, Recipe
from ..graph.job import Job
from ..graph.outputs import Output, Ref
from ..graph.step import Place, Step
from .outputs import Kept, Tokens, kept_lines


@dataclass(frozen=True, kw_only=True)
class Tuned(Output):
    """Settings that a search has chosen, and how it came to them."""

    winner: dict[str, Any]
    settings: list[str]
    measure: str
    budgets: list[str]
    candidates: list[dict[str, Any]]
    """Each has its `values` in the order of `settings`, its `scores` by budget, and whether it `won`."""
    cost: float
    """In whole trainings."""


@dataclass(frozen=True, kw_only=True)
class Prescription(Output):
    values: dict[str, Any]

    @property
    def regimen(self) -> Regimen:
        return Regimen(**self.values)

    @property
    def file_content(self) -> bytes:
        return json.dumps(self.values, sort_keys=True).encode()


@dataclass(frozen=True, kw_only=True)
class Prescribe(Step[Prescription]):
    """Raise its version when a default changes. Only the trainings whose values then differ are redone."""

    kind, output, place = "regimen", Prescription, Place.DRIVER

    wanted: OptimisationSettings
    recipe_name: Recipe
    width: int
    counted: list[Kept[Tokens]]
    """The text in whose tokens batches are counted."""
    end_tokens: int
    """Counted with each line."""
    counted_embeddings: bool = False
    tuned: Ref[Tuned] | None = None
    share: float = 1
    """Of a whole training's steps."""

    def run(self, job: Job) -> Prescription:
        lengths = (job[kept.text].lengths()[kept_lines(job, kept)] for kept in self.counted)
        tokens = sum(int((length + self.end_tokens).sum()) for length in lengths)
        wanted = replace(self.wanted, **job[self.tuned].winner) if self.tuned else self.wanted
        whole = regimen(wanted, self.recipe_name, self.width, tokens, self.counted_embeddings)
        made = Prescription(values=asdict(shortened(whole, self.share)))
        (job.out / "regimen.json").write_bytes(made.file_content)
        return made
