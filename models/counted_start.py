"""First embeddings for a model that starts from nothing, made by counting its own training pairs.

Gradients take many steps to find which pieces behave alike and which translate each other. Counts show both at once.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..datasets.vocabulary import END
from ..objectives.translation import Bitext
from .transformer import Transformer

MOST_PAIRS = 100_000
MOST_LINKS = 4_000_000
"""Alignment takes as many sentence pairs as have so many pairs of a source and a target token."""
ALIGNMENT_ROUNDS = 4
NEIGHBOURS_SHARE = 0.8
"""Of a written piece's squared length. The rest is random, so that pieces with the same neighbours stay apart."""
TRANSLATIONS_SHARE = 0.7
"""Of the squared length of a piece that is mostly read. The rest comes from its neighbours."""
MOSTLY = 3


class Side(NamedTuple):
    """Sentences end to end, each with its end token."""

    tokens: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        return cls(np.array([token for row in rows for token in (*row, END)]), np.array([len(row) + 1 for row in rows]))


def _sample(bitexts: Sequence[Bitext], seed: int) -> tuple[Side, Side]:
    """Sources and targets, in a random order."""
    ends = np.cumsum([len(text.lines) for text in bitexts])
    places = np.random.default_rng(seed).choice(ends[-1], min(ends[-1], MOST_PAIRS), replace=False)
    sources, targets = [], []
    for place, index in zip(places.tolist(), ends.searchsorted(places, side="right").tolist(), strict=True):
        text = bitexts[index]
        line = text.lines[place - ends[index]]
        sources.append(text.source[line])
        targets.append(text.target[line])
    return Side.of(sources), Side.of(targets)


def _sparse(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> Tensor:
    cells, numbers = torch.from_numpy(np.stack([rows, columns])), torch.from_numpy(values).float()
    return torch.sparse_coo_tensor(cells, numbers, shape, check_invariants=False).coalesce()


def _by_neighbours(side: Side, pieces: int, width: int) -> Tensor:
    """[pieces, width]: factors of the positive mutual information with the piece before and the piece after.

    Rows have length 1, or 0 for a piece that the text lacks. The smoothing is that of Levy et al. 2015.
    """
    first, second, contexts = side.tokens[:-1], side.tokens[1:], 2 * pieces
    pairs = np.concatenate([second * contexts + first, first * contexts + pieces + second])
    cells, counts = np.unique(pairs, return_counts=True)
    piece, context = np.divmod(cells, contexts)
    chance = np.bincount(context, counts) ** 0.75
    information = np.log(counts / np.bincount(piece, counts)[piece] * chance.sum() / chance[context])
    weights = information.clip(0) * np.log1p(counts)
    weights /= (np.bincount(piece, weights**2)[piece] + 1e-9) ** 0.25
    matrix = _sparse(piece, context, weights, (pieces, contexts))
    vectors, strengths, _ = torch.svd_lowrank(matrix, min(width, pieces))
    turn = torch.linalg.qr(torch.randn(width, len(strengths))).Q.T  # spreads the strong factors over all dimensions
    occurs = torch.from_numpy(np.bincount(piece, weights, pieces) > 0)
    return F.normalize(vectors * strengths.sqrt() @ turn) * occurs[:, None]


def translations(sources: Side, targets: Side, pieces: int) -> Tensor:
    """Sparse [source pieces, target pieces]: IBM model 1's probability, lowered where other pieces explain the target.

    A source's end token stands for the empty word.
    """
    sentences = max(1, int((sources.lengths * targets.lengths).cumsum().searchsorted(MOST_LINKS)))
    source_lengths, target_lengths = sources.lengths[:sentences], targets.lengths[:sentences]
    # A link joins one target token to one token of its source sentence.
    links = source_lengths.repeat(target_lengths)
    shifts = (source_lengths.cumsum() - source_lengths).repeat(target_lengths) - (links.cumsum() - links)
    of_source, of_target = np.arange(links.sum()) + shifts.repeat(links), np.arange(len(links)).repeat(links)
    cells, cell = np.unique(sources.tokens[of_source] * pieces + targets.tokens[of_target], return_inverse=True)
    source, target = np.divmod(cells, pieces)
    counts = probabilities = np.ones(len(cells))
    for _ in range(ALIGNMENT_ROUNDS):
        weights = probabilities[cell]
        counts = np.bincount(cell, weights / np.bincount(of_target, weights)[of_target])
        probabilities = counts / (np.bincount(source, counts)[source] + 1)
    backwards = counts / (np.bincount(target, counts)[target] + 1)
    return _sparse(source, target, probabilities * np.sqrt(backwards) * (target != END), (pieces, pieces))


def _mixed(main: Tensor, share: float, rest: Tensor) -> Tensor:
    return F.normalize(share**0.5 * main + (1 - share) ** 0.5 * rest)


@torch.no_grad()
def count_embeddings(model: Transformer, bitexts: Sequence[Bitext], seed: int) -> None:
    """Sets the pieces' embeddings of a new model on the CPU. Tags keep theirs, and change nothing here."""
    pieces, width = model.vocabulary.pieces, model.architecture.width
    sources, targets = _sample(bitexts, seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        random = F.normalize(torch.randn(pieces, width))
        written = _mixed(_by_neighbours(targets, pieces, width), NEIGHBOURS_SHARE, random)
        translated = F.normalize(translations(sources, targets, pieces) @ written)
        read = _mixed(translated, TRANSLATIONS_SHARE, _by_neighbours(sources, pieces, width))
    in_sources, in_targets = (np.bincount(side.tokens, minlength=pieces) for side in (sources, targets))
    mostly_read = torch.from_numpy(in_sources > MOSTLY * in_targets) & read.any(1)
    model.embedding.weight[:pieces] = torch.where(mostly_read[:, None], read, written)
    if model.output is not None:
        model.output.copy_(written)
