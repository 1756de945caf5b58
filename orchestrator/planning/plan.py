"""A sweep as plain data: its steps, and the cells that they fill.

A table stores its plan. Reports need neither the spec nor the corpora, nor the steps' classes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from ...datasets.errors import InputError
from ..graph.digests import digest
from ..graph.graph import Node, ancestry
from ..graph.outputs import Output, Ref
from ..graph.step import Step
from ..metrics.metric import Scale
from ..spec.axes import Axes, cell_filter, describe, matches, short_names
from ..spec.settings import CompareSettings
from ..steps.corpora import Measures, Overlap, Shared
from ..steps.evaluation import Languages, SegmentStatistics
from ..steps.family import Model
from ..steps.outputs import Mask, Text
from ..steps.penalty import Penalty
from ..steps.regimen import Tuned


@dataclass(frozen=True)
class Origin:
    """The user's files behind a text."""

    paths: list[str]
    digests: list[str]
    limit: int | None = None
    """Of the lines read."""


@dataclass(frozen=True)
class Corpus:
    place: str
    """In the spec."""
    split: str
    sides: dict[str, Ref[Text]]
    clean: Ref[Mask] | None = None
    """Of training text: the lines to keep."""
    surveys: dict[str, Ref[Measures]] = field(default_factory=dict)
    overlap: Ref[Overlap] | None = None
    """Of dev and test text."""
    name: str | None = None
    """Of a test set, if it has one."""
    evaluation_only: bool = False
    references: dict[str, Ref[Text]] = field(default_factory=dict)
    """Of a test set: each side that reads otherwise as a reference than as a source."""
    variant: str = ""
    """The `data` settings of the cells that it serves, where cells differ in those."""
    further_references: dict[str, list[Ref[Text]]] = field(default_factory=dict)
    """Of a test set, by language."""

    def references_in(self, language: str) -> list[Ref[Text]]:
        """Empty for a test set that has only a source."""
        first = (self.sides | self.references).get(language)
        return [first, *self.further_references.get(language, ())] if first else []

    @property
    def texts(self) -> list[tuple[str, Ref[Text]]]:
        """All that is read for it, each with its language."""
        further = ((language, text) for language, texts in self.further_references.items() for text in texts)
        return [*self.sides.items(), *self.references.items(), *further]

    @property
    def last_steps(self) -> list[Ref[Any]]:
        return [ref for ref in (*self.surveys.values(), self.clean, self.overlap) if ref]


@dataclass(frozen=True)
class DevAndTest:
    """Two corpora, by their places, and the sentences of one language that they share."""

    dev: str
    test: str
    language: str
    evaluation_only: bool
    shared: Ref[Shared]


@dataclass(frozen=True)
class PublishedResult:
    scores: dict[str, float] = field(default_factory=dict)
    """By the metric's name."""
    significant: bool | None = None
    off_target: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """The steps behind one test set in one direction of a cell."""

    direction: str
    zero_shot: bool
    source: Ref[Text]
    references: list[Ref[Text]]
    """Without any, it has no scores."""
    hypotheses: Ref[Text]
    scores: dict[str, Ref[SegmentStatistics]]
    """By the metric's name."""
    languages: Ref[Languages]
    reference_languages: Ref[Languages] | None
    test_set: str | None = None
    published: PublishedResult = PublishedResult()
    pivot: str | None = None
    """The language that the source is first translated into."""

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.direction, self.test_set, self.pivot and f"through {self.pivot}")))

    @property
    def last_steps(self) -> list[Ref[Any]]:
        return [*self.scores.values(), *filter(None, (self.languages, self.reference_languages))]


@dataclass(frozen=True)
class DevEvaluation:
    source: Ref[Text]
    reference: Ref[Text]
    hypotheses: Ref[Text] | None = None
    """Stores of format 1 have no translation of dev."""
    scores: dict[str, Ref[SegmentStatistics]] = field(default_factory=dict)


@dataclass(frozen=True)
class Repeat:
    """A cell's training with another seed. It only shows how much runs vary."""

    seed: int
    pretraining: Ref[Model] | None
    training: Ref[Model]
    scores: list[Ref[SegmentStatistics] | None]
    """The main metric's, for each of the cell's evaluations."""

    @property
    def last_steps(self) -> list[Ref[Any]]:
        return list(filter(None, self.scores))


