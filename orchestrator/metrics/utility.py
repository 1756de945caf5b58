"""Metrics that can choose among a line's samples, for minimum-Bayes-risk decoding."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .metric import Metric


class Pairwise(Metric):
    """It is cheap enough to score every sample against every other."""

    @abstractmethod
    def pairwise(self, lines: Sequence[str]) -> np.ndarray:
        """[as the output, as the reference]. Higher is better, whichever way the metric runs."""

    def utility(self, samples: Sequence[str]) -> np.ndarray:
        """Each sample's mean score against all that are not blank, repeats and itself included."""
        counts = Counter(samples)
        weights = np.array([count if line.strip() else 0 for line, count in counts.items()])
        if not weights.any():
            return np.zeros(len(samples))
        by_line = dict(zip(counts, self.pairwise(list(counts)) @ weights / weights.sum(), strict=True))
        return np.array([by_line[sample] for sample in samples])
