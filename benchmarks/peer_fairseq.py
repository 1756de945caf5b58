"""Drives fairseq 0.12.2 with mtsweep's pieces and dimensions."""

import re
from pathlib import Path
from typing import Any

from bench import Bench, Usage
from corpora import Task, decoded, encoded
from environments import programs

from mtsweep.models.settings import PRESETS

VARIABLES = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
RATE = 0.0035
"""The best of 0.0018, 0.0025, 0.0035 and 0.005 on the dev set of Tatoeba ja-en."""
TIMED_TRAINING = """
import time
from fairseq_cli.train import cli_main
started = time.process_time()
cli_main()
print("CPU seconds:", time.process_time() - started)
"""


def _languages(task: Task) -> list[str]:
    return ["--source-lang", task.source, "--target-lang", task.target]


def binarise(bench: Bench, task: Task, folder: Path, *inputs: Any) -> None:
    command = [programs("fairseq", bench.work) / "fairseq-preprocess", *_languages(task), "--destdir", folder, *inputs]
    bench.run([*command, "--joined-dictionary", "--srcdict", encoded(bench, task) / "pieces.txt"], folder / "log.txt")


def binarised(bench: Bench, task: Task) -> Path:
    text = encoded(bench, task)
    inputs = ["--trainpref", text / "train", "--validpref", text / "dev", "--testpref", text / "test"]
    bench.kept(f"binarised/{task.name}", lambda folder: binarise(bench, task, folder, *inputs))
    return bench.folder(f"binarised/{task.name}")


def training_arguments(bench: Bench, task: Task, preset: str, updates: int, max_tokens: int, rate: float) -> list[Any]:
    """Pre-norm, tied embeddings, Adam, warm-up over an eighth of the run and then linear decay."""
    layers, width, feed_forward, heads = PRESETS[preset]
    options = "--arch transformer --share-all-embeddings --cpu --num-workers 0 --log-format json --seed 1"
    for side in ("encoder", "decoder"):
        options += f" --{side}-layers {layers} --{side}-embed-dim {width} --{side}-ffn-embed-dim {feed_forward}"
        options += f" --{side}-attention-heads {heads} --{side}-normalize-before"
    options += " --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --dropout 0.1"
    options += f" --optimizer adam --adam-betas (0.9,0.98) --lr {rate} --max-tokens {max_tokens}"
    options += f" --lr-scheduler polynomial_decay --warmup-updates {updates // 8} --total-num-update {updates}"
    return [binarised(bench, task), *_languages(task), *options.split(), "--max-update", updates]


def train(bench: Bench, folder: Path, arguments: list[Any]) -> float:
    """CPU seconds from after the imports until the model is saved, validation included."""
    (folder / "checkpoint_last.pt").unlink(missing_ok=True)  # or an interrupted run would go on from there
    command = [programs("fairseq", bench.work) / "python", "-c", TIMED_TRAINING, *arguments]
    bench.run([*command, "--save-dir", folder, "--no-epoch-checkpoints"], folder / "train.txt", variables=VARIABLES)
    return float((folder / "train.txt").read_text().rpartition("CPU seconds:")[2])


def generate(
    bench: Bench, task: Task, checkpoint: Path, data: Path, split: str, output: Path
) -> tuple[list[str], Usage]:
    """Beam 5, with mtsweep's limit on the length."""
    command = [programs("fairseq", bench.work) / "fairseq-generate", data, *_languages(task)]
    command += ["--path", checkpoint, "--gen-subset", split.replace("dev", "valid"), "--max-tokens", 2000]
    options = "--cpu --num-workers 0 --beam 5 --max-len-a 2 --max-len-b 20"
    usage = bench.run([*command, *options.split()], output, variables=VARIABLES)
    found = {int(line): text for line, text in re.findall(r"^H-(\d+)\t\S+\t(.*)$", output.read_text(), re.MULTILINE)}
    return decoded(bench, task, [found[line] for line in range(len(found))]), usage


def baseline(bench: Bench, task: Task) -> dict[str, Any]:
    """A tiny model after 1,800 updates: its time, and its BLEU on dev and test."""

    def measure(folder: Path) -> dict[str, Any]:
        arguments = training_arguments(bench, task, "tiny", 1800, 1400, RATE)
        checkpoint = folder / "checkpoint_best.pt"
        result = {"rate": RATE, "checkpoint": str(checkpoint)}
        result["cpu_seconds"] = train(bench, folder, [*arguments, "--clip-norm", 1])
        for split in ("dev", "test"):
            lines, _ = generate(bench, task, checkpoint, binarised(bench, task), split, folder / f"{split}.txt")
            result[split] = task.bleu(bench, split, lines)
        return result

    return bench.kept(f"fairseq/{task.name}/{RATE}", measure)
