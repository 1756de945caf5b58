"""The Transformer's sub-layers. Activations are [tokens, width] unless a shape is given."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .products import product
from .projection import Projection
from .settings import Architecture

ROTARY_BASE = 100
SHORT = 128
"""Up to this many queries, plain products are faster on a CPU than torch's fused attention."""
FEW_KEYS = 16
"""A CPU's softmax is several times slower along rows that are shorter than a vector than it is down columns."""


class Dropout(nn.Module):
    """On a CPU, drawing random numbers is most of dropout's cost: one 64-bit draw serves four activations."""

    traced_rate: Tensor
    """The rate as an input of compiled layers, so that the same kernels serve every rate."""

    def __init__(self) -> None:
        super().__init__()
        self.rate = 0.0
        self.register_buffer("traced_rate", torch.zeros(()), persistent=False)

    def set_rate(self, rate: float) -> None:
        self.rate = rate
        self.traced_rate.fill_(rate)

    def forward(self, x: Tensor, onto: Tensor | None = None) -> Tensor:
        """`x` after dropout, added to `onto` if that is given."""
        if self.training and torch.compiler.is_compiling():
            x = x * (torch.rand_like(x, dtype=torch.float32) >= self.traced_rate) / (1 - self.traced_rate)
            return x if onto is None else onto + x
        if not (self.training and self.rate and x.is_cpu):
            x = F.dropout(x, self.rate, self.training)
            return x if onto is None else onto + x
        draws = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4)).view(np.uint16)
        factors = np.multiply(draws[: x.numel()] >= round(self.rate * 2**16), 1 / (1 - self.rate), dtype=np.float32)
        keep = torch.from_numpy(factors).view(x.shape)
        return x * keep if onto is None else onto.addcmul(x, keep)


def _linear(architecture: Architecture, inputs: int, outputs: int, last: bool = False) -> nn.Linear:
    linear = nn.Linear(inputs, outputs, bias=architecture.biases)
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
        self.expand = _linear(architecture, architecture.width, architecture.feed_forward)
        self.output = _linear(architecture, architecture.feed_forward, architecture.width, last=True)
        self.activation = _squared_relu if architecture.squared_relu else torch.relu_
        self.widen, self.narrow = Projection(self.expand), Projection(self.output)

    def forward(self, x: Tensor) -> Tensor:
        return self.narrow(self.activation(self.widen(x)))


def rotations(architecture: Architecture, positions: Tensor, real: bool = False) -> Tensor | None:
    """Rotary positions (Su et al. 2021) as complex numbers: [tokens] -> [tokens, 1, head width / 2]

    torch's compiler cannot fuse those, and is given `real` cosines and sines: [tokens, 1, head width / 2, 2].
    """
    if not architecture.rotary:
        return None
    pairs = architecture.width // architecture.heads // 2
    angles = positions[:, None, None] * ROTARY_BASE ** -(torch.arange(pairs, device=positions.device) / pairs)
    if real:
        return torch.stack([angles.cos(), angles.sin()], 3)
    return torch.complex(angles.cos(), angles.sin())


class _Turn(torch.autograd.Function):
    """Multiplies each pair of numbers by a complex one. The gradient is turned back."""

    @staticmethod
    def _turned(x: Tensor, turns: Tensor) -> Tensor:
        return (x.float().view(torch.complex64) * turns).view(torch.float32).to(x.dtype)

    @staticmethod
    def forward(ctx: Any, x: Tensor, turns: Tensor) -> Tensor:
        ctx.turns = turns
        return _Turn._turned(x, turns)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _Turn._turned(gradients[0].contiguous(), ctx.turns.conj()), None


def _rotate(x: Tensor, turns: Tensor | None) -> Any:
    if turns is None:
        return x
    if turns.is_complex():
        return _Turn.apply(x, turns)
    (even, odd), (cos, sin) = x.unflatten(2, (-1, 2)).unbind(3), turns.unbind(3)
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], 3).flatten(2).to(x.dtype)


class Attention(nn.Module):
    """The projections of multi-head attention. Callers arrange the heads, for training or for search."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.width
        self.query, self.key, self.value = (_linear(architecture, width, width) for _ in range(3))
        self.output = _linear(architecture, width, width, last=True)
        self.heads, self.normalise = architecture.heads, architecture.query_key_norm
        self.of_self, self.of_queries = Projection(self.query, self.key, self.value), Projection(self.query)
        self.of_memory, self.combine = Projection(self.key, self.value), Projection(self.output)
        self._head_width = width // self.heads

    def _heads(self, projected: Tensor) -> Tensor:
        return projected.view(len(projected), -1, self._head_width)

    def _prepared(self, heads: Tensor, normalise: bool) -> Tensor:
        if heads.is_cpu:  # attention has a new shape at every step, which bfloat16 is slow to take there
            heads = heads.float()
        return F.layer_norm(heads, (self._head_width,)).to(heads.dtype) if normalise else heads

    def queries(self, x: Tensor) -> Tensor:
        """-> [tokens, heads, head width]"""
        return self._prepared(self._heads(self.of_queries(x)), self.normalise)

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """-> [tokens, heads, head width] each"""
        keys, values = self._heads(self.of_memory(x)).chunk(2, 1)
        return self._prepared(keys, self.normalise), self._prepared(values, False)

    def pairs_and_values(self, x: Tensor, turns: Tensor | None) -> tuple[Tensor, Tensor]:
        """Self-attention's queries and keys as [tokens, 2 * heads, head width], and its values.

        `turns` comes from `rotations`.
        """
        pairs, values = self._heads(self.of_self(x)).split([2 * self.heads, self.heads], 1)
        return _rotate(self._prepared(pairs, self.normalise), turns), self._prepared(values, False)

    def within(self, x: Tensor, turns: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, keys and values of self-attention."""
        pairs, values = self.pairs_and_values(x, turns)
        queries, keys = pairs.chunk(2, 1)
        return queries, keys, values


def hiding(visible: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """What to add to attention's scores so that it sees only the `visible` keys."""
    keys = visible.shape[-1]
    if visible.is_cpu:
        return torch.where(visible, 0.0, -torch.inf)
    # A GPU's kernels copy the mask at every call, unless it has their type and its rows start at multiples of 8.
    return torch.where(F.pad(visible, (0, -keys % 8)), 0.0, -torch.inf).to(dtype)[..., :keys]


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool = False) -> Tensor:
    """Takes and gives [sentences, heads, length, head width].

    `mask` is added to [sentences, heads, queries, keys]. Causal attention takes none, and so can use FlashAttention.
    """
    mask = None if mask is None else mask.to(queries.dtype)
    if not queries.is_cpu or queries.shape[2] > SHORT:
        return F.scaled_dot_product_attention(queries, keys, values, mask, is_causal=causal)
    if causal:
        mask = queries.new_full((queries.shape[2], keys.shape[2]), -torch.inf).triu(1)
    scale = queries.shape[3] ** -0.5
    if keys.shape[2] < FEW_KEYS and queries.shape[2] > 1:
        scores = product(keys, queries.mT)
        return product((scores * scale if mask is None else scores.mul(scale).add_(mask.mT)).softmax(2).mT, values)
    scores = product(queries, keys.mT)
    return product((scores * scale if mask is None else mask.add(scores, alpha=scale)).softmax(3), values)
