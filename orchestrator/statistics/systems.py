"""What is compared: a cell of a table, with its runs."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from .significance import Run

LEAST_LINES = 10
"""Resamples of fewer hardly differ, so that chance would pass for a real gain."""


@dataclass(frozen=True)
class System:
    identity: Hashable
    """The same for systems that are one experiment."""
    name: Any
    runs: Sequence[Run]
    """Those that make its score, as far as they exist."""
    basis: Hashable = None
    """The references and the way of scoring. Systems that differ in this are not compared."""
    baselines: Sequence[int | None] = ()
    """Indices in the table."""
    pool: Hashable = None
    """The same for systems whose runs are taken to vary alike."""
    repeats: Sequence[Run] = ()
    """Further runs, which only measure how much runs vary."""
    trained: bool = True
    """False for an output that no seed could change, such as a copy of the source."""

    @property
    def lines(self) -> int | None:
        return self.runs[0].lines if self.runs else None

    @property
    def alike(self) -> Hashable:
        """Its pool, within its basis."""
        return self.pool, self.basis

    @property
    def shares(self) -> list[tuple[Run, float]]:
        """Each run's weight in the mean. Pre-trainings count equally, however many runs each has."""
        counts = Counter(run.pretraining for run in self.runs)
        return [(run, 1 / (len(counts) * counts[run.pretraining])) for run in self.runs]

    @property
    def score(self) -> float:
        return sum(share * run.score for run, share in self.shares)

    def can_be_tested_against(self, baseline: System) -> bool:
        return bool(baseline.runs) and self.basis == baseline.basis and (self.lines or 0) >= LEAST_LINES
