"""Minimum-Bayes-risk decoding: a line's samples are its candidates and its references alike."""

from collections.abc import Callable, Sequence

import numpy as np

Utility = Callable[[Sequence[str]], Sequence[float] | np.ndarray]
"""Takes one line's samples, repeats included, and gives how good each is if they stand for the references."""


def ranked(samples: Sequence[str], utility: Utility) -> list[tuple[str, float]]:
    """The distinct samples and their utilities, best first. Of equals, the one that was drawn first leads."""
    utilities = np.asarray(utility(samples), float)
    if utilities.shape != (len(samples),) or not np.isfinite(utilities).all():
        raise ValueError(f"a utility must give one finite number for each of the {len(samples)} samples")
    return sorted(dict(zip(samples, utilities.tolist(), strict=True)).items(), key=lambda scored: -scored[1])
