"""BLEU, chrF and RIBES. sacreBLEU tokenises and gives the scores; the n-grams between are counted here, at once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from .ribes import ribes


def _ngram_counts(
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
        starts, ngrams = (own[shared[ngrams] > 0] for own in (starts, ngrams))  # the rest begin no longer match
    return counts


@cache
def _bleu(tokenize: str, lowercase: bool) -> BLEU:
    return BLEU(lowercase=lowercase, tokenize=tokenize, references=[[""]])  # the signature counts the references


@lru_cache(1 << 16)
def _words(text: str, tokenize: str, lowercase: bool) -> list[str]:
    return _bleu(tokenize, lowercase)._preprocess_segment(text).split()


@lru_cache(1 << 16)
def _tokens(line: str, tokenize: str, lowercase: bool) -> list[str]:
    if tokenize != "13a":
        return _words(line, tokenize, lowercase)
    # No rule of 13a looks past a space, and most words have been seen before.
    return [token for word in line.split(" ") for token in _words(word, tokenize, lowercase)]


def bleu_statistics(hypotheses: Sequence[str], references: Sequence[str], tokenize: str, lowercase: bool) -> np.ndarray:
    """[lines, 10]: the two lengths, four counts of matching n-grams and four of the hypothesis's n-grams."""
    sides = ([_tokens(line, tokenize, lowercase) for line in lines] for lines in (hypotheses, references))
    own, wanted, matches = _ngram_counts(*sides, order=4)
    return np.concatenate([own[:, :1], wanted[:, :1], matches, own], axis=1).astype(np.int32)


def score_lines(
    hypotheses: Sequence[str], references: Sequence[str], tokenize: str, lowercase: bool
) -> tuple[dict[str, Any], np.ndarray]:
    """The corpus scores, and each line's BLEU statistics for the bootstrap."""
    bleu, chrf = _bleu(tokenize, lowercase), CHRF(lowercase=lowercase, references=[[""]])
    statistics = bleu_statistics(hypotheses, references, tokenize, lowercase)
    total = bleu._compute_score_from_stats(statistics.sum(0).tolist())
    sides = (["".join(chrf._preprocess_segment(line).split()) for line in lines] for lines in (hypotheses, references))
    characters = _ngram_counts(*sides, order=chrf.char_order)
    characters[0] *= characters[1] > 0  # chrF ignores an order that the reference is too short for
    scores = {
        "bleu": total.score,
        "precisions": total.precisions,
        "length_ratio": total.ratio,
        "signature": str(bleu.get_signature()),
        "chrf": chrf._compute_score_from_stats(characters.sum(1).T.ravel().tolist()).score,
        "chrf_signature": str(chrf.get_signature()),
        "ribes": ribes(*([_tokens(line, tokenize, lowercase) for line in lines] for lines in (hypotheses, references))),
    }
    return scores, statistics
