"""Measures how much a table's runs vary, pool by pool."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from .pooling import moderated
from .pretrainings import PretrainingVariation, pretraining_variation
from .significance import Run
from .systems import System

type Pairing = Literal["none", "seed", "model"]
"""What the runs on the two sides of a comparison have in common, and so cancels in their difference."""
UNSTABLE_LEVEL = 0.01


class Spread(NamedTuple):
    """Of one run's score."""

    variance: float
    freedom: float
    noise: float
    """The part of the variance that is the run's luck with each sentence. Resampling the sentences shows it too."""


@dataclass(frozen=True)
class Variation:
    spreads: dict[Pairing, dict[Hashable, Spread]]
    """For each pool in which it could be measured."""
    pretrainings: PretrainingVariation | None = None
    unstable: dict[Hashable, Spread] = field(default_factory=dict)
    """By identity and basis: the systems whose runs plainly vary more than the rest of their pool's."""

    def spread(self, system: System, pairing: Pairing) -> Spread | None:
        """None if it was not measured."""
        if pairing != "model" and (unstable := self.unstable.get((system.identity, system.basis))):
            return unstable if pairing == "none" else None
        return self.spreads.get(pairing, {}).get(system.alike)


def _all_runs(system: System) -> list[Run]:
    return [*system.runs, *system.repeats]


def _indicators(labels: Sequence[Hashable]) -> np.ndarray:
    """[labels, distinct labels]"""
    columns = {label: column for column, label in enumerate(dict.fromkeys(labels))}
    return np.eye(len(columns))[[columns[label] for label in labels]]


def _residual(systems: Sequence[System], pairing: Pairing, within_pretrainings: bool = True) -> Spread | None:
    """An analysis of variance: what is left when each system, and each seed or model that pairs, has its own mean."""
    cells = [(index, run) for index, system in enumerate(systems) for run in _all_runs(system)]
    design = _indicators([(index, run.pretraining if within_pretrainings else None) for index, run in cells])
    if design.shape[1] == len(cells):
        return None
    if pairing != "none":
        blocks = [run.seed if pairing == "seed" and run.seed is not None else run.model for _, run in cells]
        design = np.hstack([design, _indicators(blocks)])
    directions, sizes, _ = np.linalg.svd(design, full_matrices=False)
    explained = directions[:, sizes > 1e-8]
    freedom = len(cells) - explained.shape[1]
    if not freedom:
        return None
    scores = np.array([np.append(run.score, run.resampled) for _, run in cells])
    left = scores - explained @ (explained.T @ scores)
    return Spread((left[:, 0] ** 2).sum() / freedom, freedom, left[:, 1:].var(1).sum() / freedom)


def _with_distinct_models(systems: Sequence[System]) -> list[list[System]]:
    """Splits a pool so that two decodings of one model are never in the same part."""
    parts, seen = defaultdict(list), Counter()
    for system in systems:
        parts[seen[system.runs[0].model]].append(system)
        seen[system.runs[0].model] += 1
    return list(parts.values())


def _of_pool(systems: Sequence[System], pairing: Pairing) -> Spread | None:
    if pairing == "model":
        return _residual(systems, pairing, within_pretrainings=False)
    parts = _with_distinct_models(systems)
    found = [spread for part in parts if (spread := _residual(part, pairing))]
    if not found and pairing == "none":
        # Each run has a pre-training to itself. All of their variation is put down to the runs, which errs high.
        found = [spread for part in parts if (spread := _residual(part, pairing, within_pretrainings=False))]
    if not found:
        return None
    variances, freedoms, noises = np.array(found).T
    return Spread(variances @ freedoms / freedoms.sum(), freedoms.max(), noises @ freedoms / freedoms.sum())


def _of_pools(pools: dict[Hashable, list[System]], pairing: Pairing) -> dict[Hashable, Spread]:
    found = {pool: spread for pool, systems in pools.items() if (spread := _of_pool(systems, pairing))}
    if not found:
        return {}
    # A model that is scored in six directions is one piece of evidence, not six.
    repeated = [
        {run.model for system in pools[pool] if len(runs := _all_runs(system)) > 1 for run in runs} for pool in found
    ]
    uses = Counter(model for models in repeated for model in models)
    shares = [sum(1 / uses[model] for model in models) / len(models) for models in repeated]
    variances, freedoms, noises = np.array(list(found.values())).T
    variances, freedoms = moderated(variances, freedoms, freedoms @ shares)
    spreads = map(Spread, variances.tolist(), freedoms.tolist(), noises.tolist(), strict=True)
    return dict(zip(found, spreads, strict=True))


def _unstable(systems: Sequence[System]) -> dict[Hashable, Spread]:
    """By an F-test. Spread over a large pool, one collapsed run would pass for a real difference."""
    from scipy.special import fdtrc  # it takes a moment to import

    found = {(each.identity, each.basis): spread for each in systems if (spread := _residual([each], "none"))}
    squares = sum(spread.variance * spread.freedom for spread in found.values())
    freedom = sum(spread.freedom for spread in found.values())

    def stands_out(spread: Spread) -> bool:
        if freedom == spread.freedom:
            return False
        of_others = (squares - spread.variance * spread.freedom) / (freedom - spread.freedom)
        ratio = spread.variance / max(of_others, 1e-18)
        return fdtrc(spread.freedom, freedom - spread.freedom, ratio) < UNSTABLE_LEVEL

    return {key: spread for key, spread in found.items() if stands_out(spread)}


def measure_variation(systems: Sequence[System]) -> Variation:
    pools: dict[Hashable, list[System]] = defaultdict(list)
    for system in {(system.identity, system.basis): system for system in systems}.values():
        if system.runs and system.trained:
            pools[system.alike].append(system)
    pairings: list[Pairing] = ["none", "seed", "model"]
    spreads: dict[Pairing, dict[Hashable, Spread]] = {pairing: _of_pools(pools, pairing) for pairing in pairings}
    unpaired = {pool: spread for pool, spread in spreads["none"].items() if spread.variance}
    cells = [
        (_all_runs(system), pool, spread.variance**0.5)
        for pool, spread in unpaired.items()
        for system in _with_distinct_models(pools[pool])[0]
    ]
    freedom = max((spread.freedom for spread in unpaired.values()), default=1)
    unstable = {
        key: spread
        for pool, pooled in unpaired.items()
        for part in _with_distinct_models(pools[pool])
        for key, spread in _unstable(part).items()
        if spread.variance > pooled.variance
    }
    return Variation(spreads, pretraining_variation(cells, freedom), unstable)
