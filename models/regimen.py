"""Fills in the training settings that follow from the recipe and the size of the data."""

from dataclasses import dataclass, replace
from typing import Literal

from ..datasets.errors import InputError
from .settings import OptimisationSettings, Recipe, TrainingSettings

Measure = Literal["accuracy", "loss"]
ADAM_SHARE = 0.75
COUNTED_ADAM_SHARE = 0.4
"""Counted embeddings start near to where they should be."""


@dataclass(frozen=True)
class Regimen:
    recipe: Recipe
    max_steps: int
    batch_tokens: int
    learning_rate: float
    warmup_steps: int
    dropout: float
    label_smoothing: float
    validate_every: int
    patience: int
    select_by: Measure
    adam_share: float = ADAM_SHARE
    """Under the fast recipe: the rate of embeddings and norms, as a multiple of Muon's."""


def _clamp(value: float, low: int, high: int) -> int:
    return round(max(low, min(high, value)))


def shortened(whole: Regimen, share: float) -> Regimen:
    """The same training, warm-up and decay included, in a `share` of the steps."""
    warmup_steps = max(1, round(whole.warmup_steps * share))
    max_steps = min(whole.max_steps, max(warmup_steps + 1, round(whole.max_steps * share)))
    return replace(whole, max_steps=max_steps, warmup_steps=warmup_steps)


def selection(select_by: Measure | None, recipe: Recipe) -> Measure:
    return select_by or ("accuracy" if recipe == "fast" else "loss")


def regimen(settings: OptimisationSettings, recipe: Recipe, width: int, tokens: int, counted: bool = False) -> Regimen:
    """`tokens` is the size of one epoch, in the units of a batch. `counted` says that the first embeddings are."""
    stopping = settings if isinstance(settings, TrainingSettings) else TrainingSettings()
    fast = recipe == "fast"
    batch_tokens = settings.batch_tokens or _clamp((2 * tokens) ** 0.5, 512, 16384)
    epoch = max(1, tokens / batch_tokens)
    usual_epochs = max(4.0, 20 * (30_000 / tokens) ** 0.25) * (1 if fast else 4)
    max_steps = settings.max_steps or max(_clamp(usual_epochs * epoch, 200, 300_000), 2 * (settings.warmup_steps or 0))
    if (settings.warmup_steps or 0) >= max_steps:
        raise InputError(f"warmup_steps: {settings.warmup_steps} would last all of the {max_steps} max_steps.")
    epochs = max_steps / epoch
    dropout = 0.1 if not fast else 0.0 if epochs <= 4 else 0.1 if epochs <= 12 else 0.2
    fast_rate = 0.014 * (128 / width) ** 0.5 * max(0.5, min(1, (1000 / max_steps) ** 0.25))
    return Regimen(
        recipe=recipe,
        max_steps=max_steps,
        batch_tokens=batch_tokens,
        learning_rate=settings.learning_rate or (fast_rate if fast else (4000 * width) ** -0.5),
        warmup_steps=settings.warmup_steps or _clamp(max_steps / (20 if fast else 8), 1, 4000),
        dropout=dropout if settings.dropout is None else settings.dropout,
        label_smoothing=settings.label_smoothing,
        validate_every=stopping.validate_every or _clamp(epoch, 100, 5000),
        patience=stopping.patience,
        select_by=selection(stopping.select_by, recipe),
        adam_share=COUNTED_ADAM_SHARE if counted and fast else ADAM_SHARE,
    )
