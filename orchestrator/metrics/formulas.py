"""From summed statistics to scores, for many resamples at once: [..., statistics] -> [...]."""

from collections.abc import Callable

import numpy as np


def bleu(sums: np.ndarray) -> np.ndarray:
    """With sacreBLEU's `exp` smoothing. The statistics: both lengths, four counts of matches and four of n-grams."""
    length, reference_length = sums[..., 0], sums[..., 1]
    matches, totals = sums[..., 2:6], sums[..., 6:10]
    smoothed = np.where(matches > 0, matches, 0.5 ** (matches == 0).cumsum(-1))
    precision = np.exp(np.log(smoothed / totals.clip(1)).mean(-1))
    brevity = np.exp(np.minimum(0, 1 - reference_length / length.clip(1)))
    return np.where(matches.any(-1) & totals.all(-1), 100 * brevity * precision, 0.0)


def chrf(sums: np.ndarray) -> np.ndarray:
    """With β = 2. The statistics: for each order, the hypothesis's n-grams, the reference's and the matches."""
    written, wanted, matches = (sums[..., part::3] for part in range(3))
    orders = ((written > 0) & (wanted > 0)).sum(-1).clip(1)
    # Added one by one, as sacreBLEU adds them, so that the last digit is the same.
    precision, recall = ((matches / total.clip(1)).cumsum(-1)[..., -1] / orders for total in (written, wanted))
    denominator = 4 * precision + recall
    return 100 * (5 * precision * recall / np.where(denominator > 0, denominator, 1))


def mean(sums: np.ndarray) -> np.ndarray:
    """The statistics: a segment's score, and 1 if it counts."""
    return sums[..., 0] / sums[..., 1].clip(1)


def error_rate(sums: np.ndarray) -> np.ndarray:
    """In percent. The statistics: the edits, and the references' mean length."""
    edits, length = sums[..., 0], sums[..., 1]
    return 100 * np.where(length > 0, edits / np.where(length > 0, length, 1), edits > 0)


FORMULAS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "bleu": bleu,
    "chrf": chrf,
    "mean": mean,
    "error_rate": error_rate,
}
