"""A sweep as plain data: its steps, and the cells that they fill.

The plan is saved in the store. Reports need neither the spec nor the corpora, nor the step versions of today.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .planning.axes import Axes, short_names

TRAININGS = ("pretrain", "train")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class SourceFile:
    path: str
    digest: str


@dataclass(frozen=True)
class Step:
    kind: str
    version: int
    settings: dict[str, Any]
    inputs: dict[str, str]
    """The id of the step that makes each input."""
    files: list[SourceFile]
    label: str
    work: float = 0
    """Floating-point operations, roughly."""
    options: dict[str, Any] = field(default_factory=dict)
    """Settings that do not affect the result, such as a program's path."""
    shard: str | None = None
    """If set, the step works on this one file of its `text` input."""
    memory: int = 0
    """Bytes that it takes of a GPU, roughly."""

    def key(self, contents: Mapping[str, str]) -> str:
        """Names the step's result, given the digest of each input's content. Paths and labels do not count."""
        files = [file.digest for file in self.files]
        return digest([self.kind, self.version, self.settings, contents, files, self.shard is not None])

    @cached_property
    def id(self) -> str:
        """Names the step within a plan, before its inputs exist."""
        return digest([self.key(self.inputs), self.shard])


@dataclass(frozen=True)
class Corpus:
    place: str
    """In the spec."""
    split: str
    sides: dict[str, str]
    """The read step of each language."""
    clean: str | None = None
    """Of training text: the step that says which lines to keep."""
    surveys: dict[str, str] = field(default_factory=dict)
    """The step that measures each language's text."""
    overlap: str | None = None
    """Of dev and test text: the step that looks for it in the training text."""
    name: str | None = None
    """Of a test set, if it has one."""
    evaluation_only: bool = False
    references: dict[str, str] = field(default_factory=dict)
    """Of a test set: the read step of each side that reads otherwise as a reference than as a source."""
    variant: str = ""
    """The `data` settings of the cells that it serves, where cells differ in those."""

    @property
    def last_steps(self) -> list[str]:
        return [step for step in (*self.surveys.values(), self.clean, self.overlap) if step]


@dataclass(frozen=True)
class Evaluation:
    """The steps behind one test set in one direction of a cell."""

    direction: str
    zero_shot: bool
    reference: str
    hypotheses: str
    score: str
    languages: str
    reference_languages: str
    test_set: str | None = None
    published: dict[str, Any] = field(default_factory=dict)
    """Of `bleu`, `significant` and `off_target`, those that a paper gives."""
    pivot: str | None = None
    """The language that the source is first translated into."""

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.direction, self.test_set, self.pivot and f"through {self.pivot}")))

    @property
    def last_steps(self) -> list[str]:
        return [self.score, self.languages, self.reference_languages]


@dataclass(frozen=True)
class Cell:
    axes: Axes
    overridden: dict[str, Any]
    settings: dict[str, Any]
    """All of them, by dotted name."""
    pretraining: str | None
    training: str
    evaluations: list[Evaluation]
    baseline: int | None = None
    further_baselines: list[int | None] = field(default_factory=list)

    @property
    def baselines(self) -> list[int | None]:
        """The index of the cell that it is tested against, for each of the plan's `all_against`."""
        return [self.baseline, *self.further_baselines]

    @property
    def last_steps(self) -> list[str]:
        return [step for evaluation in self.evaluations for step in evaluation.last_steps]


@dataclass(frozen=True)
class Plan:
    name: str
    spec: dict[str, Any]
    steps: dict[str, Step]
    """By id; a step's inputs come before it."""
    corpora: list[Corpus]
    cells: list[Cell]
    against: Axes
    level: float
    resamples: int
    tracking_uri: str | None = None
    published_source: str = ""
    differences: list[str] = field(default_factory=list)
    """From the published setting."""
    further_against: list[Axes] = field(default_factory=list)
    test: str = "bootstrap"

    @property
    def all_against(self) -> list[Axes]:
        return [self.against, *self.further_against]

    @property
    def axes(self) -> list[str]:
        """Those that tell cells apart. A `tags` that the spec does not give only follows from the task."""
        return [axis for axis in self.cells[0].axes if axis != "tags" or "tags" in self.spec["sweep"]]

    @cached_property
    def labels(self) -> list[str]:
        return short_names([cell.axes for cell in self.cells])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {step_id: place for place, step_id in enumerate(self.steps)}

    @property
    def reads(self) -> list[str]:
        return [step_id for step_id, step in self.steps.items() if step.kind == "read"]

    @property
    def corpus_steps(self) -> list[str]:
        """Those that read, measure and clean the text."""
        return [*self.reads, *(step for corpus in self.corpora for step in corpus.last_steps)]

    def needed_for(self, wanted: Iterable[str]) -> list[str]:
        """These steps and all that they rest on, inputs first."""
        needed, latest = set(), set(wanted)
        while latest:
            needed |= latest
            latest = {parent for step_id in latest for parent in self.steps[step_id].inputs.values()} - needed
        return sorted(needed, key=self._places.__getitem__)

    def trials(self, steps: Iterable[str]) -> dict[str, list[str]]:
        """Groups each training among `steps` with the steps that use its model. The rest preprocess, or search."""
        trial_of: dict[str, str] = {}
        trials: dict[str, list[str]] = {}
        for step_id in steps:
            step = self.steps[step_id]
            upstream = (trial_of[parent] for parent in step.inputs.values() if parent in trial_of)
            if step.kind == "search":
                continue
            if trial := step_id if step.kind in TRAININGS else next(upstream, None):
                trial_of[step_id] = trial
                trials.setdefault(trial, []).append(step_id)
        return trials
