"""The uncertainty of a mean over seeds, when all of them translate the same sentences.

Drawing three seeds with replacement understates how much they vary, and marks too many cells. So the sentences are
resampled, and the variance of resampling the seeds is worked out exactly and without that bias. Noise that is
particular to one seed on one sentence shows in both variances, and is counted with the seeds'.

Each variance has its own quantile (Banerjee 1961). With one t for their sum, two seeds that agree by chance would be
trusted almost as if they were many, and the small p-values that Holm's correction needs would come far too often.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .significance import Run

Runs = Sequence[Sequence[Run]]
"""A system's runs, grouped by the pre-training that they share."""
LEAST_P = 1e-15


def _units(runs: Runs) -> np.ndarray:
    """What varies independently: the pre-trainings if there are several, or else the runs.

    Each has its score, and then that of each resample: [units, 1 + resamples].
    """
    groups = runs if len(runs) > 1 else [[run] for run in runs[0]]
    return np.array([np.mean([np.append(run.score, run.resampled) for run in group], axis=0) for group in groups])


@dataclass(frozen=True)
class Estimate:
    """The three errors are standard deviations."""

    value: float
    resampled_error: float
    """Over the resamples of the sentences. No seeds make the estimate surer than this."""
    shared_error: float
    """The part of that which all seeds share."""
    seed_error: float
    freedom: float
    """Of `seed_error`."""

    def _reach(self, tail: float) -> float:
        """The distance that chance exceeds, in one direction, with this probability."""
        from scipy.special import ndtri, stdtrit  # it takes a moment to import, and most tables have one seed

        z, t = -float(ndtri(tail)), -float(stdtrit(self.freedom, tail))
        return max(z * self.resampled_error, math.hypot(z * self.shared_error, t * self.seed_error))

    @property
    def interval(self) -> list[float]:
        reach = self._reach(0.025)
        return [self.value - reach, self.value + reach]

    @property
    def p_value(self) -> float:
        """One-sided, on the side of the difference that was found."""
        low, high = LEAST_P, 0.5
        while high > low * (1 + 1e-9):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self._reach(middle) > abs(self.value) else (low, middle)
        return high if abs(self.value) > 1e-9 else 1.0  # a tie, but for the order of adding


def _satterthwaite(variances: np.ndarray, counts: np.ndarray) -> float:
    return float(variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()) if variances.any() else math.inf


def _noise(units: np.ndarray) -> float:
    """The variance that is particular to one unit on one resample."""
    return (units[:, 1:] - units[:, 1:].mean(1, keepdims=True)).var(0, ddof=1).mean()


def over_seeds(system: Runs, baseline: Runs | None = None) -> Estimate:
    """The system's mean score, or its gain. A side with one run is taken to vary as much as the other side's do."""
    sides = [_units(runs) for runs in (system, baseline) if runs]
    means = sides[0].mean(0) - (sides[1].mean(0) if baseline else 0)
    varying = [units for units in sides if len(units) > 1]
    counts = np.array([len(units) for units in varying])
    weights = 1 / counts + len(sides) - len(varying)
    of_seeds = weights * [units[:, 0].var(ddof=1) for units in varying]
    in_both = weights @ [_noise(units) for units in varying]
    resampled = means[1:].var()
    # A side with few seeds gains no freedom from the other's just because its own happen to agree.
    freedom = min(_satterthwaite(variances, counts) for variances in (of_seeds, weights))
    shared = max(0, resampled - in_both)
    return Estimate(float(means[0]), math.sqrt(resampled), math.sqrt(shared), math.sqrt(of_seeds.sum()), freedom)
