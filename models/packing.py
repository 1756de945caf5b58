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


def _flat(rows: Sequence[Sequence[int]]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(rows), np.int64)


class _Gather(torch.autograd.Function):
    """Takes the rows `forth`. The gradient is the rows `back`, less those in `unused`: far faster than a scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, forth: Tensor, back: Tensor, unused: Tensor | None) -> Tensor:
        ctx.back, ctx.unused = back, unused
        return x.index_select(0, forth)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradients[0].index_select(0, ctx.back)
        return gradient if ctx.unused is None else gradient.index_fill_(0, ctx.unused, 0), None, None, None


class Packed:
    """Sentences end to end: `tokens` and `positions` are [tokens]; `filled` is [sentences, longest].

    `grid` is `filled` on the host. Nothing goes to the device until it is used.
    """

    def __init__(
        self,
        rows: Sequence[Sequence[int]],
        device: torch.device,
        positions: Sequence[Sequence[int]] | None = None,
    ) -> None:
        lengths = np.array([len(row) for row in rows])
        self.grid = np.arange(lengths.max()) < lengths[:, None]
        self._tokens, self._device = _flat(rows), device
        self._positions = _flat(positions) if positions else self.grid.nonzero()[1].copy()
        self._layouts: dict[int, list[Tensor]] = {}

    @cached_property
    def tokens(self) -> Tensor:
        return send(self._tokens, self._device)

    @cached_property
    def positions(self) -> Tensor:
        return send(self._positions, self._device)

    @cached_property
    def filled(self) -> Tensor:
        return send(self.grid, self._device)

    def without(self, token: int) -> np.ndarray:
        """`grid`, less the cells that hold `token`."""
        grid = self.grid.copy()
        grid[self.grid] = self._tokens != token
        return grid

    def _layout(self, heads: int) -> list[Tensor]:
        """With a row for each head: the packed row of each cell, the cell of each packed row, and the empty cells."""
        if heads not in self._layouts:
            filled = self.grid
            rows = (filled.cumsum().reshape(len(filled), 1, -1) - 1) * heads + np.arange(heads)[:, None]
            cells = np.arange(rows.size).reshape(rows.shape).mT
            parts = rows, cells[filled], cells[~filled]
            self._layouts[heads] = [send(part.ravel(), self._device) for part in parts]
        return self._layouts[heads]

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, heads, head width] -> [sentences, heads, longest, head width]

        Empty cells repeat a token. They must be masked, and their gradient is ignored.
        """
        rows, cells, _ = self._layout(x.shape[1])
        grid: Any = _Gather.apply(x.flatten(0, 1), rows, cells, None)
        return grid.view(len(self.grid), x.shape[1], -1, x.shape[2])

    def pack(self, grid: Tensor) -> Tensor:
        """[sentences, heads, longest, head width] -> [tokens, width]"""
        rows, cells, empty = self._layout(grid.shape[1])
        x: Any = _Gather.apply(grid.flatten(0, 2), cells, rows, empty)
        return x.view(len(self.tokens), -1)


@dataclass(frozen=True)
class Batch:
    source: Packed
    previous: Packed
    target: Tensor
    """On the host, where `Transformer.columns` checks it."""

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device) -> "Batch":
        sources, previous, targets, positions = zip(*examples, strict=True)
        return cls(Packed(sources, device), Packed(previous, device, positions), torch.from_numpy(_flat(targets)))


def length_groups(lengths: Sequence[int], cells: int) -> list[list[int]]:
    """Indices, shortest first, in groups whose count times longest length is at most `cells`, or of one."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[index] > cells:
            groups.append([])
        groups[-1].append(index)
    return groups


def batches_of(examples: Sequence[Example], cells: int, device: torch.device) -> list[Batch]:
    """Examples of like length together, with at most `cells` on either side's grid, or alone."""
    groups = length_groups([max(len(example.source), len(example.target)) for example in examples], cells)
    return [Batch.of([examples[index] for index in group], device) for group in groups]
