"""The Transformer's sub-layers. Activations are [tokens, width] unless a shape is given."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .settings import Architecture


class Dropout(nn.Module):
    """On a CPU, drawing random numbers is most of dropout's cost: one 64-bit draw serves four activations."""

    rate = 0.0

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.rate)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        keep = draws[: x.numel()].view(x.shape) >= round(self.rate * 2**16) - 2**15
        return x * keep.to(x.dtype).mul_(1 / (1 - self.rate))


def _projection(architecture: Architecture, inputs: int, outputs: int, last: bool = False) -> nn.Linear:
    linear = nn.Linear(inputs, outputs, bias=architecture.biases)
    if last and architecture.zero_outputs:
        nn.init.zeros_(linear.weight)
    else:
        nn.init.xavier_uniform_(linear.weight)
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
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class FeedForward(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.expand = _projection(architecture, architecture.width, architecture.feed_forward)
        self.output = _projection(architecture, architecture.feed_forward, architecture.width, last=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.expand(x).relu_())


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


def attend(queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None, causal: bool = False) -> Tensor:
    """Takes [sentences, length, heads, head width]; `visible` is [sentences, keys]. -> [sentences, length, width]"""
    mask = None if visible is None else visible[:, None, None, :]
    heads = F.scaled_dot_product_attention(
        queries.transpose(1, 2), keys.transpose(1, 2), values.transpose(1, 2), mask, is_causal=causal
    )
    return heads.transpose(1, 2).flatten(2)
