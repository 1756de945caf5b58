"""The GPU benchmark's timings. Each leaves out the start-up cost that a worker pays once."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from threading import Barrier

import torch
from gpu_stand_in import fast_path_on_cpu
from gpu_text import Text
from gpu_trials import Trial, clock, fit, translate, warm_up

from mtsweep.models.cost import peak_gpu_bytes

PATIENCE = 300
"""Seconds that a worker waits for the others."""


def throughput(trial: Trial, text: Text) -> dict[str, float]:
    """Over the last two thirds of the steps."""
    gpu, skipped = trial.device.type == "cuda", trial.steps // 3
    warm_up(trial, text)
    if gpu:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    times, batches = fit(trial, text, every=skipped)[1], text.batches(trial.batch_tokens)
    examples = [example for step in range(skipped, trial.steps) for example in batches(step)]
    sources, targets = sum(len(one.source) for one in examples), sum(len(one.target) for one in examples)
    sizes = trial.model.architecture(trial.recipe), text.vocabulary.pieces, trial.batch_tokens, trial.recipe
    return {
        "rate": targets / (times[trial.steps] - times[skipped]),
        "reserved": torch.cuda.max_memory_reserved() if gpu else 0,
        "estimated": peak_gpu_bytes(*sizes, sources / targets, trial.path == "fast"),
    }


def quality(trial: Trial, text: Text) -> dict[str, float]:
    """A whole annealed training, its test BLEU, and the speed of decoding the test set a second time."""
    warm_up(trial, text)
    model, times = fit(trial, text)
    outputs = translate(trial, model, text.sources)
    started = clock(trial.device)
    translate(trial, model, text.sources)
    return {
        "sentences_per_second": len(outputs) / (clock(trial.device) - started),
        "output_tokens": sum(map(len, outputs)) / len(outputs),
        "seconds": times[trial.steps],
        "steps": trial.steps,
        "bleu": text.bleu(outputs),
    }


def _worker(trial: Trial, load: Callable[[], Text], in_turn: int, barrier: Barrier) -> tuple[float, float]:
    """The seconds for `in_turn` trainings while the others idle, and until all have done one more at once."""
    torch.set_num_threads(1)
    text, marks = load(), []
    with fast_path_on_cpu() if trial.device.type == "cpu" else nullcontext():
        warm_up(trial, text)
        for count in (0, in_turn, 1):
            for _ in range(count):
                fit(trial, text)
            barrier.wait(PATIENCE)
            marks.append(time.perf_counter())
    return marks[1] - marks[0], marks[2] - marks[1]


def packing(trial: Trial, load: Callable[[], Text], trials: int) -> dict[str, float]:
    """So many trainings one after another in one warm process, and all at once in a warm process each."""
    warm_up(trial, load())  # fills the compiler's cache on disk for the workers
    if trial.device.type == "cuda":
        torch.cuda.empty_cache()
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(trials, context) as pool:
        barrier = manager.Barrier(trials)
        runs = [pool.submit(_worker, trial, load, 0 if index else trials, barrier) for index in range(trials)]
        for run in runs:
            run.add_done_callback(lambda done: done.exception() and barrier.abort())
        if errors := [error for run in runs if (error := run.exception())]:
            raise ExceptionGroup("a packed training failed", errors)
    return dict(zip(("in_turn", "packed"), runs[0].result(), strict=True))
