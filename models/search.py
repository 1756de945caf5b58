"""Batched beam search. The length penalty decides when a sentence is done and which of its ended hypotheses wins,
but not which hypotheses live, so one search serves several penalties.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .device import has_bfloat16, send, tf32
from .incremental import Decoder
from .search_weights import BLOCK, SearchWeights
from .settings import USUAL_PENALTY
from .transformer import Transformer


@dataclass(frozen=True)
class Trellis:
    """All that the search of one sentence met. Arrays are [steps, beam]."""

    endings: np.ndarray
    """The log probability of each hypothesis that ended at that step; minus infinity for the others."""
    pieces: np.ndarray
    parents: np.ndarray
    steps: dict[float, int]
    """After how many steps the sentence was done, under each penalty."""

    def ranked(self, penalty: float) -> Iterator[tuple[list[int], float]]:
        """The ended hypotheses and their scores, best first, without the end token."""
        steps = self.steps[penalty]
        scores = self.endings[:steps] / _divisors(steps, [penalty])
        for place in np.argsort(-scores, axis=None, kind="stable").tolist():
            length, hypothesis = divmod(place, scores.shape[1])
            score, tokens = scores.item(place), []
            if not math.isfinite(score):
                return
            for step in reversed(range(length)):
                tokens.append(self.pieces.item(step, hypothesis))
                hypothesis = self.parents.item(step, hypothesis)
            yield tokens[::-1], score


def _divisors(steps: int, penalties: Sequence[float]) -> np.ndarray:
    """Each length to the power of each penalty: [steps, penalties]"""
    return (np.arange(1.0, steps + 1)[:, None] ** penalties).clip(max=np.finfo(np.float32).max).astype(np.float32)


def best_moves(logits: Tensor, end: int, scores: Tensor, beam: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Takes `SearchWeights.logits`, which it may overwrite, and the log probabilities so far, [sentences, live].

    Gives each hypothesis's log probability if it ends now; and the log probabilities, parents and columns of each
    sentence's `beam` best continuations, best first. A maximum is ten times cheaper than a selection, and the best
    continuations lie in the blocks of columns that have the best maxima.
    """
    (sentences, live), blocks = scores.shape, end // BLOCK
    maxima = logits[:, :end].unflatten(1, (BLOCK, blocks)).amax(1)
    largest = torch.maximum(maxima.amax(1, keepdim=True), logits[:, end:].amax(1, keepdim=True))
    total = (logits - largest).exp2_().sum(1, keepdim=True)
    offsets = scores - (largest + total.log2_()).view(sentences, live) * math.log(2)
    endings = offsets.add(logits[:, end].view(sentences, live), alpha=math.log(2))

    of_blocks = offsets[:, :, None].add(maxima.view(sentences, live, blocks), alpha=math.log(2)).flatten(1)
    best = of_blocks.topk(min(beam, live * blocks), sorted=False).indices
    parents = best // blocks
    first = best + parents * (logits.shape[1] - blocks)
    cells = (first[:, :, None] + torch.arange(0, end, blocks, device=logits.device)).flatten(1)
    found = logits.view(sentences, -1).gather(1, cells).view(sentences, -1, BLOCK)
    candidates = offsets.gather(1, parents)[:, :, None].add(found, alpha=math.log(2)).flatten(1)
    top, places = candidates.topk(min(beam, candidates.shape[1]))
    cells = cells.gather(1, places)
    return endings, top, cells // logits.shape[1], cells % logits.shape[1]


@torch.inference_mode()
def search(
    weights: SearchWeights,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    beam: int,
    penalties: Sequence[float],
) -> list[Trellis]:
    """Outputs have at least one token, and at most `max_lengths`.

    A sentence is done once `beam` hypotheses have ended and the best of them outscores every live one.
    """
    decoder, device = Decoder(weights, sources, beam), weights.model.device
    count, longest = len(sources), max(max_lengths) + 1
    divisors = send(_divisors(longest, penalties), device)
    endings = torch.full((longest, count, beam), -torch.inf, device=device)
    pieces, parents = torch.zeros((2, longest, count, beam), dtype=torch.long, device=device)
    steps = torch.zeros((count, len(penalties)), dtype=torch.long, device=device)

    # These have a row for each sentence that is still in the batch.
    active, limits = torch.arange(count, device=device), send(np.array(max_lengths)[:, None], device)
    tokens, scores = torch.full((count, 1), start, device=device), torch.zeros((count, 1), device=device)
    ended, best = torch.zeros_like(limits), torch.full(steps.shape, -torch.inf, device=device)
    going = torch.ones_like(best, dtype=torch.bool)
    for step in range(longest):
        logits = weights.logits(decoder.advance(tokens.flatten()))
        ending, scores, chosen, columns = best_moves(logits, weights.end, scores, beam)
        del logits
        if step == 0:  # saying nothing can outscore every translation of a short source
            ending.fill_(-torch.inf)
        # A hypothesis ends if ending is among the sentence's `beam` best moves.
        at_limit = limits <= step
        cut = torch.cat([scores, ending], dim=1).topk(scores.shape[1]).values[:, -1:]
        ending = ending.where((ending >= cut) | at_limit, -torch.inf)
        tokens = weights.pieces[columns]
        for table, row in ((endings, ending), (pieces, tokens), (parents, chosen)):
            table[step, :, : row.shape[1]].index_copy_(0, active, row)
        steps.index_add_(0, active, going.long())

        ended += (ending > -torch.inf).sum(1, keepdim=True)
        best = best.maximum(ending.amax(1, keepdim=True) / divisors[step])
        going &= ~at_limit & ((ended < beam) | (best < scores[:, :1] / divisors[step]))
        decoder.branch(chosen)
        state = decoder.drop(~going.any(1), active, limits, tokens, scores, ended, best, going)
        active, limits, tokens, scores, ended, best, going = state
        if not len(active):
            break
    taken = steps.cpu().numpy()
    tables = [table[: taken.max()].cpu().numpy() for table in (endings, pieces, parents)]
    return [
        Trellis(tables[0][:, index], tables[1][:, index], tables[2][:, index], dict(zip(penalties, row, strict=True)))
        for index, row in enumerate(taken.tolist())
    ]


def search_dtype(device: torch.device, fast: bool) -> torch.dtype:
    """With `fast`, a card that has bfloat16 multiplies in it. Scores are float32 either way."""
    return torch.bfloat16 if fast and has_bfloat16(device) else torch.float32


def beam_search(
    model: Transformer,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    beam: int,
    length_penalty: float | None,
    fast: bool = False,
) -> list[list[int]]:
    """The best output for each source, straight from a model."""
    weights = SearchWeights(model, search_dtype(model.device, fast))
    penalty = USUAL_PENALTY if length_penalty is None else length_penalty
    with tf32(model.device):
        found = search(weights, sources, max_lengths, start, beam, [penalty])
    return [next(trellis.ranked(penalty))[0] for trellis in found]
