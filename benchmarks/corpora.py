"""The benchmarks' corpora: as a sweep for mtsweep, and cut into mtsweep's pieces for the peers."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import MTSWEEP, Bench
from sacrebleu.metrics.bleu import BLEU

from mtsweep.datasets.text import read_lines, write_lines
from mtsweep.datasets.vocabulary import FIRST_BYTE, Vocabulary

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Task:
    corpus: str
    source: str
    target: str
    pieces: int = 6000
    tokenize: str | None = None
    """BLEU's tokeniser, if not the target language's."""
    pairs: int | None = None
    """A sweep is given only the first so many training pairs."""

    @property
    def name(self) -> str:
        return f"{self.corpus}.{self.source}-{self.target}"

    def text(self, bench: Bench, split: str, language: str) -> list[str]:
        return list(read_lines(bench.data / self.corpus / f"{split}.{language}.gz"))

    def bleu(self, bench: Bench, split: str, hypotheses: list[str]) -> float:
        metric = BLEU(tokenize=self.tokenize, trg_lang=self.target, force=True)
        return metric.corpus_score(hypotheses, [self.text(bench, split, self.target)]).score


TATOEBA = Task("tatoeba-ja-en", "ja", "en")
TATOEBA_BACK = Task("tatoeba-ja-en", "en", "ja")
KYOTO = Task("kyoto-wiki-ja-en", "ja", "en")
TANAKA = Task("tanaka-50k", "ja", "en", 8000)
MULTI30K = Task("multi30k", "en", "de", tokenize="none")


def sweep_rows(
    bench: Bench, task: Task, folder: Path, settings: dict[str, Any], held_out: int | None = None, **axes: Any
) -> list[dict[str, Any]]:
    """Runs `mtsweep run`, and returns results.json. `settings` are sections of the spec.

    `held_out` cuts dev and test to so many lines. Like sweeps share an output folder, and so their preprocessing.
    """
    direction, out = f"{task.source}-{task.target}", bench.folder(f"sweeps/{task.corpus}{'.cut' if held_out else ''}")
    files: dict[str, Any] = {split: f"{task.corpus}/{split}.{{lang}}.gz" for split in SPLITS}
    if task.pairs:
        files["slice"] = [0, task.pairs]
    for split in SPLITS[1:] if held_out else ():
        files[split] = str(folder / f"{split}.{{lang}}")
        for language in (task.source, task.target):
            write_lines(folder / f"{split}.{language}", task.text(bench, split, language)[:held_out])
    monolingual = {language: f"{task.corpus}/train.{language}.gz" for language in ("ja", "en") if "pretrain" in axes}
    spec = {
        "name": "benchmark",
        "data": {
            "root": str(bench.data),
            "parallel": {"-".join(sorted((task.source, task.target))): files},
            "monolingual": monolingual,
        },
        "vocabulary": {"size": task.pieces},
        "scoring": {"tokenize": task.tokenize or {}},
        "sweep": {axis: [value] for axis, value in {"task": direction, **axes}.items()},
    }
    (folder / "spec.yaml").write_text(json.dumps(spec | settings))
    cpus = settings.get("resources", {}).get("cpus", 1)
    cores = set(sorted(os.sched_getaffinity(0))[-cpus:]) if cpus > 1 else None
    bench.run([MTSWEEP, "run", folder / "spec.yaml", "--out", out, "--cpus", cpus], folder / "report.md", cores=cores)
    rows = json.loads((out / "results.json").read_bytes())
    return [row | {"model": str(out / row["model"]), "hypotheses": str(out / row["hypotheses"])} for row in rows]


def sweep(*arguments: Any, **options: Any) -> dict[str, Any]:
    """`sweep_rows` of one cell."""
    (row,) = sweep_rows(*arguments, **options)
    return row


def encoded(bench: Bench, task: Task) -> Path:
    """A folder with mtsweep's vocabulary, and `SPLIT.LANGUAGE` with each piece written as its number."""

    def encode(folder: Path) -> None:
        least = {"training": {"max_steps": 2}, "decoding": {"beam": 1, "max_length_ratio": 0.01}}
        shutil.copytree(sweep(bench, task, folder, least)["model"], folder, dirs_exist_ok=True)
        vocabulary = Vocabulary.load(folder)
        write_lines(folder / "pieces.txt", [f"{piece} 1" for piece in range(FIRST_BYTE, vocabulary.pieces)])
        for split in SPLITS:
            for language in (task.source, task.target):
                rows = vocabulary.encode([line.strip() for line in task.text(bench, split, language)])
                write_lines(folder / f"{split}.{language}", [" ".join(map(str, row)) for row in rows])

    bench.kept(f"encoded/{task.corpus}", encode)
    return bench.folder(f"encoded/{task.corpus}")


def decoded(bench: Bench, task: Task, lines: list[str]) -> list[str]:
    """The text of a peer's output."""
    vocabulary = Vocabulary.load(encoded(bench, task))
    return [vocabulary.decode([int(word) for word in line.split() if word.isdigit()]).strip() for line in lines]
