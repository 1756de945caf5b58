"""The uncertainty of a mean over seeds, when all of them translate the same sentences.

Drawing three seeds with replacement understates how much they vary, and marks too many cells. So the sentences are
resampled, the variance of resampling the seeds is worked out exactly and without that bias, and their sum is referred
to Student's t, with Satterthwaite's degrees of freedom. Noise that is particular to one seed on one sentence shows in
both variances, and is counted once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .significance import Output

Outputs = Sequence[Sequence[Output]]
"""A system's outputs, grouped by the pre-training that they share."""


def _units(outputs: Outputs) -> np.ndarray:
    """What varies independently: the pre-trainings if there are several, or else the runs.

    Each has its BLEU, and then that of each resample: [units, 1 + resamples].
    """
    groups = outputs if len(outputs) > 1 else [[output] for output in outputs[0]]
    return np.array([np.mean([np.append(own.bleu, own.resampled) for own in group], axis=0) for group in groups])


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    freedom: float

    @property
    def interval(self) -> list[float]:
        from scipy.special import stdtrit  # it takes a moment to import, and most tables have one seed

        reach = float(stdtrit(self.freedom, 0.975)) * self.error
        return [self.value - reach, self.value + reach]

    @property
    def p_value(self) -> float:
        """One-sided, on the side of the difference that was found."""
        from scipy.special import stdtr

        return float(stdtr(self.freedom, -abs(self.value) / max(self.error, 1e-12))) if self.value else 1.0


def over_seeds(system: Outputs, baseline: Outputs | None = None) -> Estimate:
    """The system's mean BLEU, or its gain. A side with one run is taken to vary as much as the other side's do."""
    sides = [_units(outputs) for outputs in (system, baseline) if outputs]
    means = sides[0].mean(0) - (sides[1].mean(0) if baseline else 0)
    alone = sum(len(units) == 1 for units in sides)
    of_seeds, counted_twice, unsure = 0.0, 0.0, 0.0
    for units in (units for units in sides if len(units) > 1):
        weight = 1 / len(units) + alone
        own = weight * units[:, 0].var(ddof=1)
        of_seeds += own
        unsure += own**2 / (len(units) - 1)
        counted_twice += weight * (units[:, 1:] - units[:, 1:].mean(1, keepdims=True)).var(0, ddof=1).mean()
    variance = means[1:].var() + max(0, of_seeds - counted_twice)
    return Estimate(float(means[0]), float(variance**0.5), max(1.0, float(variance**2 / unsure)) if unsure else np.inf)
