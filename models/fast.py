"""The fast CUDA path: a model's training loss with attention on unpadded sentences, in compiled layers.

One encoder layer, one decoder layer and the loss are compiled, for any number of tokens and with the weights as
inputs. So a process compiles once for each architecture, however many layers, models and dropout rates it trains.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..objectives.tags import MASK
from .device import mixed_precision, send
from .layers import Attention, rotations
from .packing import Batch, Packed
from .transformer import DecoderLayer, EncoderLayer, Transformer

ALIGNMENT = 8
"""Tensor cores and FlashAttention want rows of a multiple of this many numbers."""
VARIANTS = 64
"""How many compiled versions of a layer a process may keep. torch's own limit of 8 is too few for a sweep."""


class Bounds(NamedTuple):
    """Where sentences that lie end to end begin, and where the last ends: `offsets` is [sentences + 1]."""

    offsets: Tensor
    longest: int

    @classmethod
    def of(cls, grid: np.ndarray, device: torch.device) -> "Bounds":
        """`grid` is [sentences, longest], and true for each token."""
        offsets = np.pad(grid.sum(1).cumsum(), (1, 0)).astype(np.int32)
        return cls(send(offsets, device), max(2, grid.shape[1]))  # a length of 1 would be compiled apart


def _attend(parts: tuple[Tensor, Tensor, Tensor], of_queries: Bounds, of_keys: Bounds, causal: bool) -> Tensor:
    """Queries, keys and values of [tokens, heads, head width] -> [tokens, width]"""
    from torch.nn.attention.varlen import varlen_attn  # slow to import

    lengths = of_queries.offsets, of_keys.offsets, of_queries.longest, of_keys.longest
    queries, keys, values = (part.bfloat16().contiguous() for part in parts)
    heads: Any = varlen_attn(queries, keys, values, *lengths, window_size=(-1, 0 if causal else -1))
    return heads.flatten(1)


def _within(bounds: Bounds, turns: Tensor | None, causal: bool, attention: Attention, x: Tensor) -> Tensor:
    return attention.combine(_attend(attention.within(x, turns), bounds, bounds, causal))


def _encoder_layer(layer: EncoderLayer, x: Tensor, bounds: Bounds, turns: Tensor | None) -> Tensor:
    return layer(x, partial(_within, bounds, turns, False))


def _decoder_layer(
    layer: DecoderLayer, x: Tensor, bounds: Bounds, turns: Tensor | None, memory: Tensor, of_memory: Bounds
) -> Tensor:
    def to_source(attention: Attention, y: Tensor) -> Tensor:
        parts = attention.queries(y), *attention.keys_and_values(memory)
        return attention.combine(_attend(parts, bounds, of_memory, False))

    return layer(x, partial(_within, bounds, turns, True), to_source)


def _cross_entropy(states: Tensor, weight: Tensor, columns: int, target: Tensor, smoothing: float) -> Tensor:
    """The rows of `weight` after the first `columns` are padding."""
    return F.cross_entropy(F.linear(states, weight)[:, :columns].float(), target, label_smoothing=smoothing)


@cache
def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Duck shapes would take sizes that are equal in the first batch to be so always, and compile again later."""
    dynamo, shapes = import_module("torch._dynamo.config"), import_module("torch.fx.experimental._config")
    compiled = torch.compile(function, dynamic=True)
    return dynamo.patch(recompile_limit=VARIANTS, specialize_float=True)(shapes.patch(use_duck_shape=False)(compiled))


def _inputs(model: Transformer, sentences: Packed, source: bool) -> tuple[Tensor, Bounds, Tensor | None]:
    x = model.embedding(sentences.tokens, sentences.positions, source=source)
    return x, Bounds.of(sentences.grid, model.device), rotations(model.architecture, sentences.positions, real=True)


def fast_loss(model: Transformer, batch: Batch, smoothing: float) -> Tensor:
    """The mean over the batch's target tokens."""
    with mixed_precision(model.device, always=True):  # the compiler fuses autocast's casts into its kernels
        return _loss(model, batch, smoothing)


def _loss(model: Transformer, batch: Batch, smoothing: float) -> Tensor:
    x, bounds, turns = _inputs(model, batch.source, source=True)
    for layer in model.encoder:
        x = _compiled(_encoder_layer)(layer, x, bounds, turns)
    # These kernels take no mask, so the positions that MASS hides from the decoder are taken out of the memory.
    visible = batch.source.without(model.vocabulary.tags[MASK])
    memory = model.encoder_norm(x).index_select(0, send(np.flatnonzero(visible[batch.source.grid]), model.device))
    of_memory = Bounds.of(visible, model.device)

    x, bounds, turns = _inputs(model, batch.previous, source=False)
    for layer in model.decoder:
        x = _compiled(_decoder_layer)(layer, x, bounds, turns, memory, of_memory)
    weight = model.output_weight()
    padded = F.pad(weight, (0, 0, 0, ALIGNMENT - len(weight) % ALIGNMENT))
    return _compiled(_cross_entropy)(model.decoder_norm(x), padded, len(weight), model.columns(batch.target), smoothing)
