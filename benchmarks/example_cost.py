"""Print the share of a training step that goes into making its examples, for each pre-training objective."""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from mtsweep.datasets.bunsetsu.alignment import align
from mtsweep.datasets.bunsetsu.builtin import BuiltinParser
from mtsweep.datasets.bunsetsu.spans import spans_to_row
from mtsweep.datasets.ragged import Ragged, write_ragged
from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.text import read_lines
from mtsweep.datasets.vocabulary import Vocabulary, learn_vocabulary
from mtsweep.models.regimen import regimen
from mtsweep.models.settings import ModelSettings, PretrainingSettings
from mtsweep.models.training import train
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import Example
from mtsweep.objectives.mixture import Monotext, PretrainingBatches
from mtsweep.objectives.settings import NEEDS
from mtsweep.objectives.tags import reserved_tags

STEPS, BATCH_TOKENS = 16, 1500


def stored(rows: list[list[int]], folder: Path) -> Ragged:
    folder.mkdir()
    write_ragged(folder, rows)
    return Ragged(folder)


def measure(text: Monotext, vocabulary: Vocabulary, settings: PretrainingSettings) -> tuple[float, float]:
    """CPU seconds a step: for the examples, and in all."""
    batches, making = PretrainingBatches([text], vocabulary, settings, BATCH_TOKENS, seed=1), []

    def timed(step: int) -> list[Example]:
        started = time.process_time()
        examples = batches(step)
        making.append(time.process_time() - started)
        return examples

    model = Transformer(ModelSettings().architecture("fast"), vocabulary, {})
    plan, started = regimen(settings, "fast", model.architecture.width, 10**6), time.process_time()
    train(model, timed, [], plan, 1, lambda point, last_step: None)
    return sum(making) / STEPS, (time.process_time() - started) / STEPS


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("japanese", type=Path, help="a sentence on each line; the first 20,000 are used")
    lines = [line.strip() for line in islice(read_lines(options.parse_args().japanese), 20_000) if line.strip()]
    torch.set_num_threads(1)
    vocabulary = learn_vocabulary({"ja": lines}, reserved_tags(["ja"]), VocabularySettings(size=6000))
    rows, parses = vocabulary.encode(lines), BuiltinParser().parse(lines, heads=True)
    spans = [spans_to_row(align(*sentence, vocabulary)) for sentence in zip(lines, parses, rows, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        arrays = stored(rows, Path(folder, "tokens")), stored(spans, Path(folder, "spans"))
        cases = [(name, rule) for name in NEEDS for rule in ("reverse", "dependency")[: 1 + NEEDS[name].reorders]]
        for index, (name, rule) in enumerate([cases[0], *cases]):
            settings = PretrainingSettings(max_steps=STEPS, reorder=rule)
            making, step = measure(Monotext("ja", *arrays, np.arange(len(lines)), [name]), vocabulary, settings)
            if index:  # the first round warms torch up
                label = f"{name} {rule * NEEDS[name].reorders}"
                print(f"{label:18} {1000 * making:5.1f} ms of {1000 * step:4.0f} ms  {making / step:.1%}")


if __name__ == "__main__":
    main()
