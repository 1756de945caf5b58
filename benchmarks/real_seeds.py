"""Sets a dozen real runs, which differ only in their seed, against each other as if they were methods."""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from mtsweep.orchestrator.metrics.bleu import BLEU
from mtsweep.orchestrator.statistics.comparisons import judge
from mtsweep.orchestrator.statistics.significance import Run
from mtsweep.orchestrator.statistics.systems import System

DEALS = 300
DESIGNS = {
    "the bootstrap, twelve methods": ("bootstrap", [(1, 0)] * 12),
    "default design, nine methods": ("runs", [(1, 1)] * 3 + [(1, 0)] * 6),
    "two seeds, six methods": ("runs", [(2, 0)] * 6),
    "three seeds, four methods": ("runs", [(3, 0)] * 4),
}
"""The test, and each method's number of runs and of repeats."""


def marked(runs: list[Run], test: str, methods: list[tuple[int, int]], random: np.random.Generator) -> float:
    """The share of the methods that beat the first, when the runs are dealt out at random."""
    deck, table = [runs[index] for index in random.permutation(len(runs))], []
    for index, counts in enumerate(random.permutation(methods)):
        scored, repeats = ([deck.pop() for _ in range(count)] for count in counts)
        table.append(System(index, index, scored, baselines=[0 if index else None], repeats=repeats))
    return fmean(found.significant for verdict in judge(table, test, 0.05) for found in verdict.comparisons if found)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("files", nargs=12, type=Path, help="each run's statistics.npy for BLEU, from a sweep's store")
    runs = [Run(np.load(file).copy, BLEU, 1000) for file in options.parse_args().files]
    scores, random = [run.score for run in runs], np.random.default_rng(1)
    print(f"BLEU {fmean(scores):.2f}, with a deviation of {stdev(scores):.2f}")
    for name, (test, methods) in DESIGNS.items():
        print(f"{name}: marked {fmean(marked(runs, test, methods, random) for _ in range(DEALS)):.1%}", flush=True)


if __name__ == "__main__":
    main()
