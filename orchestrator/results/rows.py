"""What is known of one system on one test set."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..planning.plan import PublishedResult
from ..spec.axes import Axes
from ..statistics.comparisons import Verdict
from ..steps.evaluation import Languages
from ..store.state import Status


@dataclass(frozen=True, kw_only=True)
class Scored:
    """What a sweep's row has in common with one of `mtsweep compare`. The mappings are by the metric's name."""

    metric: str
    """The main one, of which the `verdict` is."""
    scores: dict[str, float | None]
    signatures: dict[str, str | None]
    details: dict[str, Any]
    """Further numbers, such as BLEU's `precisions`."""
    verdict: Verdict = field(default_factory=Verdict)
    estimates: dict[str, Verdict] = field(default_factory=dict)
    """Intervals and deviations, without tests."""
    status: Status = "done"
    published: PublishedResult = PublishedResult()

    @property
    def score(self) -> float | None:
        return self.scores[self.metric]


@dataclass(frozen=True, kw_only=True)
class SystemRow(Scored):
    """Of a toolkit's output files."""

    system: str
    blank_references: int


@dataclass(frozen=True)
class Training:
    pairs: dict[str, int]
    steps: int
    seconds: float
    cpu_seconds: float
    dev_loss: float
    dev_accuracy: float
    environment: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Row(Scored):
    """One cell, or the mean of some over their seeds, in one direction on one test set."""

    axes: Axes
    direction: str
    test_set: str | None
    zero_shot: bool
    pivot: str | None
    error: str | None
    references: str | None
    """Their digest. None for a test set that has only a source."""
    languages: Languages | None
    reference_languages: Languages | None
    training: Training | None
    model: str | None
    """None too if its files have been deleted."""
    hypotheses: str | None
    dev_scores: dict[str, float | None]
    """Of its direction, if the model has dev text in that."""
    dev_hypotheses: str | None
    length_penalty: float | None
    """The one that was chosen on dev."""
    tuned: dict[str, Any] | None
    parser: str | None
    data_sha256: dict[str, list[str]]
    synthetic: bool
    planned_runs: int = 1
    pretrainings: int = 0
    over_seeds: Row | None = None

    @cached_property
    def place(self) -> Axes:
        """All that a table can have down its side or across."""
        return self.axes | {"direction": self.direction, "test_set": self.test_set}

    @property
    def route(self) -> str:
        return f"through {self.pivot}" if self.pivot else "zero-shot" if self.zero_shot else ""

    @property
    def basis(self) -> tuple[str | None, str | None]:
        """Rows that differ in this cannot be compared."""
        return self.references, self.signatures[self.metric]

    @property
    def off_target(self) -> float | None:
        return self.languages and self.languages.off_target

    @property
    def reference_off_target(self) -> float | None:
        return self.reference_languages and self.reference_languages.off_target
