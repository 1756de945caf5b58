"""The estimate of a training's time, against the CPU time of its first steps on one core.

Where the processor has bfloat16, it also times that against float32.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from xopen import xopen

from mtsweep.datasets.ragged import Ragged, write_ragged
from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.vocabulary import END, START, learn_vocabulary
from mtsweep.models.core_speed import core_flops
from mtsweep.models.cost import training_cost
from mtsweep.models.execution import Execution
from mtsweep.models.precision import cpu_has_bfloat16
from mtsweep.models.regimen import regimen
from mtsweep.models.settings import ModelSettings, Recipe, TrainingSettings
from mtsweep.models.training import train
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import Example
from mtsweep.objectives.tags import reserved_tags
from mtsweep.objectives.translation import Bitext, TranslationBatches

CASES: dict[str, tuple[ModelSettings, Recipe]] = {
    "tiny": (ModelSettings(), "fast"),
    "tiny, paper recipe": (ModelSettings(), "paper"),
    "small": (ModelSettings("small"), "fast"),
    "2+2 layers of width 64": (ModelSettings("tiny", 2, 2, 64, 256), "fast"),
}
SKIPPED, STEPS = 2, 10


def step_seconds(
    model: Transformer, bitext: Bitext, recipe: Recipe, tokens: int, bfloat16: bool = False
) -> tuple[float, int]:
    """The mean of the first steps of a default training, and how many steps that has."""
    plan, times = regimen(TrainingSettings(), recipe, model.architecture.width, tokens), []
    batches, start = TranslationBatches([bitext], plan.batch_tokens, 1, 1), replace(plan, max_steps=STEPS + 1)

    def clocked(step: int) -> Sequence[Example]:
        times.append(time.process_time())
        return batches(step)

    train(model, clocked, [], start, 1, lambda *_: None, execution=Execution(bfloat16=bfloat16))
    return (times[STEPS] - times[SKIPPED]) / (STEPS - SKIPPED), plan.max_steps


def main(folder: Path) -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for side in ("source", "target"):
        options.add_argument(side, type=Path, help="training text, a sentence a line")
    text, settings = {}, VocabularySettings()
    for side, path in vars(options.parse_args()).items():
        with xopen(path, encoding="utf-8") as file:
            text[side] = [line.strip() for line in file]
    vocabulary = learn_vocabulary(text, reserved_tags(["en"]), settings)
    rows = {side: vocabulary.encode(lines) for side, lines in text.items()}
    for side in rows:
        (folder / side).mkdir()
        write_ragged(folder / side, rows[side])
    bitext = Bitext(Ragged(folder / "source"), Ragged(folder / "target"), np.arange(len(rows["target"])), [], START)
    tokens, written = int(bitext.stream().tokens.sum()), sorted({END}.union(*rows["target"]))
    torch.set_num_threads(1)
    threadpool_limits(1, "blas")
    print(f"{tokens:,} target tokens; {core_flops() / 1e9:.0f} GFLOP/s")
    for name, (size, recipe) in CASES.items():
        shape, narrow = size.architecture(recipe), recipe == "fast"
        timed = partial(step_seconds, Transformer(shape, vocabulary, {}, written if narrow else None), bitext, recipe)
        each, steps = timed(tokens)
        estimate = training_cost(shape, settings.size, TrainingSettings(), recipe, tokens, narrow).work / core_flops()
        ratio = estimate / (each * steps)
        print(f"{name}: estimated {estimate:,.0f} s, {ratio:.2f} times {steps:,} steps of {each:.3f} s")
        if cpu_has_bfloat16():
            timed(tokens, bfloat16=True)  # generates the kernels
            speeds = [timed(tokens)[0] / timed(tokens, bfloat16=True)[0] for _ in range(3)]
            print(f"  bfloat16 has {np.median(speeds):.2f} times the speed of float32")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
