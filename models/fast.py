"""The fast CUDA path: a model's training loss with attention on unpadded sentences, in compiled layers.

One encoder layer, one decoder layer and the loss are compiled, for any number of tokens and with the weights as
inputs. So a process compiles once for each architecture, however many layers, models and dropout rates it trains.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .device import mixed_precision, send
from .layers import Attention, rotations
from .layout import NO_TARGET, Layout, Size
from .packing import Batch
from .transformer import DecoderLayer, EncoderLayer, Transformer

ALIGNMENT = 8
"""Tensor cores and FlashAttention want rows of a multiple of this many numbers."""
VARIANTS = 64
"""How many compiled versions of a layer a process may keep. torch's own limit of 8 is too few for a sweep."""


class Bounds(NamedTuple):
    """Where sentences that lie end to end begin, and where the last ends: `offsets` is [sentences + 1]."""

    offsets: Tensor
    longest: int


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
    """The sum over tokens. The rows of `weight` after the first `columns` are padding."""
    logits = F.linear(states, weight)[:, :columns].float()
    return F.cross_entropy(logits, target, ignore_index=NO_TARGET, reduction="sum", label_smoothing=smoothing)


@cache
def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Duck shapes would take sizes that are equal in the first batch to be so always, and compile again later."""
    dynamo, shapes = import_module("torch._dynamo.config"), import_module("torch.fx.experimental._config")
    compiled = torch.compile(function, dynamic=True)
    return dynamo.patch(recompile_limit=VARIANTS, specialize_float=True)(shapes.patch(use_duck_shape=False)(compiled))


def _inputs(model: Transformer, tokens: Tensor, positions: Tensor, source: bool) -> tuple[Tensor, Tensor | None]:
    return model.embedding(tokens, positions, source=source), rotations(model.architecture, positions, real=True)


def fast_loss(model: Transformer, batch: Batch, smoothing: float) -> Tensor:
    """The mean over the batch's target tokens."""
    layout = Layout.of(model, batch)
    array = send(layout.array(layout.size, len(batch.target)), model.device)
    return loss_of_array(model, array, layout.size, smoothing)


def loss_of_array(model: Transformer, array: Tensor, size: Size, smoothing: float) -> Tensor:
    """`array` is from `Layout.array`. Nothing else comes from the host, so a graph can record this."""
    parts = array.split(size.parts)
    # Copies, since the compiler would take each view's offset for a size to specialise on.
    source, source_positions, visible, previous, previous_positions, columns = (part.long() for part in parts[:6])
    of_source, of_memory, of_previous = (Bounds(part.clone(), size.longest) for part in parts[6:9])
    with mixed_precision(model.device, always=True):  # the compiler fuses autocast's casts into its kernels
        x, turns = _inputs(model, source, source_positions, source=True)
        for layer in model.encoder:
            x = _compiled(_encoder_layer)(layer, x, of_source, turns)
        memory = model.encoder_norm(x).bfloat16().index_select(0, visible)

        x, turns = _inputs(model, previous, previous_positions, source=False)
        for layer in model.decoder:
            x = _compiled(_decoder_layer)(layer, x, of_previous, turns, memory, of_memory)
        weight = model.output_weight()
        padded = F.pad(weight, (0, 0, 0, ALIGNMENT - len(weight) % ALIGNMENT))
        return _compiled(_cross_entropy)(model.decoder_norm(x), padded, len(weight), columns, smoothing) / parts[9][0]
