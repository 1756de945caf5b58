"""Target tokens a CPU second once training is under way: pre-norm, biases, Adam, dropout 0.1, the whole softmax."""

import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peer_fairseq
import peer_opennmt
from bench import Bench, Row
from corpora import KYOTO, TANAKA, Task, encoded
from environments import programs

from mtsweep.orchestrator.running.cluster import WORKER_VARIABLES

CASES = [("tiny", TANAKA, "1.6x"), ("small", TANAKA, "1.35x"), ("tiny", KYOTO, "1.6x")]
SKIPPED, STEPS = 5, 35
BATCH_TOKENS = 2048
PADDED_TOKENS = 2600
"""The peers count the longer side with its padding. This gives them about as many real target tokens."""
CLOCKED = Path(__file__).with_name("clocked.py")


def _rate(log: Path, batches: list[float]) -> dict[str, float]:
    """`batches` has the mean target tokens of a batch, for each `SKIPPED` steps."""
    times = [float(time) for time in re.findall(r"stepped at (\S+)", log.read_text())]
    if len(times) != STEPS or len(batches) != STEPS // SKIPPED:
        raise SystemExit(f"{log} does not show {STEPS} steps")
    tokens = float(np.mean(batches[1:]))
    return {"batch_tokens": tokens, "tokens_per_second": tokens * (STEPS - SKIPPED) / (times[-1] - times[SKIPPED - 1])}


def fairseq(bench: Bench, task: Task, preset: str, folder: Path) -> dict[str, float]:
    command = [programs("fairseq", bench.work) / "python", CLOCKED, "fairseq_cli.train", "cli_main"]
    command += peer_fairseq.training_arguments(bench, task, preset, STEPS, PADDED_TOKENS, 0.0005)
    command += ["--log-interval", SKIPPED, "--no-save", "--disable-validation", "--save-dir", folder]
    bench.run(command, log := folder / "log.txt")
    return _rate(log, [float(json.loads(line)["wpb"]) for line in re.findall(r"train_inner \| (.*)", log.read_text())])


def opennmt(bench: Bench, task: Task, preset: str, folder: Path) -> dict[str, float]:
    config = peer_opennmt.training_config(bench, task, preset, STEPS, PADDED_TOKENS, SKIPPED, folder)
    command = [programs("opennmt", bench.work) / "python", CLOCKED, "onmt.bin.train", "main", "-config", config]
    bench.run(command, log := folder / "log.txt")
    return _rate(log, [float(size) for size in re.findall(r"bsz: *\d+/ *(\d+)/", (folder / "log.err").read_text())])


def mtsweep(bench: Bench, task: Task, preset: str, folder: Path) -> dict[str, float]:
    command = [sys.executable, CLOCKED, "throughput", "train", encoded(bench, task), task.source, task.target, preset]
    bench.run(command, log := folder / "log.txt", variables=WORKER_VARIABLES)
    tokens = np.array(re.findall(r"tokens (\d+)", log.read_text()), int)
    return _rate(log, tokens.reshape(-1, SKIPPED).mean(1).tolist())


def train() -> None:
    """What a trial does, outside Ray so that it can be clocked as the peers are."""
    from mtsweep.datasets.ragged import Ragged, write_ragged
    from mtsweep.datasets.text import stored_lines
    from mtsweep.datasets.vocabulary import START, Vocabulary
    from mtsweep.models import training
    from mtsweep.models.regimen import regimen
    from mtsweep.models.settings import ModelSettings, TrainingSettings
    from mtsweep.models.transformer import Transformer
    from mtsweep.objectives.translation import Bitext, TranslationBatches

    text, languages, preset = Path(sys.argv[1]), sys.argv[2:4], sys.argv[4]
    for language in languages:
        (text / language).mkdir(exist_ok=True)
        write_ragged(text / language, [[*map(int, line.split())] for line in stored_lines(text / f"train.{language}")])
    source, target = (Ragged(text / language) for language in languages)
    bitext = Bitext(source, target, np.arange(len(source)), [], START)
    batches = TranslationBatches([bitext], BATCH_TOKENS, 1, 1)

    def counted(step: int) -> list[Any]:
        examples = batches(step)
        print("tokens", sum(len(example.target) for example in examples))
        return examples

    model = Transformer(ModelSettings(preset, norm="pre").architecture("paper"), Vocabulary.load(text), {})
    settings = TrainingSettings(max_steps=STEPS, batch_tokens=BATCH_TOKENS, learning_rate=0.0005, dropout=0.1)
    plan = regimen(settings, "paper", model.architecture.width, int(bitext.stream().tokens.sum()))
    training.train(model, counted, [], plan, 1, lambda point, last_step: None)


def rate(bench: Bench, trainer: Any, task: Task, preset: str) -> float:
    name = f"throughput/{trainer.__name__}/{task.name}.{preset}"
    return bench.kept(name, partial(trainer, bench, task, preset))["tokens_per_second"]


def measure(bench: Bench) -> Iterator[Row]:
    for preset, task, target in CASES:
        ours, *theirs = (rate(bench, trainer, task, preset) for trainer in (mtsweep, opennmt, fairseq))
        against = "OpenNMT-py {:,.0f}, fairseq {:,.0f}".format(*theirs)
        yield Row(f"{preset}, {task.corpus}: tokens/s", f"{ours:,.0f}", against, f"{ours / max(theirs):.2f}x", target)
