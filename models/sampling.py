"""Random outputs. A source's random numbers follow from the seed and its tokens, and so not from its batch."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..datasets.vocabulary import END
from .device import send
from .incremental import Decoder
from .search_weights import SearchWeights
from .settings import DecodingSettings


def _uniform(seed: Sequence[int], count: int, limit: int, longest: int) -> np.ndarray:
    """[count, longest], above 0 and up to 1. Drawing more samples leaves the first ones as they were."""
    numbers = 1 - np.random.default_rng(seed).random((count, limit + 1), np.float32)
    return np.pad(numbers, ((0, 0), (0, longest - limit - 1)), constant_values=1)


def draw(logits: Tensor, log_total: Tensor, uniform: Tensor, decoding: DecodingSettings) -> Tensor:
    """A column of each row, [rows, 1]. `logits - log_total` is the model's log probability, to base 2."""
    largest = logits.amax(1, keepdim=True)
    chances = (logits - largest).div_(decoding.temperature).exp2_()
    if decoding.epsilon:
        chances *= logits >= largest.minimum(log_total + math.log2(decoding.epsilon))
    if decoding.top_k and decoding.top_k < logits.shape[1]:
        chances *= logits >= logits.topk(decoding.top_k, sorted=False).values.amin(1, keepdim=True)
    cumulative = chances.cumsum_(1)
    return torch.searchsorted(cumulative, uniform * cumulative[:, -1:]).clamp_(max=logits.shape[1] - 1)


@torch.inference_mode()
def sample(
    weights: SearchWeights,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    count: int,
    decoding: DecodingSettings,
) -> list[list[tuple[list[int], float]]]:
    """`count` outputs of each source, of 1 to `max_lengths` tokens, without the end token.

    Each comes with the log probability that the model gives it, whatever the temperature and truncation.
    """
    decoder, device = Decoder(weights, sources, beam=1, copies=count), weights.model.device
    rows, longest = len(sources) * count, max(max_lengths) + 1
    numbers = [
        _uniform([decoding.seed, start, *source], count, limit, longest)
        for source, limit in zip(sources, max_lengths, strict=True)
    ]
    uniform = send(np.concatenate(numbers), device)
    written, scores = torch.full((rows, longest), END, device=device), torch.zeros(rows, device=device)

    # These have a row for each sample that is still in the batch.
    active, limits = torch.arange(rows, device=device), send(np.repeat(max_lengths, count), device)
    tokens, done = torch.full((rows,), start, device=device), torch.zeros(rows, dtype=torch.bool, device=device)
    for step in range(longest):
        logits = weights.logits(decoder.advance(tokens))
        largest = logits.amax(1, keepdim=True)
        log_total = (logits - largest).exp2_().sum(1, keepdim=True).log2_() + largest
        allowed = logits[:, weights.padding : weights.end + 1 if step else weights.end]
        columns = weights.padding + draw(allowed, log_total, uniform[active, step, None], decoding)
        columns.masked_fill_((done | (limits <= step))[:, None], weights.end)
        gained = (logits.gather(1, columns) - log_total)[:, 0].masked_fill_(done, 0)
        del logits, allowed
        scores.index_add_(0, active, gained, alpha=math.log(2))
        tokens = weights.pieces[columns[:, 0]]
        written[:, step].index_copy_(0, active, tokens)
        done = tokens == END
        active, limits, tokens, done = decoder.drop(done, active, limits, tokens, done)
        if not len(active):
            break
    outputs = [row[: row.index(END)] for row in written.cpu().tolist()]
    scored = list(zip(outputs, scores.cpu().tolist(), strict=True))
    return [scored[first : first + count] for first in range(0, rows, count)]
