"""Tests between two outputs of the same sentences, with the resamples and p-values of sacreBLEU's.

sacreBLEU gives two identical systems its lowest p-value; here a tie has p = 1.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from ..metrics.metric import Scale

SEED = 12345
_BLOCK = 200
_thread_pools = cache(ThreadpoolController)


@lru_cache(4)
def _draws(lines: int, resamples: int) -> np.ndarray:
    """How often each resample holds each line: [resamples, lines]."""
    rng = np.random.default_rng(SEED)
    kind = float if lines * resamples < 10**7 else np.uint8  # which is smaller, but is converted for each product
    return np.stack([np.bincount(rng.choice(lines, lines), minlength=lines).astype(kind) for _ in range(resamples)])


@lru_cache(4)
def _swaps(lines: int, resamples: int) -> np.ndarray:
    return np.random.default_rng(SEED).integers(2, size=(resamples, lines), dtype=bool)


def _sums(counts: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    rows = statistics.astype(float)
    with _thread_pools().limit(limits=1, user_api="blas"):  # more would spin, on cores that the trials are using
        return np.concatenate([counts[start : start + _BLOCK] @ rows for start in range(0, len(counts), _BLOCK)])


class Run:
    """One model's translation of a test set. `statistics` reads those of its lines, which are not kept."""

    def __init__(
        self,
        statistics: Callable[[], np.ndarray],
        scale: Scale,
        resamples: int,
        *,
        seed: Hashable = None,
        model: Hashable = None,
        pretraining: Hashable = None,
    ) -> None:
        self.seed = seed
        """Runs with the same seed are paired. None pairs with nothing."""
        self.model = object() if model is None else model
        """The same for one trained model in every direction, on every test set and however it is decoded."""
        self.pretraining = pretraining
        """The trained ancestor that other runs may share. None for a model from scratch."""
        self.statistics, self.scale, counts = statistics, scale, statistics()
        self.lines = len(counts)
        self.score = float(scale.score(counts.sum(0)))
        self.resampled = scale.score(_sums(_draws(len(counts), resamples), counts))
        """Its score on each resample. All runs of one length have the same resamples."""


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return [float(ordered[tail]), float(ordered[-1 - tail])]


def _share_of(more_extreme: np.ndarray) -> float:
    return (int(more_extreme.sum()) + 1) / (len(more_extreme) + 1)


def percentile_p(gain: float, resampled: np.ndarray) -> float | None:
    """The two-sided p that agrees with `interval`: below 0.05, that excludes 0. None if no resample reaches 0."""
    reaching = np.sign(gain) * resampled <= 1e-9
    return min(1.0, 2 * _share_of(reaching)) if reaching.any() else None


def paired_bootstrap(system: Run, baseline: Run) -> float:
    """Koehn (2004). The p-value is close to one-sided, on the side of the difference that was found."""
    gaps, gap = np.abs(system.resampled - baseline.resampled), abs(system.score - baseline.score)
    return _share_of(gaps - gaps.mean() > gap) if gap else 1.0


@lru_cache(1 << 16)
def approximate_randomisation(system: Run, baseline: Run) -> float:
    """Riezler and Maxwell (2005). Two-sided. Unlike sacreBLEU, it counts a shuffle that ties with the real gap."""
    ours, theirs = system.statistics(), baseline.statistics()
    moved = _sums(_swaps(len(ours), len(system.resampled)), theirs - ours)
    gaps = np.abs(system.scale.score(ours.sum(0) + moved) - system.scale.score(theirs.sum(0) - moved))
    return _share_of(gaps >= abs(system.score - baseline.score) - 1e-9)


TESTS = {"bootstrap": paired_bootstrap, "randomisation": approximate_randomisation}


def beyond_resamples(p_value: float, system: Run, baseline: Run, test: str) -> float:
    """p from the normal tail, where no resample was as extreme. With Holm, 1,000 resamples could not pass 51 tests."""
    spread = float((system.resampled - baseline.resampled).std())
    if p_value > 1 / len(system.resampled) or not spread:
        return p_value
    two_sided = math.erfc(abs(system.score - baseline.score) / spread / 2**0.5)
    return min(p_value, two_sided if test == "randomisation" else two_sided / 2)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for the number of tests, in the order given."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected.tolist()
