"""Batches without padding.

A batch's tokens lie end to end as [tokens, width], so projections, feed-forward layers, norms and the loss work on
real tokens only. Attention alone needs a rectangle, and spreads them on a [sentences, longest] grid for a moment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..objectives.example import Example


def _flat(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    return torch.from_numpy(np.fromiter(chain.from_iterable(rows), np.int64)).to(device)


class _Spread(torch.autograd.Function):
    """A gather whose gradient is a gather too, since attention sends none to the grid's empty cells."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, token_of_cell: Tensor, cell_of_token: Tensor) -> Tensor:
        ctx.cell_of_token = cell_of_token
        return x.index_select(0, token_of_cell)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0].index_select(0, ctx.cell_of_token), None, None


class Packed:
    """Sentences end to end: `tokens` and `positions` are [tokens]; `filled` is [sentences, longest]."""

    def __init__(
        self,
        rows: Sequence[Sequence[int]],
        device: torch.device,
        positions: Sequence[Sequence[int]] | None = None,
    ) -> None:
        lengths = np.array([len(row) for row in rows])
        filled = np.arange(lengths.max()) < lengths[:, None]
        self.tokens = _flat(rows, device)
        self.positions = _flat(positions or [range(len(row)) for row in rows], device)
        self.filled = torch.from_numpy(filled).to(device)
        self._cell_of_token = torch.from_numpy(np.flatnonzero(filled)).to(device)
        self._token_of_cell = torch.from_numpy(filled.cumsum() - 1).to(device)

    def spread(self, x: Tensor) -> Tensor:
        """[tokens, ...] -> [sentences, longest, ...]. Empty cells repeat a token, and must be masked."""
        grid: Any = _Spread.apply(x, self._token_of_cell, self._cell_of_token)
        return grid.unflatten(0, self.filled.shape)

    def pack(self, grid: Tensor) -> Tensor:
        """[sentences, longest, ...] -> [tokens, ...]"""
        return grid.flatten(0, 1).index_select(0, self._cell_of_token)


@dataclass(frozen=True)
class Batch:
    source: Packed
    previous: Packed
    target: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example], device: torch.device) -> "Batch":
        sources, previous, targets, positions = zip(*examples, strict=True)
        return cls(Packed(sources, device), Packed(previous, device, positions), _flat(targets, device))


def length_groups(lengths: Sequence[int], cells: int) -> list[list[int]]:
    """Indices, shortest first, in groups whose count times longest length is at most `cells`, or of one."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[index] > cells:
            groups.append([])
        groups[-1].append(index)
    return groups
