"""A sweep of 24 half-minute trials on two cores, from an empty folder, against the training and decoding in it."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import MTSWEEP, Bench, Row

TRIALS, STEPS = 24, 140


def _sweep(bench: Bench, folder: Path) -> dict[str, float]:
    shutil.rmtree(folder / "out", ignore_errors=True)
    files = {split: f"tatoeba-ja-en/{split}.{{lang}}.gz" for split in ("train", "dev", "test")}
    spec = {
        "name": "overhead",
        "data": {"root": str(bench.data), "parallel": {"ja-en": files}},
        "vocabulary": {"size": 6000},
        "training": {"max_steps": STEPS, "batch_tokens": 900},
        "sweep": {"task": ["ja-en", "en-ja"], "size": ["10K", "all"], "seed": list(range(TRIALS // 4))},
        "compare": {"against": {"size": "10K"}},
    }
    (folder / "spec.yaml").write_text(json.dumps(spec))
    command = [MTSWEEP, "run", folder / "spec.yaml", "--out", folder / "out", "--cpus", 2]
    cores = {bench.core, min(set(range(os.cpu_count() or 2)) - {bench.core})}
    usage = bench.run(command, folder / "report.md", variables={"OMP_NUM_THREADS": "1"}, cores=cores)
    cpu = Counter[str]()
    for path in folder.glob("out/store/*/*/manifest.json"):
        cpu[path.parents[1].name] += json.loads(path.read_bytes())["cpu_seconds"]
    return {"whole": usage.seconds, **cpu}


def measure(bench: Bench) -> Iterator[Row]:
    found = bench.kept("sweep_overhead", partial(_sweep, bench))
    work = found["train"] + found["translate"]
    yield Row(
        f"{TRIALS} trials of {work / TRIALS:.0f} s, against half their training and decoding CPU time",
        f"{found['whole']:.0f} s",
        f"{work / 2:.0f} s",
        f"{found['whole'] / (work / 2) - 1:+.1%}",
        "+10%",
    )
