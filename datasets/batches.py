"""Chooses the sentences of each training step, as a pure function of the seed and the step.

Each corpus is an endless stream of shuffled epochs. A few steps' worth is drawn from all streams at once, sorted by
length and cut into batches of equal token counts. The pool is small, so batches stay close to random; only attention
sees their padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

POOL_STEPS = 8


@dataclass(frozen=True)
class Stream:
    lines: np.ndarray
    """The line numbers to draw from."""
    tokens: np.ndarray
    """What each of them counts towards a batch."""
    usable: np.ndarray | None = None
    """Whether each may be drawn. The others are passed over, which leaves the order of the rest as it would be."""

    def usable_tokens(self) -> np.ndarray:
        return self.tokens if self.usable is None else self.tokens[self.usable]


class Sampler:
    """Stream i gets a share of the sentences proportional to its size to the power of 1 / `temperature`."""

    def __init__(
        self, streams: Sequence[Stream], batch_tokens: int, seed: Sequence[int], temperature: float = 1.0
    ) -> None:
        self._streams, self._seed = streams, seed
        self._sizes = sizes = np.array([len(stream.usable_tokens()) for stream in streams])
        shares = (sizes / sizes.max()) ** (1 / temperature)
        shares /= shares.sum()
        mean_tokens = shares @ [stream.usable_tokens().mean() for stream in streams]
        batch_sentences = min(batch_tokens / mean_tokens, sizes.sum())
        # Each stream may round its part of a pool down, and every step needs a sentence.
        self._per_pool = shares * max(batch_sentences * POOL_STEPS, POOL_STEPS + len(streams))
        self._epoch = lru_cache(2 * len(streams))(self._shuffle)
        self._pool = lru_cache(1)(self._draw_pool)

    def batch(self, step: int) -> list[tuple[int, int]]:
        """The (stream, line number) of each sentence of a step, counting steps from 0."""
        pool, place = divmod(step, POOL_STEPS)
        return [(stream, line) for stream, line, _ in self._pool(pool)[place].tolist()]

    def _shuffle(self, stream: int, epoch: int) -> np.ndarray:
        order = np.arange(len(self._streams[stream].lines), dtype=np.int32)
        np.random.default_rng([*self._seed, 1, stream, epoch]).shuffle(order)
        usable = self._streams[stream].usable
        return order if usable is None else order[usable[order]]

    def _draw(self, index: int, pool: int) -> np.ndarray:
        """One stream's part of a pool, as rows of (stream, line number, tokens)."""
        stream, rate = self._streams[index], self._per_pool[index]
        epochs, places = np.divmod(np.arange(int(pool * rate), int((pool + 1) * rate)), self._sizes[index])
        for epoch in np.unique(epochs).tolist():
            places[epochs == epoch] = self._epoch(index, epoch)[places[epochs == epoch]]
        return np.stack([np.full_like(places, index), stream.lines[places], stream.tokens[places]], axis=1)

    def _draw_pool(self, pool: int) -> list[np.ndarray]:
        rng = np.random.default_rng([*self._seed, 2, pool])
        rows = rng.permutation(np.concatenate([self._draw(index, pool) for index in range(len(self._streams))]))
        rows = rows[rows[:, 2].argsort(kind="stable")]
        total = rows[:, 2].cumsum()
        parts = np.arange(1, POOL_STEPS)
        cuts = total.searchsorted(total[-1] * parts / POOL_STEPS, side="right")
        # No batch may be empty, even where one sentence is longer than several batches.
        cuts = np.maximum.accumulate((cuts - parts).clip(0, len(rows) - POOL_STEPS)) + parts
        batches = np.split(rows, cuts)
        return [batches[index] for index in rng.permutation(POOL_STEPS)]
