"""Counts the n-grams of all lines at once, which is most of what BLEU and chrF cost."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count

import numpy as np


def ngram_counts(
    hypotheses: Sequence[Sequence[Hashable]], references: Sequence[Sequence[Hashable]], order: int
) -> np.ndarray:
    """The n-grams of each hypothesis, those of its reference, and the clipped matches: [3, lines, order]."""
    if len(hypotheses) != len(references):
        raise ValueError(f"{len(hypotheses):,} hypotheses for {len(references):,} references")
    lines, numbers = len(hypotheses), defaultdict(count().__next__)
    lengths = np.fromiter(map(len, chain(hypotheses, references)), int)
    tokens = np.fromiter(map(numbers.__getitem__, chain(*hypotheses, *references)), int)
    side, line = np.divmod(np.arange(2 * lines).repeat(lengths), lines)
    ends, starts, ngrams = lengths.cumsum().repeat(lengths), np.arange(len(tokens)), line
    counts = np.zeros((3, lines, order), int)
    counts[:2] = (lengths.reshape(2, lines, 1) - np.arange(order)).clip(0)
    for n in range(order):  # each n-gram is numbered from the shorter one that it extends, and so from its line
        fits = starts + n < ends[starts]
        starts = starts[fits]
        kinds, ngrams = np.unique(ngrams[fits] * len(numbers) + tokens[starts + n], return_inverse=True)
        shared = np.bincount(2 * ngrams + side[starts], minlength=2 * len(kinds)).reshape(-1, 2).min(1)
        line_of = np.empty(len(kinds), int)
        line_of[ngrams] = line[starts]
        counts[2, :, n] = np.bincount(line_of, shared, lines)
        starts, ngrams = (kept[shared[ngrams] > 0] for kept in (starts, ngrams))  # the rest begin no longer match
    return counts
