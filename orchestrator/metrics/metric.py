"""A metric gives statistics for each segment, and turns sums of them into a score."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...datasets.errors import InputError
from .formulas import FORMULAS
from .references import Segments, referenced_segments


@dataclass(frozen=True)
class Scale:
    """All that tests and tables know of a metric. It is plain data, so that a report runs no metric's own code."""

    name: str
    """In a spec and in results.json."""
    title: str
    formula: str
    """One of `FORMULAS`."""
    higher_is_better: bool = True
    lowest: float | None = 0
    highest: float | None = 100
    decimals: int = 1

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def safe_name(self) -> str:
        """For MLflow and for files: `chrf_plus_plus`, `mine.labse`. No two metrics of a spec have the same."""
        return re.sub(r"[^\w-]", ".", self.name.replace("+", "_plus"))

    def score(self, sums: np.ndarray) -> np.ndarray:
        """[..., statistics] -> [...]"""
        return FORMULAS[self.formula](sums)

    def clipped(self, score: float) -> float:
        return float(np.clip(score, self.lowest, self.highest))


@dataclass(frozen=True)
class Measurement:
    score: float
    signature: str | None
    statistics: np.ndarray
    """[segments, statistics]"""
    details: dict[str, Any] = field(default_factory=dict)
    """Further numbers, or lists of them, by their names in results.json."""


class Metric(ABC):
    """Each kind is a frozen dataclass of plain data, whose keyed fields are all that decides its scores."""

    needs_sources: bool = False
    needs_users_files: bool = False
    """It runs a program or reads a folder, and so belongs on the node where it was planned."""

    @property
    @abstractmethod
    def scale(self) -> Scale: ...

    @property
    def kind(self) -> str:
        """In the keys of steps."""
        return self.scale.name

    @abstractmethod
    def _measure(self, segments: Segments) -> Measurement: ...

    def measure(
        self, hypotheses: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str] | None = None
    ) -> Measurement:
        """`references` has one list for each reference set. A line without any reference has statistics of zero."""
        if self.needs_sources and sources is None:
            raise InputError(f"{self.scale.name} needs the source text too.")
        segments = referenced_segments(hypotheses, references, sources if self.needs_sources else None)
        found = self._measure(segments)
        statistics = np.zeros((len(hypotheses), found.statistics.shape[1]), found.statistics.dtype)
        statistics[segments.lines] = found.statistics
        return replace(found, statistics=statistics)
