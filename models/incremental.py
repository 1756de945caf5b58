"""The decoder, a token at a time. A test holds it to the forward pass of training.

Hypotheses come in groups: a sentence's beam, or one sample. A group's keys and values stay in the slots where they
were written, and a mask says which slots are each hypothesis's ancestors, so reordering a beam moves only the mask.
Every `SPARE_TOKENS` tokens the slots run out, and those that some hypothesis still sees move to a new cache.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .device import mixed_precision, send
from .layers import attend, hiding, rotations
from .packing import Packed
from .search_cost import FEWEST_KEYS, SPARE_TOKENS
from .search_weights import LayerWeights, SearchWeights

_NORM_EPSILON = 1e-5


def tokens_a_wait(device: torch.device) -> int:
    """How often the device is asked which groups are done. Those go on meanwhile, and what they write is ignored."""
    return 1 if device.type == "cpu" else 4


class Decoder:
    """Starts with `copies` groups of one hypothesis for each source. A group may grow to `beam` hypotheses."""

    def __init__(self, weights: SearchWeights, sources: Sequence[Sequence[int]], beam: int, copies: int = 1) -> None:
        model = weights.model
        self._weights, self._architecture, self._beam = weights, model.architecture, beam
        self._device, self._heads = model.device, model.architecture.heads
        self._length = self._used = 0
        self._read(Packed(sources, self._device), copies)
        groups, slots = len(sources) * copies, max(FEWEST_KEYS, SPARE_TOKENS * beam)
        shape = groups, self._heads, slots, self._architecture.width // self._heads
        self._of_output = [self._of_source[0].new_zeros(shape) for _ in self._of_source]
        self._ancestors = torch.full((groups, 1, slots), -torch.inf, device=self._device)  # [groups, live, slots]
        self._itself = hiding(torch.eye(beam, dtype=torch.bool, device=self._device))

    def _read(self, source: Packed, copies: int) -> None:
        """Keeps each layer's keys and then its values, as [groups, heads, longest, head width]."""
        in_bfloat16 = self._weights.dtype == torch.bfloat16
        with mixed_precision(self._device, always=True) if in_bfloat16 else nullcontext():
            memory = self._weights.model.encode(source)
        filled = np.pad(source.grid, ((0, 0), (0, max(0, FEWEST_KEYS - source.grid.shape[1]))))
        token_of_cell = (filled.cumsum().reshape(filled.shape) - 1).repeat(copies, 0)
        rows = send(token_of_cell, self._device)[:, None] * 2 * self._heads + self._range(self._heads)[:, None]
        self._source_mask = hiding(send(filled.repeat(copies, 0), self._device))[:, None, None]
        self._of_source: list[Tensor] = []
        for layer in self._weights.layers:
            both = self._split(layer.source_keys_values(memory), normalised=1).flatten(0, 2).to(self._weights.dtype)
            self._of_source += [F.embedding(rows, both), F.embedding(rows + self._heads, both)]

    def _range(self, count: int) -> Tensor:
        return torch.arange(count, device=self._device)

    def _split(self, x: Tensor, normalised: int) -> Tensor:
        """-> [rows, parts, heads, head width], where the first `normalised` parts are queries or keys."""
        x = x.view(len(x), -1, self._heads, self._architecture.width // self._heads)
        if self._architecture.query_key_norm:
            norms = torch.linalg.vector_norm(x, dim=3, keepdim=True)[:, :normalised]
            x[:, :normalised].mul_((norms * norms).div_(x.shape[3]).add_(_NORM_EPSILON).rsqrt_())
        return x

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """[groups, heads, live, head width] -> [rows, width]"""
        heads = attend(queries.to(keys.dtype), keys, values, mask)
        return heads.transpose(1, 2).reshape(-1, self._architecture.width)

    def _grouped(self, x: Tensor) -> tuple[Tensor, ...]:
        """[rows, parts, heads, head width] -> [groups, heads, live, head width] for each part"""
        return x.unflatten(0, self._ancestors.shape[:2]).permute(2, 0, 3, 1, 4).unbind()

    def _within(self, layer: LayerWeights, cache: list[Tensor], turns: Tensor | None, x: Tensor) -> Tensor:
        x = self._split(layer.queries_keys_values(x), normalised=2)
        if turns is not None:
            torch.view_as_complex(x[:, :2].unflatten(3, (-1, 2))).mul_(turns)
        queries, *latest = self._grouped(x)
        for cached, new in zip(cache, latest, strict=True):
            cached[:, :, self._used - new.shape[2] : self._used] = new
        slots = max(self._used, FEWEST_KEYS)
        keys, values = (cached[:, :, :slots] for cached in cache)
        return layer.output(self._attend(queries, keys, values, self._ancestors[:, None, :, :slots]))

    def _to_source(self, layer: LayerWeights, cache: list[Tensor], x: Tensor) -> Tensor:
        (queries,) = self._grouped(self._split(layer.source_queries(x), normalised=1))
        return layer.source_output(self._attend(queries, cache[0], cache[1], self._source_mask))

    def _feed_forward(self, layer: LayerWeights, x: Tensor) -> Tensor:
        x = layer.expand(x).relu_()
        return layer.contract(x.mul_(x) if self._architecture.squared_relu else x)

    def _residual(self, x: Tensor, norm: nn.Module, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self._architecture.norm == "pre":
            return x.add_(sublayer(norm(x)))
        return norm(x.add_(sublayer(x)))

    def advance(self, tokens: Tensor) -> Tensor:
        """Each hypothesis's latest token -> the state that predicts its next: [groups * live] -> [rows, width]"""
        model, live = self._weights.model, self._ancestors.shape[1]
        if self._length and self._length % SPARE_TOKENS == 0:
            self._make_room()
        self._ancestors[:, :, self._used : self._used + live] = self._itself[:live, :live]
        position = torch.full((1,), self._length, device=self._device)
        self._used, self._length = self._used + live, self._length + 1
        x, turns = model.embedding(tokens, position, source=False), rotations(self._architecture, position)
        for index, layer in enumerate(self._weights.layers):
            pair = slice(2 * index, 2 * index + 2)
            x = self._residual(x, layer.norms[0], partial(self._within, layer, self._of_output[pair], turns))
            x = self._residual(x, layer.norms[1], partial(self._to_source, layer, self._of_source[pair]))
            x = self._residual(x, layer.norms[2], partial(self._feed_forward, layer))
        return model.decoder_norm(x)

    def _make_room(self) -> None:
        """A beam's hypotheses share most of their past, so few slots are still seen."""
        groups, live, slots = self._ancestors.shape
        seen = self._ancestors.amax(1) == 0
        self._used = self._length if self._beam == 1 else int(seen.sum(1).amax().cpu())
        spare = max(FEWEST_KEYS - self._used, SPARE_TOKENS * self._beam)
        kept = (~seen).byte().argsort(dim=1, stable=True)[:, : self._used]
        self._ancestors = F.pad(
            self._ancestors.gather(2, kept[:, None].expand(-1, live, -1)), (0, spare), value=-torch.inf
        )
        rows = self._range(groups * self._heads).view(groups, -1, 1) * slots + F.pad(kept, (0, spare))[:, None]
        for index, cached in enumerate(self._of_output):
            self._of_output[index] = F.embedding(rows, cached.flatten(0, 2))

    def branch(self, parents: Tensor) -> None:
        """[groups, live]: the place in its group of the hypothesis that each new one continues."""
        groups, live, _ = self._ancestors.shape
        self._ancestors = F.embedding(parents + live * self._range(groups)[:, None], self._ancestors.flatten(0, 1))

    def drop(self, done: Tensor, *state: Tensor) -> Sequence[Tensor]:
        """Lets go of the groups that are `done`, now or at a later call. Returns the caller's `state` without them.

        The last groups fill the gaps, in place, so that no other group's cache moves.
        """
        if self._length % tokens_a_wait(self._device):
            return state
        leaving = done.cpu().numpy()
        left = len(leaving) - int(leaving.sum())
        if left == len(leaving):
            return state
        moves = np.stack([leaving[:left].nonzero()[0], left + (~leaving[left:]).nonzero()[0]])
        gaps, last = send(moves, self._device)

        def filled(x: Tensor) -> Tensor:
            if len(gaps):
                x.index_copy_(0, gaps, x.index_select(0, last))
            return x[:left]

        self._ancestors, self._source_mask = filled(self._ancestors), filled(self._source_mask)
        self._of_source, self._of_output = list(map(filled, self._of_source)), list(map(filled, self._of_output))
        return list(map(filled, state))
