"""Training time to fairseq's BLEU. mtsweep is given only a number of steps."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import peer_fairseq
from bench import Bench, Row
from corpora import MULTI30K, TATOEBA, TATOEBA_BACK, Task, sweep

FIRST_STEPS = {TATOEBA: 330, TATOEBA_BACK: 360, MULTI30K: 420}
"""Longer runs follow until one reaches fairseq's score. Each is a whole annealed run."""
SEEDS = (1, 2, 3)
CLOSE = 0.15
"""A first seed that is behind by more BLEU than this is not repeated."""


def ours(bench: Bench, task: Task, steps: int, seed: int = 1) -> dict[str, Any]:
    """Both sides decode with a length penalty of 1."""

    def run(folder: Path) -> dict[str, Any]:
        settings = {"training": {"max_steps": steps}, "decoding": {"length_penalty": 1}}
        return sweep(bench, task, folder, settings, seed=seed)

    return bench.kept(f"mtsweep/{task.name}/{steps}.{seed}", run)


def budgets(bench: Bench, task: Task) -> list[list[dict[str, Any]]]:
    """The runs of each budget, up to the first whose seeds reach fairseq's test BLEU on average."""
    theirs, steps, tried = peer_fairseq.baseline(bench, task), FIRST_STEPS[task], []
    while True:
        tried.append(runs := [ours(bench, task, steps)])
        if runs[0]["bleu"] >= theirs["test"] - CLOSE:
            runs += [ours(bench, task, steps, seed) for seed in SEEDS[1:]]
        behind = theirs["test"] - mean(run["bleu"] for run in runs)
        if behind <= 0 or runs[0]["train_cpu_seconds"] > theirs["cpu_seconds"]:
            return tried
        steps = int(steps * (1.06 + 0.1 * behind)) // 10 * 10


def compare(bench: Bench, task: Task) -> Iterator[Row]:
    theirs = peer_fairseq.baseline(bench, task)
    for runs in budgets(bench, task):
        seconds, scores = mean(run["train_cpu_seconds"] for run in runs), [run["bleu"] for run in runs]
        yield Row(
            f"{task.name}: CPU time to fairseq's BLEU",
            f"{seconds:.0f} s, BLEU {' / '.join(f'{score:.1f}' for score in scores)}, {runs[0]['train_steps']} steps",
            f"{theirs['cpu_seconds']:.0f} s, BLEU {theirs['test']:.1f}",
            f"{theirs['cpu_seconds'] / seconds:.1f}x" if mean(scores) >= theirs["test"] else "not reached",
            "10x",
        )


def measure(bench: Bench) -> Iterator[Row]:
    for task in FIRST_STEPS:
        yield from compare(bench, task)
