"""The time on the clock of one training on two threads, against one."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import Bench, Row
from corpora import TATOEBA, sweep

STEPS = 100
HELD_OUT_LINES = 20


def _seconds(bench: Bench, threads: int, folder: Path) -> float:
    """In a store of its own, since the threads are no part of a training's key."""
    settings = {"training": {"max_steps": STEPS, "first_embeddings": "random"}, "resources": {"cpus": threads}}
    return sweep(replace(bench, work=folder), TATOEBA, folder, settings, HELD_OUT_LINES, seed=1)["train_seconds"]


def measure(bench: Bench) -> Iterator[Row]:
    if len(os.sched_getaffinity(0)) < 2:
        raise SystemExit("threads needs two cores")
    one, two = (bench.kept(f"threads/{threads}", partial(_seconds, bench, threads)) for threads in (1, 2))
    yield Row(f"{STEPS} steps on two threads", f"{two:.1f} s", f"one thread {one:.1f} s", f"{one / two:.2f}x", "1.6x")
