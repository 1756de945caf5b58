"""Short runs of the fast recipe where it was not tuned: at base size, post-norm, and from a pre-trained model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench, Row
from corpora import TATOEBA, sweep

from mtsweep.orchestrator.results.history import History

BASE = {"max_steps": 30, "batch_tokens": 512, "validate_every": 6}
TINY = {"max_steps": 200, "batch_tokens": 512, "validate_every": 40}
CASES: dict[str, dict[str, Any]] = {
    "base, post-norm": {"model": {"preset": "base", "norm": "post"}, "training": BASE},
    "base": {"model": {"preset": "base"}, "training": BASE},
    "tiny, post-norm": {"model": {"norm": "post"}, "training": TINY},
    "tiny": {"training": TINY},
    "tiny, after MASS": {"training": TINY, "pretraining": {"max_steps": 200, "batch_tokens": 1024}},
}
HELD_OUT_LINES = 100


def dev_losses(bench: Bench, settings: dict[str, Any], folder: Path) -> list[float]:
    axes = {"pretrain": "MASS"} if "pretraining" in settings else {}
    row = sweep(bench, TATOEBA, folder, settings | {"decoding": {"beam": 1}}, HELD_OUT_LINES, **axes)
    table = History.open(Path(row["model"]).parents[3]).sweep()
    curve = table[table.plan.cells[0].training].curve
    return [point["dev_loss"] for point in curve if "dev_loss" in point]


def measure(bench: Bench) -> Iterator[Row]:
    for name, settings in CASES.items():
        losses = bench.kept(f"stability/{name.replace(', ', '.')}", partial(dev_losses, bench, settings))
        what = f"{name}: dev loss every {settings['training']['validate_every']} steps"
        yield Row(what, " ".join(f"{loss:.2f}" for loss in losses))
