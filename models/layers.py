"""The Transformer's sub-layers. Activations are [tokens, width] unless a shape is given."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .products import Linear, product
from .settings import Architecture

ROTARY_BASE = 100
SHORT = 128
"""Up to this many queries, plain products are faster on a CPU than torch's fused attention."""


class Dropout(nn.Module):
    """On a CPU, drawing random numbers is most of dropout's cost: one 64-bit draw serves four activations."""

    rate = 0.0

    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """`x` after dropout, added to `onto` if that is given."""
        if not (self.training and self.rate and x.device.type == "cpu") or torch.compiler.is_compiling():
            x = F.dropout(x, self.rate, self.training)
            return x if onto is None else onto + x
        draws = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4)).view(np.uint16)
        factors = np.multiply(draws[: x.numel()] >= round(self.rate * 2**16), 1 / (1 - self.rate), dtype=np.float32)
        keep = torch.from_numpy(factors).view(x.shape)
        return x * keep if onto is None else onto.addcmul(x, keep)


def _projection(architecture: Architecture, inputs: int, outputs: int, last: bool = False) -> Linear:
    linear = Linear(inputs, outputs, bias=architecture.biases)
    if last and architecture.zero_outputs:
        nn.init.zeros_(linear.weight)
    else:
        nn.init.xavier_uniform_(linear.weight, gain=0.5 if architecture.small_start else 1)
    if architecture.biases:
        nn.init.zeros_(linear.bias)
    return linear


class Residual(nn.Module):
    """The connection around a sub-layer, with its norm before or after."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(architecture.width, bias=architecture.biases)
        self.dropout = Dropout()
        self.norm_first = architecture.norm == "pre"

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.norm_first:
            return self.dropout(sublayer(self.norm(x)), onto=x)
        return self.norm(self.dropout(sublayer(x), onto=x))


class _SquaredRelu(torch.autograd.Function):
    """So et al. 2021. Its gradient takes one pass over the widest activations, where autograd's takes four."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(positive := x.relu())
        return positive * positive

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        (positive,) = ctx.saved_tensors
        return positive.new_zeros(()).addcmul(gradients[0], positive, value=2)


def _squared_relu(x: Tensor) -> Any:
    """torch 2.11's compiler cannot trace an `apply` that is kept in an attribute."""
    return _SquaredRelu.apply(x)


class FeedForward(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.expand = _projection(architecture, architecture.width, architecture.feed_forward)
        self.output = _projection(architecture, architecture.feed_forward, architecture.width, last=True)
        self.activation = _squared_relu if architecture.squared_relu else torch.relu_

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activation(self.expand(x)))


def rotations(architecture: Architecture, positions: Tensor, real: bool = False) -> Tensor | None:
    """Rotary positions (Su et al. 2021) as complex numbers: [tokens] -> [tokens, heads, head width / 2]

    torch's compiler cannot fuse those, and is given `real` cosines and sines: [tokens, 1, head width / 2, 2].
    """
    if not architecture.rotary:
        return None
    pairs = architecture.width // architecture.heads // 2
    angles = positions[:, None, None] * ROTARY_BASE ** -(torch.arange(pairs, device=positions.device) / pairs)
    if real:
        return torch.stack([angles.cos(), angles.sin()], 3)
    return torch.complex(angles.cos(), angles.sin()).repeat(1, architecture.heads, 1)


def _rotate(x: Tensor, turns: Tensor | None) -> Tensor:
    if turns is None:
        return x
    if not turns.is_complex():
        (even, odd), (cos, sin) = x.unflatten(2, (-1, 2)).unbind(3), turns.unbind(3)
        return torch.stack([even * cos - odd * sin, even * sin + odd * cos], 3).flatten(2).to(x.dtype)
    return torch.view_as_real(torch.view_as_complex(x.float().unflatten(2, (-1, 2))) * turns).flatten(2).to(x.dtype)


class Attention(nn.Module):
    """The projections of multi-head attention. Callers arrange the heads, for training or for search."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.width
        self.query, self.key, self.value = (_projection(architecture, width, width) for _ in range(3))
        self.output = _projection(architecture, width, width, last=True)
        self.heads, self.normalise = architecture.heads, architecture.query_key_norm

    def _split(self, x: Tensor, normalise: bool) -> Tensor:
        x = x.unflatten(-1, (self.heads, -1))
        return F.layer_norm(x, x.shape[-1:]).to(x.dtype) if normalise else x

    def queries(self, x: Tensor) -> Tensor:
        """-> [tokens, heads, head width]"""
        return self._split(self.query(x), self.normalise)

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """-> [tokens, heads, head width] each"""
        return self._split(self.key(x), self.normalise), self._split(self.value(x), False)

    def within(self, x: Tensor, turns: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, keys and values of self-attention. `turns` comes from `rotations`."""
        keys, values = self.keys_and_values(x)
        return _rotate(self.queries(x), turns), _rotate(keys, turns), values


def hiding(visible: Tensor) -> Tensor:
    """What to add to attention's scores so that it sees only the `visible` keys."""
    return torch.where(visible, 0.0, -torch.inf)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Takes and gives [sentences, heads, length, head width]. `mask` is added to [sentences, heads, queries, keys]."""
    if queries.device.type != "cpu" or queries.shape[2] > SHORT:
        return F.scaled_dot_product_attention(queries, keys, values, None if mask is None else mask.to(queries.dtype))
    scores, scale = product(queries, keys.mT), queries.shape[3] ** -0.5
    return product((scores * scale if mask is None else mask.add(scores, alpha=scale)).softmax(3), values)
