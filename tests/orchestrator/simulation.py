"""How often a cell gets a † when its method is no better than its baseline's.

    python tests/orchestrator/simulation.py

A simulated system matches each n-gram of a sentence with a probability that depends on the sentence, the method's
luck with that sentence, the seed, the pre-training, and the run's own luck with that sentence.
"""

import numpy as np

from mtsweep.orchestrator.metrics.bleu import BLEU
from mtsweep.orchestrator.reports.markdown import table
from mtsweep.orchestrator.statistics.comparisons import System, judge
from mtsweep.orchestrator.statistics.significance import Run


def outputs(random, sentences=None, resamples=1000, seeds=1, pretrainings=1, seed_noise=0, pretraining_noise=0, gain=0):
    """The noises and the gain are in log odds, of which 0.1 is about 1.3 BLEU."""
    lengths, ease = sentences or (random.integers(5, 40, 1000), random.normal(0, 0.7, 1000))
    totals = lengths[:, None] - np.arange(4)
    method = ease + gain + random.normal(0, 0.15, len(ease))

    def run(start):
        odds = method + start + random.normal(0, seed_noise) + random.normal(0, 0.3, len(ease))
        matches = random.binomial(totals, 1 / (1 + np.exp(-odds[:, None] - [0, -1.1, -1.9, -2.5])))
        return Run(np.column_stack([lengths, lengths, matches, totals]).copy, BLEU, resamples)

    return [[run(start) for _ in range(seeds)] for start in random.normal(0, pretraining_noise, pretrainings)]


def marked_share(tables, lines=1000, test="bootstrap", gain=0, cells=1, **design):
    """With several `cells` against one baseline: the share of tables in which any is better by Holm's p."""
    random, marked = np.random.default_rng(1), 0
    for _ in range(tables):
        sentences = random.integers(5, 40, lines), random.normal(0, 0.7, lines)
        systems = [
            System(n, n, outputs(random, sentences, gain=gain * bool(n), **design), baselines=[0 if n else None])
            for n in range(1 + cells)
        ]
        marked += any(
            t.significant and t.p_holm < 0.05 for row in judge(systems, test, 0.05)[1:] for t in row.comparisons
        )
    return marked / tables


DESIGNS = [
    {},
    {"test": "randomisation"},
    {"cells": 5},
    {"cells": 50},
    {"seed_noise": 0.04},
    *({"seeds": seeds, "seed_noise": noise} for seeds in (2, 3, 5) for noise in (0, 0.04, 0.15)),
    *({"seeds": 2, "seed_noise": noise, "cells": 20} for noise in (0.04, 0.15)),
    {"seeds": 3, "seed_noise": 0.04, "pretraining_noise": 0.04},
    {"seeds": 2, "pretrainings": 3, "seed_noise": 0.04, "pretraining_noise": 0.04},
]

if __name__ == "__main__":
    shares = ([str(design), f"{marked_share(2000, 500, resamples=500, **design):.1%}"] for design in DESIGNS)
    print(table([["design", "marked, of 2,000"], *shares]))
