"""Rough counts of a training's arithmetic and memory, for ordering trials, telling the time left and sharing a GPU."""

from typing import NamedTuple

from .regimen import regimen
from .settings import Architecture, OptimisationSettings, Recipe

GPU_LOGITS = 2**27
"""How many logits the plain loss holds at once on a GPU."""
VALIDATION_TOKENS = 2000
PADDING = 2.0
"""The cells of attention's grid for each token. Batches are sorted by one side, so the other can have more."""
ALLOCATOR_SLACK = 1.25
PROCESS_BYTES = 2**30
"""An allowance for a process's CUDA context and its libraries' workspaces."""

MUON_WORK = 14
"""Muon's operations, for each weight and unit of the width."""
ACTIVATION_WORK, LOGIT_WORK, SUBLAYER_WORK = 3500, 450, 1.5e8
"""What a number in a sub-layer's output, a logit and the calls of a sub-layer cost beside their products.

They are fitted to steps on one core. `benchmarks/time_estimate.py` holds the sum to others.
"""
NARROW_SHARE = 0.6
"""Of a vocabulary of two languages, about this share occurs in one of them."""


def _layer_weights(architecture: Architecture) -> int:
    attention, feed_forward = 4 * architecture.width**2, 2 * architecture.width * architecture.feed_forward
    encoder = architecture.encoder_layers * (attention + feed_forward)
    return encoder + architecture.decoder_layers * (2 * attention + feed_forward)


def state_bytes(architecture: Architecture, pieces: int, recipe: Recipe) -> int:
    """The weights, their gradients, their best copy, and two moments for Adam or one for Muon."""
    layers = _layer_weights(architecture)
    embeddings = pieces * architecture.width * (1 if architecture.tied_embeddings else 2)
    return 4 * (5 * embeddings + (4 if recipe == "fast" else 5) * layers)


def activation_bytes(architecture: Architecture, sources: float, targets: float, padding: float = PADDING) -> float:
    """What the layers keep for the backward pass in float32, given the tokens of each side."""
    width, normalised = architecture.width, architecture.query_key_norm
    residual = 3 * width  # the norm's input and output, and dropout's mask
    feed_forward = residual + architecture.feed_forward * (2 if architecture.squared_relu else 1)
    of_queries = residual + width * (2 * padding + 1 + normalised)  # on the grid, attention's output as well
    of_keys = width * (2 * padding + 2 * normalised)  # the keys' norm holds on to the values, which lie beside them
    layer = of_queries + of_keys + feed_forward
    decoder = targets * (layer + of_queries) + sources * of_keys
    ends = (sources + targets) * (residual + width * architecture.rotary)
    return 4 * (architecture.encoder_layers * sources * layer + architecture.decoder_layers * decoder + ends)


def peak_gpu_bytes(
    architecture: Architecture,
    pieces: int,
    batch_tokens: int,
    recipe: Recipe,
    source_ratio: float = 1.0,
    fast: bool = False,
) -> int:
    """What one training process takes of a card. `source_ratio` is source tokens for each of `batch_tokens`.

    Activations are counted in float32, as on a card without bfloat16. `fast` says that it takes the fast path.
    """
    logits = batch_tokens * pieces if fast else min(batch_tokens * pieces, GPU_LOGITS)
    loss = 10 * logits + 16 * pieces * architecture.width  # two float32 copies and a bfloat16 one; the output weights
    casts = 2 * _layer_weights(architecture)
    step = activation_bytes(architecture, batch_tokens * source_ratio, batch_tokens) + loss + casts
    muon = 10 * _layer_weights(architecture) if recipe == "fast" else 0  # five stacks of about half of the matrices
    validation = 10 * VALIDATION_TOKENS * pieces
    return round(
        PROCESS_BYTES + ALLOCATOR_SLACK * (state_bytes(architecture, pieces, recipe) + max(step, muon, validation))
    )


class Cost(NamedTuple):
    work: float
    """Floating-point operations, with all else as those that take as long. `core_speed.core_flops` makes it time."""
    memory: int
    """Bytes of a GPU."""


def step_work(architecture: Architecture, columns: float, tokens: float, recipe: Recipe) -> float:
    """`Cost.work` of one step, with so many `columns` in the output layer and so many `tokens` on each side."""
    width, weights = architecture.width, _layer_weights(architecture)
    sublayers = 2 * architecture.encoder_layers + 3 * architecture.decoder_layers
    products = 6 * tokens * (weights + columns * width)
    muon = MUON_WORK * width * weights if recipe == "fast" else 0
    passes = tokens * (ACTIVATION_WORK * width * sublayers + LOGIT_WORK * columns)
    return products + muon + passes + SUBLAYER_WORK * sublayers


def training_cost(
    architecture: Architecture,
    pieces: int,
    settings: OptimisationSettings,
    recipe: Recipe,
    tokens: float,
    narrow: bool = False,
) -> Cost:
    """`tokens` is the size of one epoch. Sources are taken to be as long as targets, and no training to stop early.

    A `narrow` output layer has only the pieces of the targets' language.
    """
    plan = regimen(settings, recipe, architecture.width, round(tokens))
    columns = pieces * NARROW_SHARE if narrow else pieces
    work = plan.max_steps * step_work(architecture, columns, min(plan.batch_tokens, tokens), recipe)
    return Cost(work, peak_gpu_bytes(architecture, pieces, plan.batch_tokens, recipe, fast=True))
