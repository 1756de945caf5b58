"""Time and memory of the commands that train nothing, each on a small and a large input."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bench import MTSWEEP, Bench, Row, Usage

from mtsweep.datasets.text import read_lines, write_lines

ROWS = "none MASS BMASS BRSS.F BRSS.R JASS MASS+BMASS MASS+BRSS.F MASS+JASS BMRSS MASS+BMRSS"
REPEATS = 3
TARGETS = {"--help": "0.3 s"} | dict.fromkeys(("plan", "status", "report", "run"), "2 s")


class Size(NamedTuple):
    name: str
    axes: dict[str, list[Any]]
    test_lines: int
    lines: int
    """For the commands that read text of any length."""
    explained_lines: int


SMALL = Size("small", {"pretrain": ["none", "MASS"], "task": ["ja-en"], "size": [100]}, 100, 100, 10)
LARGE = Size(
    "large",
    {"pretrain": ROWS.split(), "task": ["ja-en", "en-ja"], "size": [100, 300, "1K", "3K", "5K", "all"]},
    test_lines=1812,
    lines=20_000,
    explained_lines=200,
)


def _finish(bench: Bench, folder: Path, spec: dict[str, Any]) -> str:
    """Returns the folder of the first model."""
    (folder / "spec.yaml").write_text(json.dumps(spec | {"name": "commands"}))
    bench.run([MTSWEEP, "run", folder / "spec.yaml", "--out", folder / "out", "--cpus", 1], folder / "report.md")
    return str(folder / "out" / json.loads((folder / "out/results.json").read_bytes())[0]["model"])


def _toy_sweep(bench: Bench, size: Size, folder: Path) -> str:
    """The models are just good enough for their scores to differ."""
    for language in ("ja", "en"):
        lines = list(read_lines(bench.data / f"tatoeba-ja-en/train.{language}.gz"))
        splits = {"test": lines[: size.test_lines], "dev": lines[2000:2100], "train": lines[3000:13000]}
        for split, part in splits.items():
            write_lines(folder / f"{split}.{language}", part)
        for shift in range(3):
            write_lines(folder / f"text{shift}.{language}", lines[shift : shift + size.lines])
    spec = {
        "data": {
            "parallel": {"ja-en": {split: f"{split}.{{lang}}" for split in ("train", "dev", "test")}},
            "monolingual": {"ja": "train.ja", "en": "train.en"},
        },
        "vocabulary": {"size": 2000, "character_coverage": 0.99},
        "model": {"width": 32, "feed_forward": 32, "encoder_layers": 1, "decoder_layers": 1},
        "pretraining": {"max_steps": 8, "batch_tokens": 200},
        "training": {"max_steps": 20, "batch_tokens": 200},
        "decoding": {"beam": 1, "max_length_ratio": 0.01},
        "sweep": size.axes,
        "compare": {"against": {"pretrain": "MASS"}, "test": "bootstrap"},
    }
    return _finish(bench, folder, spec)


def _tagged_model(bench: Bench, folder: Path) -> str:
    """The tiny preset, trained until it writes sentences of a usual length."""
    files = {split: f"massive/{split}.{{lang}}.gz" for split in ("train", "dev", "test")}
    spec = {
        "data": {"root": str(bench.data), "parallel": {"en-it": files, "en-nl": files}},
        "vocabulary": {"size": 3000},
        "training": {"max_steps": 300},
        "tasks": {"two": {"train": ["en-it", "en-nl"]}},
        "sweep": {"task": ["two"], "tags": ["Typ-insert"]},
    }
    return _finish(bench, folder, spec)


def _usages(bench: Bench, size: Size) -> dict[str, list[Usage]]:
    model = bench.kept("commands/model", partial(_tagged_model, bench))
    bench.kept(f"commands/{size.name}/sweep", partial(_toy_sweep, bench, size))
    sweep = bench.folder(f"commands/{size.name}/sweep")
    spec, out = sweep / "spec.yaml", sweep / "out"
    commands = {
        "--help": [],
        "plan": [spec, "--out", out],
        "status": [out],
        "report": [out],
        "run": [spec, "--out", out],
        "report --format html": [out],
        "logs": [out],
        "examples": [out, "pretrain=none", "task=ja-en", "size=100"],
        "preview": [spec, "--out", out],
        "clean": [out],
        "doctor": [spec, "--out", out],
        "compare": [*sorted(sweep.glob("text?.ja")), "--lang", "ja"],
        "parse": [],
        "translate": [model, "--to", "it"],
        "explain": [model, "--lines", size.explained_lines],
    }
    inputs = {"parse": sweep / "text0.ja", "translate": sweep / "text0.en"}

    def time(name: str, folder: Path) -> list[Usage]:
        command = [MTSWEEP, *name.split(), *commands[name]]
        return [bench.run(command, folder / "printed.txt", inputs.get(name)) for _ in range(REPEATS)]

    return {
        name: [Usage(*run) for run in bench.kept(f"commands/{size.name}/{name}", partial(time, name))]
        for name in commands
    }


def measure(bench: Bench) -> Iterator[Row]:
    usages = {size.name: _usages(bench, size) for size in (SMALL, LARGE)}
    for name in usages[SMALL.name]:
        for size, by_command in usages.items():
            seconds, megabytes = (
                median(run.seconds for run in by_command[name]),
                max(run.peak_megabytes for run in by_command[name]),
            )
            yield Row(f"mtsweep {name}, {size}", f"{seconds:.2f} s, {megabytes:.0f} MB", target=TARGETS.get(name, ""))
