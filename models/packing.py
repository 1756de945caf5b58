"""Batches without padding.

A batch's tokens lie end to end as [tokens, width], so projections, feed-forward layers, norms and the loss work on
real tokens only. Attention alone needs a rectangle, and spreads them on a grid for a moment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..objectives.example import Example
from .device import send
from .precision import usual_rows


def _flat(rows: Sequence[Sequence[int]]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(rows), np.int64)


class _Gather(torch.autograd.Function):
    """Takes the rows `forth`. The gradient is the rows `back`, less those in `unused`: far faster than a scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, forth: Tensor, back: Tensor, unused: Tensor) -> Tensor:
        ctx.back, ctx.unused = back, unused
        return x.index_select(0, forth)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradients[0].index_select(0, ctx.back)
        return gradient.index_fill_(0, ctx.unused, 0) if len(ctx.unused) else gradient, None, None, None


class Packed:
    """Sentences end to end: `tokens` and `positions` are [tokens]; `filled` is [sentences, longest].

    `grid` is `filled` on the host. Nothing goes to the device until it is used. If products in `dtype` want a
    round number of rows, spare tokens follow the last sentence. They reach no other token, and get no gradient.
    """

    def __init__(
        self,
        rows: Sequence[Sequence[int]],
        device: torch.device,
        positions: Sequence[Sequence[int]] | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        lengths = np.array([len(row) for row in rows])
        self.grid = np.arange(lengths.max()) < lengths[:, None]
        self._tokens, self._device = _flat(rows), device
        self._positions = _flat(positions) if positions else self.grid.nonzero()[1]
        self._spare = usual_rows(len(self._tokens), device, dtype) - len(self._tokens)
        self._layouts: dict[tuple[int, int], list[Tensor]] = {}

    def _send(self, values: np.ndarray, spare: int) -> Tensor:
        return send(np.concatenate([values.ravel(), np.zeros(spare, np.int64)]), self._device)

    @property
    def on_host(self) -> tuple[np.ndarray, np.ndarray]:
        """The tokens and their positions, with no spare ones."""
        return self._tokens, self._positions

    @cached_property
    def tokens(self) -> Tensor:
        return self._send(self._tokens, self._spare)

    @cached_property
    def positions(self) -> Tensor:
        return self._send(self._positions, self._spare)

    @cached_property
    def filled(self) -> Tensor:
        return send(self.grid, self._device)

    def without(self, token: int) -> np.ndarray:
        """`grid`, less the cells that hold `token`."""
        grid = self.grid.copy()
        grid[self.grid] = self._tokens != token
        return grid

    def _layout(self, parts: int, heads: int) -> list[Tensor]:
        """For a grid of [parts, sentences, heads, longest] cells and [tokens, parts, heads] packed rows.

        It gives the row of each cell, the cell of each row, the empty cells and the spare rows.
        """
        if (parts, heads) not in self._layouts:
            filled, each = self.grid, parts * heads
            tokens = filled.cumsum().reshape(len(filled), 1, -1) - 1
            rows = tokens * each + np.arange(each).reshape(parts, 1, heads, 1)
            cells = np.arange(rows.size).reshape(rows.shape).transpose(1, 3, 0, 2)
            spare = np.arange(self._spare * each) + len(self._tokens) * each
            sent = (rows, 0), (cells[filled], len(spare)), (cells[~filled], 0), (spare, 0)
            self._layouts[parts, heads] = [self._send(*indices) for indices in sent]
        return self._layouts[parts, heads]

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, heads, head width] -> [sentences, heads, longest, head width]

        Empty cells repeat a token. They must be masked, and their gradient is ignored.
        """
        return self._by_head(x, 1).squeeze(0) if x.is_cpu else self._by_token(x)

    def spread_pairs(self, x: Tensor) -> Sequence[Tensor]:
        """`spread` of each half of the heads."""
        return self._by_head(x, 2).unbind() if x.is_cpu else self._by_token(x).chunk(2, 1)

    def _by_head(self, x: Tensor, parts: int) -> Tensor:
        """A CPU multiplies contiguous stacks of matrices."""
        rows, cells, _, spare = self._layout(parts, x.shape[1] // parts)
        grid: Any = _Gather.apply(x.flatten(0, 1), rows, cells, spare)
        return grid.view(parts, len(self.grid), -1, self.grid.shape[1], x.shape[2])

    def _by_token(self, x: Tensor) -> Tensor:
        """A GPU's attention keeps a token's heads together in memory, so nothing is copied again for it."""
        rows, cells, _, spare = self._layout(1, 1)
        grid: Any = _Gather.apply(x, rows, cells, spare)
        return grid.view(*self.grid.shape, *x.shape[1:]).transpose(1, 2)

    def pack(self, grid: Tensor) -> Tensor:
        """[sentences, heads, longest, head width] -> [tokens, width]"""
        if not grid.is_cpu:
            rows, cells, empty, _ = self._layout(1, 1)
            x: Any = _Gather.apply(grid.transpose(1, 2).reshape(self.grid.size, -1), cells, rows, empty)
            return x
        rows, cells, empty, _ = self._layout(1, grid.shape[1])
        x = _Gather.apply(grid.flatten(0, 2), cells, rows, empty)
        return x.view(len(self.tokens), -1)


@dataclass(frozen=True)
class Batch:
    source: Packed
    previous: Packed
    target: Tensor
    """On the host, where `Transformer.columns` checks it."""
    dtype: torch.dtype
    """That of the model's products for this batch."""

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device, dtype: torch.dtype = torch.float32) -> "Batch":
        sources, previous, targets, positions = zip(*examples, strict=True)
        sides = Packed(sources, device, None, dtype), Packed(previous, device, positions, dtype)
        return cls(*sides, torch.from_numpy(_flat(targets)), dtype)


def length_groups(lengths: Sequence[int], cells: int) -> list[list[int]]:
    """Indices, shortest first, in groups whose count times longest length is at most `cells`, or of one."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[index] > cells:
            groups.append([])
        groups[-1].append(index)
    return groups


def batches_of(
    examples: Sequence[Example], cells: int, device: torch.device, dtype: torch.dtype = torch.float32
) -> list[Batch]:
    """Examples of like length together, with at most `cells` on either side's grid, or alone."""
    groups = length_groups([max(len(example.source), len(example.target)) for example in examples], cells)
    return [Batch.of([examples[index] for index in group], device, dtype) for group in groups]
