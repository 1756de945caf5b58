"""Measures what the luck of a pre-training adds to the variation of the runs that start from it.

A sweep can afford to repeat only one or two pre-trainings, so one estimate would often be far too low. Instead every
size of the effect on a grid gets a probability, and tests average over them. Sizes are relative to the deviation of a
pool's runs, under a half-Cauchy prior (Gelman 2006). Some of the effect is common to all pools, and the rest is not.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from .significance import Run

PRIOR_MEDIAN = 0.5
"""Of a pre-training's deviation over a run's."""
_RATIOS = np.geomspace(0.03, 300, 28)
_COMMON_SHARES = (0.4, 1.0)


@dataclass(frozen=True)
class PretrainingVariation:
    """Possible variances, as multiples of a run's, and their probabilities."""

    common: np.ndarray
    """Of the effect that a pre-training has on all that starts from it."""
    by_pool: np.ndarray
    """Of its further effect in each pool."""
    weights: np.ndarray


def _same(labels: Sequence[Hashable]) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(labels)}
    column = np.array([numbers[label] for label in labels])
    return column[:, None] == column


def pretraining_variation(
    cells: Sequence[tuple[Sequence[Run], Hashable, float]], freedom: float
) -> PretrainingVariation | None:
    """Each cell has its runs, its pool and that pool's deviation, which is known with `freedom` degrees of freedom.

    None if no cell has runs from two pre-trainings.
    """
    from scipy.linalg import block_diag, eigh, helmert  # they take a moment to import

    means, counts, labels, contrasts = [], [], [], []
    for runs, pool, deviation in cells:
        scores = defaultdict(list)
        for run in runs:
            scores[run.pretraining].append(run.score / deviation)
        if len(scores) > 1:
            means += map(np.mean, scores.values())
            counts += map(len, scores.values())
            labels += [(pretraining, pool) for pretraining in scores]
            contrasts.append(helmert(len(scores)))
    if not contrasts:
        return None

    # The likelihood of the differences within cells: a multivariate t, since the deviations are estimates.
    within = np.asarray(block_diag(*contrasts))
    of_runs = within / np.array(counts) @ within.T
    common, by_pool = _same([pretraining for pretraining, _ in labels]), _same(labels)
    logs = []
    for share in _COMMON_SHARES:
        sizes, directions = eigh(within @ (share * common + (1 - share) * by_pool) @ within.T, of_runs)
        variances = 1 + _RATIOS[:, None] ** 2 * sizes.clip(0)
        squares = ((directions.T @ within @ means) ** 2 / variances).sum(1)
        logs.append(-np.log(variances).sum(1) / 2 - (freedom + len(sizes)) / 2 * np.log1p(squares / freedom))
    prior = _RATIOS / (1 + (_RATIOS / PRIOR_MEDIAN) ** 2)  # for each step of a geometric grid
    weights = (prior * np.exp(np.array(logs) - np.max(logs))).ravel()
    shares, squared = np.array(_COMMON_SHARES)[:, None], _RATIOS**2
    return PretrainingVariation((shares * squared).ravel(), ((1 - shares) * squared).ravel(), weights / weights.sum())
