"""A batch as the fast path takes it: one array of integers, which spare tokens can fill up to a fixed size.

Spare tokens form sentences of their own and have no target, so they change neither the loss nor its gradient. Empty
sentences follow them. Nothing here touches a GPU.
"""

from typing import NamedTuple, Self

import numpy as np

from ..objectives.tags import MASK
from .packing import Batch
from .transformer import Transformer

NO_TARGET = -100
BLOCK = 128
"""FlashAttention starts work for each sentence and each so many tokens of the longest, even where there are none."""


def _rounded_up(size: int, steps: int, least_step: int) -> int:
    """To one of so many `steps` in a doubling."""
    return size + -size % max(least_step, 2 ** size.bit_length() // (2 * steps))


class Size(NamedTuple):
    sources: int
    visible: int
    """The source tokens that the decoder sees."""
    targets: int
    sentences: int
    longest: int

    def roomy(self) -> "Size":
        """One of few sizes, with room for spare sentences on every side."""
        longest = _rounded_up(self.longest, 2, BLOCK)
        spare = 2 + max(self[:3]) // 8 // longest
        tokens = (_rounded_up(count + spare, 8, BLOCK) for count in self[:3])
        return Size(*tokens, sentences=_rounded_up(self.sentences + spare, 2, 32), longest=longest)

    def spare_sentences(self, inner: "Size") -> int | None:
        """How many it takes to fill up a batch of the `inner` size. None if that cannot be done."""
        spare = [ours - theirs for ours, theirs in zip(self[:3], inner[:3], strict=True)]
        sentences = -(-max(spare) // self.longest)
        fits = 0 <= sentences <= min(*spare, self.sentences - inner.sentences) and inner.longest <= self.longest
        return sentences if fits else None

    def suits(self, inner: "Size") -> bool:
        """It holds a batch of that size, and wastes little on it."""
        blocks = [size.sentences * -(-size.longest // BLOCK) for size in (self, inner)]
        snug = self.sources + self.targets <= 1.15 * (inner.sources + inner.targets) + 4 * BLOCK
        return snug and blocks[0] <= 3 * blocks[1] + BLOCK and self.spare_sentences(inner) is not None

    @property
    def parts(self) -> list[int]:
        """The lengths of the parts of `Layout.array`."""
        return [*[self.sources] * 2, self.visible, *[self.targets] * 3, *[self.sentences + 1] * 3, 1]


class Layout(NamedTuple):
    source: np.ndarray
    source_positions: np.ndarray
    visible: np.ndarray
    """The places in `source` that the decoder sees. The kernels take no mask, so what MASS hides is left out."""
    previous: np.ndarray
    previous_positions: np.ndarray
    columns: np.ndarray
    lengths: np.ndarray
    """[source, visible and previous; sentences]"""

    @classmethod
    def of(cls, model: Transformer, batch: Batch) -> Self:
        source, previous = batch.source, batch.previous
        visible = source.without(model.vocabulary.tags[MASK])
        return cls(
            *source.on_host,
            np.flatnonzero(visible[source.grid]),
            *previous.on_host,
            model.columns_on_host(batch.target).numpy(),
            np.stack([grid.sum(1) for grid in (source.grid, visible, previous.grid)]),
        )

    @property
    def size(self) -> Size:
        longest = max(2, int(self.lengths.max()))  # a length of 1 would be compiled apart
        return Size(len(self.source), len(self.visible), len(self.previous), self.lengths.shape[1], longest)

    def array(self, size: Size, divisor: int) -> np.ndarray:
        """Its first six fields, where each side's sentences begin and the last ends, and the loss's `divisor`."""
        spare, parts = size.spare_sentences(self.size), []
        assert spare is not None
        for values, length in zip(self[:6], size.parts, strict=False):
            filling = np.arange(length - len(values)) % len(self.source) if values is self.visible else 0
            parts.append(part := np.empty(length, np.int32))
            part[: len(values)], part[len(values) :] = values, NO_TARGET if values is self.columns else filling
        for lengths, tokens in zip(self.lengths, size[:3], strict=True):
            ends = lengths.cumsum()
            of_spare = ends[-1] + (tokens - ends[-1]) * np.arange(1, spare + 1) // max(1, spare)
            parts += [[0], ends, of_spare, np.full(size.sentences - len(ends) - spare, tokens)]
        return np.concatenate([*parts, [divisor]], dtype=np.int32)
