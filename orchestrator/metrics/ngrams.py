"""Counts the n-grams of all lines at once, which is most of what BLEU and chrF cost."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count

import numpy as np

Lines = Sequence[Sequence[Hashable]]


def ngram_totals(lines: Lines, order: int) -> np.ndarray:
    """[lines, order]"""
    return (np.fromiter(map(len, lines), int)[:, None] - np.arange(order)).clip(0)


def numbered(lines: Lines) -> tuple[np.ndarray, np.ndarray, int]:
    """The tokens end to end, as numbers from 0; the length of each line; and how many tokens are distinct."""
    numbers = defaultdict(count().__next__)
    tokens = np.fromiter(map(numbers.__getitem__, chain.from_iterable(lines)), int)
    return tokens, np.fromiter(map(len, lines), int), len(numbers)


def ngram_matches(hypotheses: Lines, reference_sets: Sequence[Lines], order: int) -> np.ndarray:
    """[lines, order]. An n-gram matches at most as often as any one reference has it."""
    lines, sides = len(hypotheses), 1 + len(reference_sets)
    tokens, lengths, distinct = numbered(list(chain(hypotheses, *reference_sets)))
    side, line = np.divmod(np.arange(sides * lines).repeat(lengths), lines)
    ends, starts, ngrams = lengths.cumsum().repeat(lengths), np.arange(len(tokens)), line
    matches = np.zeros((lines, order), int)
    for n in range(order):  # each n-gram is numbered from the shorter one that it extends, and so from its line
        fits = starts + n < ends[starts]
        starts = starts[fits]
        kinds, ngrams = np.unique(ngrams[fits] * distinct + tokens[starts + n], return_inverse=True)
        counts = np.bincount(side[starts] * len(kinds) + ngrams, minlength=sides * len(kinds)).reshape(sides, -1)
        shared = np.minimum(counts[0], counts[1:].max(0))
        line_of = np.empty(len(kinds), int)
        line_of[ngrams] = line[starts]
        matches[:, n] = np.bincount(line_of, shared, lines)
        starts, ngrams = (kept[shared[ngrams] > 0] for kept in (starts, ngrams))  # the rest begin no longer match
    return matches


def pairwise_matches(lines: Lines, order: int) -> np.ndarray:
    """[lines, lines, order]: the n-grams that each two lines share.

    An n-gram's first, second... occurrence in a line each get a column of ones and zeros, which makes the lesser of
    two counts a dot product.
    """
    tokens, lengths, distinct = numbered(lines)
    line, ends = np.arange(len(lines)).repeat(lengths), lengths.cumsum().repeat(lengths)
    starts, ngrams = np.arange(len(tokens)), np.zeros_like(tokens)
    matches = np.zeros((len(lines), len(lines), order), int)
    for n in range(order):
        fits = starts + n < ends[starts]
        starts = starts[fits]
        ngrams = ngrams[fits] * distinct + tokens[starts + n]
        by_ngram = ngrams.argsort(stable=True)  # so those of one line stay together
        starts, ngrams = starts[by_ngram], ngrams[by_ngram]
        ngrams = _firsts(ngrams)  # each is now numbered by where its run begins
        occurrence = np.arange(len(starts)) - _firsts(ngrams * len(lines) + line[starts])
        column = ngrams + occurrence
        is_shared = np.bincount(column) > 1
        kept = is_shared[column]
        has = np.zeros((len(lines), is_shared.sum()), np.float32)
        has[line[starts[kept]], is_shared.cumsum()[column[kept]] - 1] = 1
        matches[..., n] = has @ has.T
    matches[np.diag_indices(len(lines))] = ngram_totals(lines, order)
    return matches


def _firsts(values: np.ndarray) -> np.ndarray:
    """For each value, the place where its run of equal ones begins."""
    places = np.arange(len(values))
    places[1:][values[1:] == values[:-1]] = 0
    return np.maximum.accumulate(places)
