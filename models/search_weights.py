"""A trained decoder's weights, laid out once for writing a token at a time. Activations are float32 [rows, width]."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..datasets.vocabulary import END, FIRST_BYTE, START, UNKNOWN
from .products import product
from .transformer import Transformer

NEVER_WRITTEN = [UNKNOWN, START, *(FIRST_BYTE + byte for byte in b"\0\n\r")]
"""A line break in one output would shift every later line against its reference."""
BLOCK = 16


class Projection:
    """`weight` is [outputs, inputs]."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self._weight, self._bias = weight.T.to(dtype).contiguous(), bias

    def __call__(self, x: Tensor) -> Tensor:
        output = product(x.to(self._weight.dtype), self._weight).float()
        return output if self._bias is None else output.add_(self._bias)


@dataclass(frozen=True)
class LayerWeights:
    queries_keys_values: Projection
    output: Projection
    source_queries: Projection
    source_keys_values: Projection
    source_output: Projection
    expand: Projection
    contract: Projection
    norms: list[nn.Module]


class SearchWeights:
    """The output layer's columns are in this order: `padding` empty ones, the pieces that may be written, the end
    token at `end` (a multiple of `BLOCK`), and those that are never written. `pieces` has the piece of each column.
    """

    @torch.no_grad()
    def __init__(self, model: Transformer, dtype: torch.dtype = torch.float32) -> None:
        self.model, self.dtype = model.eval(), dtype
        self.layers = [self._layer(layer) for layer in model.decoder]
        written = list(model.writes or range(model.vocabulary.pieces))
        allowed = [column for column, piece in enumerate(written) if piece != END and piece not in NEVER_WRITTEN]
        forbidden = [column for column, piece in enumerate(written) if piece in NEVER_WRITTEN]
        self.padding = -len(allowed) % BLOCK
        self.end = self.padding + len(allowed)
        order = torch.tensor([*allowed, written.index(END), *forbidden], device=model.device)
        self.pieces = F.pad(model.written[order], (self.padding, 0), value=END)
        in_bits = F.pad(model.output_weight()[order] / math.log(2), (0, 0, self.padding, 0))
        self._output = Projection(in_bits, None, dtype)

    def _layer(self, layer: nn.Module) -> LayerWeights:
        architecture, stored = self.model.architecture, layer.state_dict()

        def part(name: str) -> Tensor:
            values = stored[name]
            if architecture.query_key_norm and name.split(".")[1] in ("query", "key"):
                # Each head then comes out with a mean of zero, which leaves the norm only its scaling to do.
                heads = values.unflatten(0, (architecture.heads, -1))
                return (heads - heads.mean(1, keepdim=True)).flatten(0, 1)
            return values

        def joined(*names: str) -> Projection:
            """One product for the projections of one input."""
            bias = torch.cat([part(f"{name}.bias") for name in names]) if architecture.biases else None
            return Projection(torch.cat([part(f"{name}.weight") for name in names]), bias, self.dtype)

        return LayerWeights(
            queries_keys_values=joined("attention.query", "attention.key", "attention.value"),
            output=joined("attention.output"),
            source_queries=joined("source_attention.query"),
            source_keys_values=joined("source_attention.key", "source_attention.value"),
            source_output=joined("source_attention.output"),
            expand=joined("feed_forward.expand"),
            contract=joined("feed_forward.output"),
            norms=[layer.get_submodule(f"residuals.{place}.norm") for place in range(3)],
        )

    def logits(self, states: Tensor) -> Tensor:
        """[rows, columns], to base 2: `exp2` is three times as fast as `exp` on a CPU."""
        logits = self._output(states)
        logits[:, : self.padding] = -torch.inf
        return logits
