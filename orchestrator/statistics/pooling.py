"""Lets variances that were each measured on a few runs borrow from one another, as far as they prove alike.

The logarithms of the pools' deviations are taken to be normal, around an unknown centre and with an unknown spread.
Both are integrated out on a grid, since a handful of pools cannot pin them down. What is then known of each pool is
put as a variance and its degrees of freedom, as in a moderated t-test.
"""

from functools import cache

import numpy as np

SPREADS = np.array([0.15, 0.3, 0.45, 0.7, 1.2, 2.5])
"""Of the log deviations. At 0.45, a table's pools differ about threefold."""
SPREAD_WEIGHTS = np.array([0.25, 0.3, 0.25, 0.14, 0.05, 0.01])
"""How likely each is beforehand."""
_LOG_VARIANCES = np.arange(-26, 14, 0.125)
"""Relative to the largest that was measured."""
_LEAST_RATIO = 1e-8


@cache
def _priors() -> np.ndarray:
    """[spreads x centres, log variances]"""
    distances = (_LOG_VARIANCES[::2, None] - _LOG_VARIANCES) / (2 * SPREADS[:, None, None])
    densities = np.exp(-(distances**2).clip(max=400) / 2) / SPREADS[:, None, None]
    return densities.reshape(-1, len(_LOG_VARIANCES))


def _from_logs(logs: np.ndarray) -> np.ndarray:
    """Rows of weights that sum to 1."""
    weights = np.exp((logs - logs.max(1, keepdims=True)).clip(min=-200))
    return weights / weights.sum(1, keepdims=True)


def moderated(variances: np.ndarray, freedoms: np.ndarray, distinct: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pool's variance and degrees of freedom, after borrowing.

    `distinct` is the freedom of all pools together. It is less than their sum where they measured the same models.
    """
    from scipy.special import digamma  # it takes a moment to import

    if len(variances) < 2 or not variances.any():
        return variances, freedoms
    ratios = np.log((variances / variances.max()).clip(_LEAST_RATIO))[:, None] - _LOG_VARIANCES
    likelihoods = _from_logs(freedoms[:, None] / 2 * (ratios - np.exp(ratios)))
    evidence = np.log(likelihoods @ _priors().T)
    beforehand = np.log(SPREAD_WEIGHTS).repeat(len(_priors()) // len(SPREADS))
    news = ((distinct - freedoms) / (freedoms.sum() - freedoms)).clip(0, 1)
    of_others = _from_logs(beforehand + news[:, None] * (evidence.sum(0) - evidence))
    posteriors = likelihoods * (of_others @ _priors())
    posteriors /= posteriors.sum(1, keepdims=True)

    # The scaled inverse chi-square with the same mean precision and mean log precision.
    precisions = posteriors @ np.exp(-_LOG_VARIANCES)
    gaps = np.log(precisions) + posteriors @ _LOG_VARIANCES
    candidates = np.geomspace(1e4, 0.5, 400)
    matched = np.interp(gaps, np.log(candidates / 2) - digamma(candidates / 2), candidates)
    return variances.max() / precisions, matched.clip(max=np.maximum(distinct, freedoms))
