"""Counts the operations that torch dispatches in one training step. On a GPU, they bound a small model's speed.

Run alone, it needs no GPU: it counts the tiny model's on the CPU, through the branches that a GPU takes.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from gpu_peer import NAME, Peer
from gpu_stand_in import gpu_branches_on_cpu
from torch.utils._python_dispatch import TorchDispatchMode

from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.synthetic import meanings, say
from mtsweep.datasets.vocabulary import Vocabulary, learn_vocabulary
from mtsweep.models.execution import Execution
from mtsweep.models.regimen import regimen
from mtsweep.models.settings import ModelSettings, TrainingSettings
from mtsweep.models.training import train
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import Example, predict_all
from mtsweep.objectives.tags import reserved_tags

DROPOUT = 0.1


class _Counting(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts = Counter[str]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.counts.update(all=1, not_views=int(not func.is_view), casts=int(func is torch.ops.aten._to_copy.default))
        return func(*args, **(kwargs or {}))


def _of_one_step(fit: Callable[[int], object]) -> Counter[str]:
    """What a third step adds to a training, which leaves out its start and its end."""
    totals = []
    for steps in (2, 3):
        with _Counting() as counting:
            fit(steps)
        totals.append(counting.counts)
    return totals[1] - totals[0]


def operations(
    settings: ModelSettings, vocabulary: Vocabulary, examples: Sequence[Example], device: torch.device
) -> dict[str, Counter[str]]:
    """Of the plain path under each recipe, and of the peer: in bfloat16, with dropout and the optimiser."""

    def ours(recipe: Any, steps: int) -> None:
        model = Transformer(settings.architecture(recipe), vocabulary, {}).to(device)
        plan = regimen(TrainingSettings(steps, dropout=DROPOUT), recipe, model.architecture.width, 1000)
        train(model, lambda _: examples, [], plan, 1, lambda *_: None, execution=Execution(fast=False, bfloat16=True))

    def theirs(steps: int) -> None:
        peer = Peer(settings.architecture("paper"), vocabulary.pieces, DROPOUT, device)
        peer.fit([peer.collate(examples)] * steps, lambda _: None)

    with gpu_branches_on_cpu() if device.type == "cpu" else nullcontext():
        counts = {
            recipe: _of_one_step(lambda steps, recipe=recipe: ours(recipe, steps)) for recipe in ("fast", "paper")
        }
        return counts | {NAME: _of_one_step(theirs)}


if __name__ == "__main__":
    text = {language: [say(meaning, language) for meaning in meanings(seed=1)[:100]] for language in ("en", "it")}
    pieces = learn_vocabulary(text, reserved_tags(sorted(text)), VocabularySettings(400))
    batch = [predict_all(*pair) for pair in zip(*(pieces.encode(lines[:4]) for lines in text.values()), strict=True)]
    for name, found in operations(ModelSettings("tiny"), pieces, batch, torch.device("cpu")).items():
        print(f"{name}: {found['all']:,} operations, {found['not_views']:,} not views, {found['casts']:,} casts")
