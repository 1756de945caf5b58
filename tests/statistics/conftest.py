import sys
from pathlib import Path

import numpy as np
import pytest

from mtsweep.orchestrator.metrics.metric import Scale
from mtsweep.orchestrator.statistics.significance import Run

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))  # for simulated_sweeps


class Averaged(Scale):
    """The mean of a number for each line."""

    def score(self, sums):
        return sums[..., 0] / sums[..., 1]


@pytest.fixture(scope="session")
def run():
    """Makes a run with just this score. Resampling its sentences moves it by `noise`, which `luck` seeds."""

    def make(score, *, noise=0.0, luck=0, lines=50, higher_is_better=True, **labels):
        draws = np.random.default_rng(luck).normal(size=lines)
        scores = score + noise * lines**0.5 * (draws - draws.mean()) / draws.std()
        scale = Averaged("points", "points", "", higher_is_better)
        return Run(np.column_stack([scores, np.ones(lines)]).copy, scale, 200, **labels)

    return make
