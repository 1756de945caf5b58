"""A metric gives statistics for each segment, and turns sums of them into a score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from .formulas import FORMULAS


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


class Metric(Protocol):
    """A frozen dataclass, whose fields are all that decides its scores."""

    @property
    def scale(self) -> Scale: ...
    def measure(self, hypotheses: Sequence[str], references: Sequence[str]) -> Measurement: ...
