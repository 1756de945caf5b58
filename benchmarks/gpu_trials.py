"""One clocked training or decoding for the GPU benchmark, by the `plain` path, the `fast` one or the `peer`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from gpu_peer import Peer, bucketed
from gpu_text import Text

from mtsweep.datasets.vocabulary import START
from mtsweep.models.execution import Execution
from mtsweep.models.fast_check import obstacle
from mtsweep.models.packing import length_groups
from mtsweep.models.regimen import regimen
from mtsweep.models.search import beam_search
from mtsweep.models.search_cost import BATCH_CELLS, longest_output
from mtsweep.models.settings import DecodingSettings, ModelSettings, Recipe, TrainingSettings
from mtsweep.models.training import train
from mtsweep.models.transformer import Transformer

DECODING = DecodingSettings()
SMOOTHING = TrainingSettings().label_smoothing


@dataclass(frozen=True)
class Trial:
    path: str
    device: torch.device
    model: ModelSettings
    recipe: Recipe
    steps: int
    batch_tokens: int
    dropout: float = 0.1
    pairs: int | None = None


def clock(device: torch.device) -> float:
    """The time once the device has finished its work."""
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def new_model(trial: Trial, text: Text) -> Transformer:
    torch.manual_seed(1)
    model = Transformer(trial.model.architecture(trial.recipe), text.vocabulary, {}).to(trial.device)
    if trial.path == "fast" and (reason := obstacle(model, SMOOTHING)):  # or the plain path would be timed for it
        raise RuntimeError(f"the fast path is not taken: {reason}")
    return model


def fit(trial: Trial, text: Text, every: int | None = None) -> tuple[Transformer | Peer, dict[int, float]]:
    """The model, and the seconds until the end of the last step and of `every` so many."""
    batches, every, times = text.batches(trial.batch_tokens, trial.pairs), every or trial.steps, {}

    def stepped(step: int) -> None:
        if step % every == 0 or step == trial.steps:
            times[step] = clock(trial.device) - started

    if trial.path == "peer":
        torch.manual_seed(1)
        model = Peer(trial.model.architecture("paper"), text.vocabulary.pieces, trial.dropout, trial.device)
        collated = list(map(model.collate, bucketed([batches(step) for step in range(trial.steps)])))
        started = clock(trial.device)
        model.fit(collated, stepped)
        return model, times
    model = new_model(trial, text)
    settings = TrainingSettings(trial.steps, trial.batch_tokens, dropout=trial.dropout, validate_every=every)
    plan = regimen(settings, trial.recipe, model.architecture.width, trial.steps * trial.batch_tokens)
    reference = trial.path == "plain" and trial.device.type == "cpu"
    execution = Execution(fast=trial.path == "fast", bfloat16=False if reference else None)
    started = clock(trial.device)
    train(model, batches, [], plan, 1, lambda point, _: stepped(point["step"]), execution=execution)
    return model, times


def warm_up(trial: Trial, text: Text) -> None:
    """Pays for loading kernels, compiling and the fast path's check, unless this process has already."""
    fit(replace(trial, steps=3), text)


def translate(trial: Trial, model: Transformer | Peer, sources: Sequence[list[int]]) -> list[list[int]]:
    """With the batches, beam and limits of a `Translator`."""
    outputs: dict[int, list[int]] = {}
    for group in length_groups([len(source) for source in sources], BATCH_CELLS[trial.device.type] // DECODING.beam):
        batch = [sources[index] for index in group]
        limits = [longest_output(DECODING, len(source) - 1) for source in batch]
        if isinstance(model, Peer):
            found = model.search(batch, limits, DECODING.beam)
        else:
            found = beam_search(
                model, batch, limits, START, DECODING.beam, DECODING.length_penalty, trial.path == "fast"
            )
        outputs |= zip(group, found, strict=True)
    return [outputs[index] for index in range(len(sources))]
