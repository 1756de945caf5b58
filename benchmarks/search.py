"""A search with ASHA, against training the very same candidates to the end."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench, Row
from corpora import TATOEBA, sweep, sweep_rows

from mtsweep.orchestrator.results.history import History
from mtsweep.orchestrator.steps.search import Search

SPACE = {"training.learning_rate": {"log_range": [0.001, 0.1]}, "training.dropout": {"range": [0, 0.4]}}
SETTINGS = {
    "vocabulary": {"size": 3000},
    "model": {"width": 64, "feed_forward": 128, "encoder_layers": 2, "decoder_layers": 2},
    "decoding": {"beam": 1},
}
STEPS, CANDIDATES = 450, 12


def _training_seconds(out: Path) -> float:
    """The winner's whole training is the cell's too."""
    return sum(json.loads(path.read_bytes())["cpu_seconds"] for path in out.glob("store/train/*/manifest.json"))


def _measure(bench: Bench, folder: Path) -> dict[str, Any]:
    inner = Bench(folder, bench.data, bench.core)
    settings, out = (
        SETTINGS | {"training": {"max_steps": STEPS, "select_by": "accuracy"}},
        inner.folder(f"sweeps/{TATOEBA.corpus}"),
    )
    tuned = sweep(inner, TATOEBA, folder, settings | {"search": {"space": SPACE, "candidates": CANDIDATES}}, size="3K")
    table, seconds = History.open(out).sweep(), _training_seconds(out)
    (search,) = (table[ref] for ref in table.plan.all(Search))
    grid = {
        "sweep": {"task": "ja-en", "size": "3K", "pretraining.seed": list(range(CANDIDATES))},  # which changes nothing
        "overrides": [
            {
                "where": {"pretraining.seed": number},
                "set": {"training": dict(zip(search.settings, values, strict=True))},
            }
            for number, values in enumerate(candidate["values"] for candidate in search.candidates)
        ],
    }
    whole = sweep_rows(inner, TATOEBA, folder, settings | grid)
    return {
        "seconds": seconds,
        "whole_seconds": sum(row["train_cpu_seconds"] for row in whole),
        "chosen": tuned["dev_accuracy"],
        "accuracies": sorted((row["dev_accuracy"] for row in whole), reverse=True),
    }


def measure(bench: Bench) -> Iterator[Row]:
    found = bench.kept("search", partial(_measure, bench))
    ours, whole, accuracies = found["seconds"], found["whole_seconds"], found["accuracies"]
    yield Row(f"CPU-seconds of training {CANDIDATES} candidates", f"{ours:.0f}", f"{whole:.0f}", f"{whole / ours:.1f}x")
    rank = 1 + sum(accuracy > found["chosen"] for accuracy in accuracies)
    yield Row(
        "dev accuracy of the winner",
        f"{found['chosen']:.2f}, rank {rank}",
        f"{accuracies[0]:.2f} to {accuracies[-1]:.2f}",
    )
