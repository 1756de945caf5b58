"""What the defaults score and how long they take, against a published score and against `plan`'s estimate."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench import MTSWEEP, Bench, Row
from corpora import MULTI30K, TATOEBA, Task, sweep

PUBLISHED = "41.02 (Wu et al. 2021)"
SECONDS = {"s": 1, "min": 60, "h": 3600}


def run(bench: Bench, task: Task, steps: int | None = None) -> dict[str, Any]:
    """The cell's row, with the `planned_seconds` that `plan` gives for an empty folder."""

    def measure(folder: Path) -> dict[str, Any]:
        row = sweep(bench, task, folder, {"vocabulary": {}, "training": {"max_steps": steps}}, seed=1)
        bench.run([MTSWEEP, "plan", folder / "spec.yaml", "--out", folder / "empty"], plan := folder / "plan.md")
        ((number, unit),) = re.findall(r"Training left: about ([\d.]+) (\w+)", plan.read_text())
        return row | {"planned_seconds": float(number) * SECONDS[unit]}

    return bench.kept(f"default_scores/{task.name}.{task.pairs}.{steps}", measure)


def _rows(what: str, row: dict[str, Any], theirs: str, target: str) -> Iterator[Row]:
    seconds, planned = row["train_cpu_seconds"], row["planned_seconds"]
    scores = f"{row['bleu']:.2f} (dev {row['dev_score']:.2f}), {row['train_steps']} steps"
    yield Row(f"{what}: test BLEU", scores, theirs, "", target)
    yield Row(f"{what}: CPU time", f"{seconds:.0f} s", f"planned {planned:.0f} s", f"{planned / seconds:.2f}x", "±30%")


def measure(bench: Bench) -> Iterator[Row]:
    yield from _rows("Tatoeba ja-en, 3K pairs", run(bench, replace(TATOEBA, pairs=3000)), "", "10.5")
    yield from _rows("Multi30k en-de", whole := run(bench, MULTI30K), PUBLISHED, "41.1")
    yield from _rows("The same in 45% of the steps", run(bench, MULTI30K, whole["train_steps"] * 45 // 100), "", "40.3")