@dataclass(frozen=True)
class Cell:
    axes: Axes
    overridden: dict[str, Any]
    settings: dict[str, Any]
    """All of them, by dotted name."""
    pretraining: Ref[Model] | None
    search: Ref[Tuned] | None
    training: Ref[Model]
    model: Ref[Model]
    """The training's folder, or a copy of it with the cell's decoding settings."""
    dev: dict[str, DevEvaluation]
    """By direction."""
    evaluations: list[Evaluation]
    baselines: list[int | None]
    """The index of the cell that it is tested against, for each of the plan's `against`."""
    penalty: Ref[Penalty] | None = None
    repeats: list[Repeat] = field(default_factory=list)

    @property
    def judgements(self) -> tuple[Ref[Any], ...]:
        """The steps that judge its translations. They are the same for cells that are one experiment."""
        of_dev = (ref for dev in self.dev.values() for ref in dev.scores.values())
        return *(ref for evaluation in self.evaluations for ref in evaluation.last_steps), *of_dev

    @property
    def last_steps(self) -> list[Ref[Any]]:
        return [*self.judgements, self.model]

    @property
    def with_repeats(self) -> list[Ref[Any]]:
        """Its last steps, and those of its repeats."""
        return [*self.last_steps, *(ref for repeat in self.repeats for ref in repeat.last_steps)]

    def pool(self, evaluation: Evaluation) -> tuple[str, str, str]:
        """The same for results whose runs are taken to vary alike."""
        return self.axes["task"], self.axes["size"], evaluation.name


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    nodes: dict[str, Node]
    """By id; a step's inputs come before it."""
    origins: dict[str, Origin]
    """By the id of the step that reads them."""
    spec: dict[str, Any] = field(default_factory=dict)
    """With the `changes` made."""
    changes: dict[str, Any] = field(default_factory=dict)
    corpora: list[Corpus] = field(default_factory=list)
    dev_and_test: list[DevAndTest] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    metrics: list[Scale] = field(default_factory=list)
    """The main one first."""
    against: list[Axes] = field(default_factory=list)
    asked: list[Axes] = field(default_factory=list)
    """The baselines of the findings, if there are more than those of `against`."""
    compare: CompareSettings = field(default_factory=CompareSettings)
    tracking_uri: str | None = None
    published_source: str = ""
    differences: list[str] = field(default_factory=list)
    """From the published setting."""

    @cached_property
    def identity(self) -> str:
        """The same for plans that give the same table, wherever their files lie and whatever they run on."""
        cells = [[cell.axes, [ref.id for ref in cell.with_repeats], cell.baselines] for cell in self.cells]
        tests = [[scale.name for scale in self.metrics], self.compare.test, self.compare.level, self.compare.resamples]
        return digest([self.name, cells or list(self.nodes), tests])

    @property
    def axes(self) -> list[str]:
        """Those that tell cells apart. A `tags` that the spec does not give only follows from the task."""
        return [axis for axis in self.cells[0].axes if axis != "tags" or "tags" in self.spec["sweep"]]

    @cached_property
    def labels(self) -> list[str]:
        return short_names([cell.axes for cell in self.cells])

    def all[T: Output](self, kind: type[Step[T]]) -> list[Ref[T]]:
        output = cast(type[T], kind.output)
        return [Ref(step_id, output) for step_id, node in self.nodes.items() if node.kind == kind.kind]

    def label(self, ref: Ref[Any]) -> str:
        return self.nodes[ref.id].label

    @property
    def corpus_steps(self) -> list[Ref[Any]]:
        """The last of those that read, measure and clean the text."""
        return [ref for corpus in self.corpora for ref in corpus.last_steps] + [
            pair.shared for pair in self.dev_and_test
        ]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {step_id: place for place, step_id in enumerate(self.nodes)}

    def needed_for(self, wanted: Iterable[Ref[Any]]) -> list[str]:
        """The ids of these steps and of all that they rest on, inputs first."""
        return sorted(ancestry(self.nodes, (ref.id for ref in wanted)), key=self._places.__getitem__)

    def chosen(self, wanted: Mapping[str, Any] | None) -> list[Cell]:
        """The cells with these axis values, or with any of a list of them."""
        values = cell_filter("the choice of cells", wanted or {}, self.cells[0].axes)
        if not (cells := [cell for cell in self.cells if matches(cell.axes, values)]):
            raise InputError(f"no cell has {describe(values)}. The cells are:\n  " + "\n  ".join(self.labels[:30]))
        return cells

    def steps_for(self, cells: Iterable[Cell]) -> list[str]:
        """All corpora are read, whichever cells are wanted, so that all are checked."""
        return self.needed_for([*self.corpus_steps, *(ref for cell in cells for ref in cell.with_repeats)])
