"""Training time to fairseq's BLEU. mtsweep is given only a number of steps."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import peer_fairseq
from bench import Bench, Row
from corpora import MULTI30K, TATOEBA, TATOEBA_BACK, Task, sweep

SPEED_UPS = (12, 10, 8.5, 7, 6, 5, 4, 3, 2)
"""The shares of fairseq's time that are tried in turn, each as a whole annealed run."""
SEEDS = (1, 2, 3)
HOPELESS = 1.0
"""A first seed that is behind by more BLEU than this is not repeated."""


def ours(bench: Bench, task: Task, steps: int, seed: int = 1) -> dict[str, Any]:
    """Both sides decode with a length penalty of 1."""

    def run(folder: Path) -> dict[str, Any]:
        settings = {"training": {"max_steps": steps}, "decoding": {"length_penalty": 1}}
        return sweep(bench, task, folder, settings, seed=seed)

    return bench.kept(f"mtsweep/{task.name}/{steps}.{seed}", run)


def budgets(bench: Bench, task: Task) -> list[list[dict[str, Any]]]:
    """The runs of each budget, up to the first whose seeds reach fairseq's test BLEU on average."""
    theirs, tried, latest = peer_fairseq.baseline(bench, task), [], ours(bench, task, 100)
    for speed_up in SPEED_UPS:
        steps = int(theirs["cpu_seconds"] / speed_up / latest["train_cpu_seconds"] * latest["train_steps"]) // 10 * 10
        tried.append(runs := [latest := ours(bench, task, steps)])
        if latest["bleu"] >= theirs["test"] - HOPELESS:
            runs += [ours(bench, task, steps, seed) for seed in SEEDS[1:]]
        if mean(run["bleu"] for run in runs) >= theirs["test"]:
            break
    return tried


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
    for task in (TATOEBA, TATOEBA_BACK, MULTI30K):
        yield from compare(bench, task)
