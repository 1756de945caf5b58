"""Metrics that give one number a segment, which is averaged."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from ...datasets.errors import InputError
from ..graph.step import unkeyed
from .metric import Measurement, Metric, Scale
from .references import Segments


@dataclass(frozen=True, kw_only=True)
class Averaged(Metric):
    """With several references a segment is scored against each, all in one call, and its best score counts."""

    name: str
    title: str = unkeyed()
    lower_is_better: bool = False
    lowest: float | None = None
    highest: float | None = None
    decimals: int = unkeyed(3)

    @property
    def scale(self) -> Scale:
        return Scale(self.name, self.title, "mean", not self.lower_is_better, self.lowest, self.highest, self.decimals)

    @property
    @abstractmethod
    def _signature(self) -> str: ...

    @abstractmethod
    def _scores(self, sources: list[str] | None, outputs: list[str], references: list[str]) -> Any:
        """One number for each output."""

    def _measure(self, segments: Segments) -> Measurement:
        rows = [segment for segment, given in enumerate(segments.references) for _ in given]
        found = self._scores(
            None if segments.sources is None else [segments.sources[segment] for segment in rows],
            [segments.hypotheses[segment] for segment in rows],
            [reference for given in segments.references for reference in given],
        )
        scores = iter(self._checked(found, [segments.lines[segment] for segment in rows]))
        best = min if self.lower_is_better else max
        statistics = np.array([(best(islice(scores, len(given))), 1) for given in segments.references], float)
        signature = f"nrefs:{segments.reference_count}|{self._signature}"
        return Measurement(float(self.scale.score(statistics.sum(0))), signature, statistics)

    def _checked(self, found: Any, lines: list[int]) -> list[float]:
        found = _plain(found)
        if not isinstance(found, Iterable) or isinstance(found, str | bytes | Mapping | Set):
            raise InputError(f"{self.name} gave {found!r:.80}. It must give a list of one number for each segment.")
        scores = list(map(_plain, found))
        if len(scores) != len(lines):
            raise InputError(f"{self.name} gave {len(scores):,} scores for {len(lines):,} segments.")
        for line, score in zip(lines, scores, strict=True):
            gave = f"{self.name} gave {score!r:.80} for line {line + 1}"
            if not isinstance(score, Real) or not math.isfinite(score):
                raise InputError(f"{gave}. Each score must be a finite number, even that of an empty output.")
            if self.lowest is not None and float(score) < self.lowest:
                raise InputError(f"{gave}, though it declares {self.lowest:g} as its `lowest`.")
            if self.highest is not None and float(score) > self.highest:
                raise InputError(f"{gave}, though it declares {self.highest:g} as its `highest`.")
        return list(map(float, scores))


def _plain(value: Any) -> Any:
    """An array, a tensor or a scalar of theirs, as Python's lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value
