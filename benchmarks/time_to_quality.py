"""Training time to fairseq's BLEU, and BLEU at fairseq's time. mtsweep is given only a number of steps."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import peer_fairseq
from bench import Bench, Row
from corpora import KYOTO, TATOEBA, TATOEBA_BACK, Task, sweep

RATES = (0.0018, 0.0025, 0.0035, 0.005)
SPEED_UPS = (8, 7, 6, 5, 4.5, 4, 3, 2)
"""The shares of fairseq's time that are tried in turn, each as a whole annealed run."""
CLOSE = 1.0
"""A lead of less BLEU than this must hold for three seeds."""


def ours(bench: Bench, task: Task, steps: int, seed: int = 1) -> dict[str, Any]:
    def run(folder: Path) -> dict[str, Any]:
        return sweep(bench, task, folder, {"training": {"max_steps": steps}}, seed=seed)

    return bench.kept(f"mtsweep/{task.name}/{steps}.{seed}", run)


def budgets(bench: Bench, task: Task, theirs: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """The runs of each budget, up to the first at which every seed reaches fairseq's test BLEU."""
    tried, latest = [], ours(bench, task, 100)
    for speed_up in SPEED_UPS:
        steps = _steps_in(theirs["cpu_seconds"] / speed_up, latest)
        tried.append(runs := [latest := ours(bench, task, steps)])
        if 0 <= latest["bleu"] - theirs["test"] < CLOSE:
            runs += [ours(bench, task, steps, seed) for seed in (2, 3)]
        if min(run["bleu"] for run in runs) >= theirs["test"]:
            break
    return tried


def _steps_in(seconds: float, like: dict[str, Any]) -> int:
    return int(seconds / like["train_cpu_seconds"] * like["train_steps"]) // 10 * 10


def compare(bench: Bench, task: Task, theirs: dict[str, Any]) -> Iterator[Row]:
    against = f"{theirs['cpu_seconds']:.0f} s, BLEU {theirs['test']:.1f}"
    tried = budgets(bench, task, theirs)
    for runs in tried:
        seconds, scores = mean(run["train_cpu_seconds"] for run in runs), [run["bleu"] for run in runs]
        reached = sum(score >= theirs["test"] for score in scores)
        yield Row(
            f"{task.name}: CPU time to fairseq's BLEU",
            f"{seconds:.0f} s, BLEU {' / '.join(f'{score:.1f}' for score in scores)}, {runs[0]['train_steps']} steps",
            against,
            f"{theirs['cpu_seconds'] / seconds:.1f}x, reached by {reached} of {len(runs)} seeds",
            "5x",
        )
    run = ours(bench, task, _steps_in(theirs["cpu_seconds"], tried[-1][0]))
    yield Row(
        f"{task.name}: BLEU at equal time",
        f"{run['train_cpu_seconds']:.0f} s, BLEU {run['bleu']:.1f}, {run['train_steps']} steps",
        against,
        f"{run['bleu'] - theirs['test']:+.1f}",
        "+6",
    )


def best_fairseq(bench: Bench, task: Task) -> dict[str, Any]:
    """Every task uses the rate that wins on the dev set of Tatoeba ja-en."""
    rate = max(RATES, key=lambda rate: peer_fairseq.baseline(bench, TATOEBA, rate)["dev"])
    return peer_fairseq.baseline(bench, task, rate)


def measure(bench: Bench) -> Iterator[Row]:
    for rate in RATES:
        run = peer_fairseq.baseline(bench, TATOEBA, rate)
        yield Row(f"{TATOEBA.name}: fairseq at {rate}", "", f"dev BLEU {run['dev']:.1f}, test {run['test']:.1f}")
    for task in (TATOEBA, TATOEBA_BACK, KYOTO):
        yield from compare(bench, task, best_fairseq(bench, task))
