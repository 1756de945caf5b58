"""The p-values of a 132-cell table on 1,812 lines, against `sacrebleu --paired-bs`.

Each of the table's 12 columns has 11 systems, the first its baseline. A system takes each line from one of five
systems of WMT22, so that some differences are real and most are not.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from bench import Bench, Row

from mtsweep.datasets.text import read_lines, write_lines
from mtsweep.orchestrator.metrics.bleu import BLEU, Bleu
from mtsweep.orchestrator.statistics.significance import Run, paired_bootstrap

LINES, SYSTEMS, COLUMNS_A_DIRECTION, RESAMPLES = 1812, 11, 6, 1000
TOKENISERS = {"ja-en": "13a", "en-ja": "ja-mecab"}


def _column(bench: Bench, folder: Path, direction: str, seed: int) -> dict[str, float]:
    data, random = bench.data / "wmt22-outputs", Random(seed)
    (references,) = (list(read_lines(path))[:LINES] for path in data.glob(f"*.{direction}.ref.A.*"))
    real = list(zip(*map(read_lines, sorted(data.glob(f"*.{direction}.hyp.*"))), strict=True))[:LINES]
    weights = [[1 + random.random() for _ in real[0]] for _ in range(SYSTEMS)]
    systems = [[random.choices(line, shares)[0] for line in real] for shares in weights]
    files = [folder / f"{index}.txt" for index in range(1 + SYSTEMS)]
    for file, lines in zip(files, [references, *systems], strict=True):
        write_lines(file, lines)

    command = [sys.executable, "-m", "sacrebleu", files[0], "-i", *files[1:], "-l", direction, "-m", "bleu"]
    usage = bench.run([*command, "--paired-bs", "--format", "json"], folder / "sacrebleu.json")
    theirs = [system["BLEU"]["p_value"] for system in json.loads((folder / "sacrebleu.json").read_bytes())[1:]]

    start = time.process_time()
    metric = Bleu(tokenize=TOKENISERS[direction])
    baseline, *others = (metric.measure(lines, [references]).statistics for lines in systems)
    middle = time.process_time()
    first = Run(baseline.copy, BLEU, RESAMPLES)
    ours = [paired_bootstrap(Run(other.copy, BLEU, RESAMPLES), first) for other in others]
    return {
        "counting": middle - start,
        "testing": time.process_time() - middle,
        "theirs": usage.cpu_seconds,
        "gap": max(abs(mine - other) for mine, other in zip(ours, theirs, strict=True)),
    }


def _table(bench: Bench, folder: Path) -> list[dict[str, float]]:
    os.sched_setaffinity(0, {bench.core})
    return [_column(bench, folder, direction, seed) for direction in TOKENISERS for seed in range(COLUMNS_A_DIRECTION)]


def measure(bench: Bench) -> Iterator[Row]:
    columns = bench.kept("significance", partial(_table, bench))
    counting, testing, theirs = (sum(column[part] for column in columns) for part in ("counting", "testing", "theirs"))
    for what, ours in (("from stored n-gram counts, as in a report", testing), ("from the text", counting + testing)):
        yield Row(f"CPU-seconds, {what}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x", "10x")
    yield Row("the largest difference between two p-values", f"{max(column['gap'] for column in columns):.4f}")
