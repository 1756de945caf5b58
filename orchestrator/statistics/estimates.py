"""The uncertainty of a score, or of a mean gain, that comes from the sentences, the runs and the pre-trainings.

The sentences are resampled, the same for every run. A run's luck with each sentence shows both there and between runs,
and is counted with the runs. The error is normal for given variances, and p is averaged over the variances that the
runs leave possible. With Satterthwaite's single t instead, two runs that agree by chance would be trusted almost as if
they were many, and the small p-values that Holm's correction needs would come far too often.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from .systems import System
from .variation import Pairing, Variation

type Unmeasured = Literal["runs", "pretrainings"]
"""What varies between the two sides, and was never repeated."""
LEAST_P = 1e-15
_NORMAL_GRID = np.arange(-8, 5, 0.25)
_NORMAL_WEIGHTS = np.exp(-(_NORMAL_GRID**2) / 2) / np.exp(-(_NORMAL_GRID**2) / 2).sum()


@lru_cache(256)
def _inflations(freedom: float) -> np.ndarray:
    """The true variance over its estimate, at the quantiles of `_NORMAL_GRID`."""
    from scipy.special import gammaincinv, ndtr  # they take a moment to import

    return freedom / 2 / gammaincinv(freedom / 2, ndtr(_NORMAL_GRID))


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled_variance: float
    """Over the resamples of the sentences. The estimate is never taken to be surer than this."""
    sentence_variance: float
    """The part of that which more runs would not lessen."""
    run_variance: float
    freedom: float
    """Of `run_variance`."""
    pretraining_variances: np.ndarray
    """Those that are possible."""
    pretraining_weights: np.ndarray
    unmeasured: Unmeasured | None
    """Which the variances therefore leave out."""

    @cached_property
    def _deviations(self) -> np.ndarray:
        """[pre-training variances, inflations]"""
        trained = np.outer(self.run_variance + self.pretraining_variances, _inflations(self.freedom))
        return np.sqrt(self.sentence_variance + trained).clip(1e-100)

    def _tail(self, distance: float) -> float:
        """The probability that chance goes this far in one direction."""
        from scipy.special import ndtr

        of_sentences = ndtr(-distance / math.sqrt(self.resampled_variance)) if self.resampled_variance else 0
        of_all = self.pretraining_weights @ ndtr(-distance / self._deviations) @ _NORMAL_WEIGHTS
        return float(max(of_all, of_sentences, LEAST_P))

    @property
    def p_value(self) -> float:
        """One-sided, on the side of the difference that was found."""
        return self._tail(abs(self.value)) if abs(self.value) > 1e-9 else 1.0  # a tie, but for the order of adding

    @property
    def interval(self) -> list[float]:
        """Two-sided, at 95%."""
        from scipy.optimize import brentq

        unit = math.sqrt(max(self.resampled_variance, self.sentence_variance + self.run_variance))
        if unit < 1e-12:
            return [self.value, self.value]
        root = brentq(
            lambda log: math.log(self._tail(unit * math.exp(log)) / 0.025), 0, 12, xtol=1e-6, full_output=True
        )
        reach = unit * math.exp(root[0])
        return [self.value - reach, self.value + reach]


def _summed_squares(terms: Iterable[tuple[Hashable, float]]) -> float:
    """The variance of a sum whose terms move together if they have the same key, and independently if not."""
    sums: dict[Hashable, float] = defaultdict(float)
    for key, deviation in terms:
        sums[key] += deviation
    return sum(total**2 for total in sums.values())


def _estimate(terms: Sequence[tuple[System, float]], variation: Variation, pairing: Pairing) -> Estimate:
    """Of a weighted sum of systems' scores."""
    weighted = [(system, run, weight * share) for system, weight in terms for run, share in system.shares]
    value = sum(weight * run.score for _, run, weight in weighted)
    resampled = float(np.var(sum(weight * run.resampled for _, run, weight in weighted)))
    trained = [(system, run, weight) for system, run, weight in weighted if system.trained]
    possible, weights = np.zeros(1), np.ones(1)

    # A model's scores are taken to rise and fall together. What cancels between the sides is left to `pairing`.
    by_model = []
    for system, run, weight in trained:
        spread = variation.spread(system, pairing)
        if spread is None:
            return Estimate(value, resampled, resampled, 0, 1, possible, weights, "runs")
        by_model.append(((run.model, weight > 0), weight, spread))
    of_runs = _summed_squares((model, weight * spread.variance**0.5) for model, weight, spread in by_model)
    noise = _summed_squares((model, weight * spread.noise**0.5) for model, weight, spread in by_model)
    parts = [(weight**2 * spread.variance, spread.freedom) for _, weight, spread in by_model]
    freedom = sum(part for part, _ in parts) / sum(part / freedom for part, freedom in parts) if of_runs else 1

    unmeasured = None
    pretrained = [(side.alike, run.pretraining, weight) for side, run, weight in trained if run.pretraining is not None]
    if _summed_squares((pretraining, weight) for _, pretraining, weight in pretrained) > 1e-18:
        unpaired = variation.spreads["none"]
        if found := variation.pretrainings:
            effects = [(start, pool, weight * unpaired[pool].variance ** 0.5) for pool, start, weight in pretrained]
            common = _summed_squares((start, effect) for start, _, effect in effects)
            by_pool = _summed_squares(((start, pool), effect) for start, pool, effect in effects)
            possible, weights = common * found.common + by_pool * found.by_pool, found.weights
        else:
            unmeasured = "pretrainings"
    return Estimate(value, resampled, max(0, resampled - noise), of_runs, freedom, possible, weights, unmeasured)


def _paired(system: System, baseline: System, pairing: Pairing) -> bool:
    """Whether each seed, or each model, weighs the same on both sides."""
    labels = [
        (run.seed if pairing == "seed" else run.model, sign * share)
        for side, sign in ((system, 1), (baseline, -1))
        for run, share in side.shares
    ]
    # In the default design only a few cells have a second seed: too few to tell how much of it they share.
    if pairing == "seed" and (len(system.runs) < 2 or any(label is None for label, _ in labels)):
        return False
    return system.alike == baseline.alike and system.trained and baseline.trained and _summed_squares(labels) < 1e-18


def mean_score(system: System, variation: Variation) -> Estimate:
    return _estimate([(system, 1)], variation, "none")


def mean_gain(pairs: Sequence[tuple[System, System]], variation: Variation) -> Estimate:
    """The mean of each system's score less its baseline's, with the closest pairing that all of them have."""
    terms = [(side, sign / len(pairs)) for pair in pairs for side, sign in zip(pair, (1, -1), strict=True)]
    closest_first: list[Pairing] = ["model", "seed"]
    for pairing in closest_first:
        measured = all(variation.spread(side, pairing) for side, _ in terms)
        if measured and all(_paired(ours, theirs, pairing) for ours, theirs in pairs):
            return _estimate(terms, variation, pairing)
    return _estimate(terms, variation, "none")
