"""Batched beam search with a key/value cache. A sentence leaves the batch as soon as it is done."""

import math
from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..datasets.vocabulary import END, FIRST_BYTE, START, UNKNOWN
from .device import has_bfloat16, mixed_precision
from .layers import Attention, attend, hiding, rotations
from .packing import Packed
from .products import product
from .transformer import Transformer

NEVER_WRITTEN = [UNKNOWN, START, *(FIRST_BYTE + byte for byte in b"\0\n\r")]
"""A line break in one output would shift every later line against its reference."""
BLOCK = 16


class _Decoder:
    """Advances [sentences * beam] hypotheses by one token. A sentence's beams share the source's keys and values."""

    def __init__(self, model: Transformer, sources: Sequence[Sequence[int]]) -> None:
        self._model = model
        self._source = Packed(sources, model.device)
        self._memory = model.encode(self._source)
        self._mask = hiding(self._source.filled[:, None, None])
        self._of_source: dict[Attention, list[Tensor]] = {}  # [sentences, heads, longest, head width]
        self._of_output: dict[Attention, Tensor] = {}  # [length, keys and values, hypotheses, heads, head width]
        self._parents = self._source.tokens[:0]
        weight = model.output_weight()
        self._columns = len(weight)
        self._in_bits = F.pad(weight.T / math.log(2), (0, -len(weight) % BLOCK)).contiguous()
        unwanted = torch.isin(model.written, model.written.new_tensor([END, *NEVER_WRITTEN]))
        self._unwanted, self._end = unwanted.nonzero()[:, 0], int(model.columns(model.written.new_tensor([END])))

    def _within(self, turns: Tensor | None, attention: Attention, x: Tensor) -> Tensor:
        queries, keys, values = attention.within(x, turns)
        earlier = self._of_output.get(attention, keys[:0])
        cache = self._of_output[attention] = keys.new_empty(len(earlier) + 1, 2, *keys.shape)
        if len(earlier):
            torch.index_select(earlier, 2, self._parents, out=cache[:-1])
        cache[-1, 0], cache[-1, 1] = keys, values
        keys, values = cache.movedim(0, 3)
        return attention.output(attend(queries[:, :, None], keys, values, None).flatten(1))

    def _to_source(self, attention: Attention, x: Tensor) -> Tensor:
        if attention not in self._of_source:
            self._of_source[attention] = list(map(self._source.spread, attention.keys_and_values(self._memory)))
        keys, values = self._of_source[attention]
        queries = attention.queries(x).unflatten(0, (len(keys), -1)).transpose(1, 2)
        return attention.output(attend(queries, keys, values, self._mask).transpose(1, 2).reshape(x.shape))

    def moves(self, tokens: Tensor, position: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """For each hypothesis: the log probability of ending, those of the `count` best pieces, and those pieces."""
        positions = tokens.new_tensor([position])
        within = partial(self._within, rotations(self._model.architecture, positions))
        states = self._model.decode(tokens, positions, within, self._to_source)
        # To base 2, since exp2 is faster than exp, and padded to whole blocks.
        logits = product(states, self._in_bits).float()
        logits[:, self._columns :] = -torch.inf
        ending, unwanted = logits[:, self._end].clone(), logits.index_select(1, self._unwanted)
        top, columns = top_columns(logits.index_fill_(1, self._unwanted, -torch.inf), count)
        largest = torch.cat([top, unwanted], dim=1).amax(1, keepdim=True)
        total = logits.sub_(largest).exp2_().sum(1, keepdim=True) + (unwanted - largest).exp2().sum(1, keepdim=True)
        log_p = (torch.cat([ending[:, None], top], dim=1) - largest) * math.log(2) - total.log()
        return log_p[:, 0], log_p[:, 1:], self._model.written[columns.clamp_(max=self._columns - 1)]

    def keep(self, sentences: Tensor, hypotheses: Tensor) -> None:
        self._parents = hypotheses
        if len(sentences) < len(self._mask):
            self._mask = self._mask[sentences]
            for cached in self._of_source.values():
                cached[:] = [part.index_select(0, sentences) for part in cached]


def top_columns(x: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`x.topk(count)`, unsorted, for [rows, a multiple of `BLOCK`].

    A maximum is ten times cheaper than a selection, and the best columns lie in the blocks with the best maxima.
    """
    blocks = x.shape[1] // BLOCK
    best = x.view(len(x), BLOCK, blocks).amax(1).topk(min(count, blocks), sorted=False).indices
    columns = (best[:, :, None] + blocks * torch.arange(BLOCK, device=x.device)).flatten(1)
    top, places = x.gather(1, columns).topk(min(count, columns.shape[1]), sorted=False)
    return top, columns.gather(1, places)


def beam_search(
    model: Transformer,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    beam: int,
    length_penalty: float,
    fast: bool = False,
) -> list[list[int]]:
    """The best output for each source, without its end token: at least one token, and at most `max_lengths`.

    A sentence is done once `beam` hypotheses have ended and the best of them outscores every live one.
    With `fast`, a card that has bfloat16 runs the model in it; scores are float32 either way.
    """
    model.eval()
    search = partial(_search, model, sources, max_lengths, start, beam, length_penalty)
    if fast and has_bfloat16(model.device):
        with torch.no_grad(), mixed_precision(model.device, always=True):  # inference mode may not cache the casts
            return search()
    with torch.inference_mode():
        return search()


def _search(
    model: Transformer,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    beam: int,
    length_penalty: float,
) -> list[list[int]]:
    decoder, device = _Decoder(model, sources), model.device
    outputs: list[list[int]] = [[] for _ in sources]
    active = torch.arange(len(sources), device=device)
    limits = torch.tensor(max_lengths, device=device)
    best = torch.full((len(sources),), -torch.inf, device=device)
    ended = torch.zeros_like(active)
    scores = torch.zeros(len(sources), 1, device=device)  # [sentences, live]
    history = torch.full((len(sources), 1), start, device=device)  # [sentences * live, length]
    while len(active):
        length, live = history.shape[1], scores.shape[1]
        ending, top, pieces = decoder.moves(history[:, -1], length - 1, beam)
        ending = scores + ending.view(-1, live)
        if length == 1:  # saying nothing can outscore every translation of a short source
            ending.fill_(-torch.inf)
        candidates = (scores.view(-1, 1) + top).view(len(active), -1)
        scores, chosen = candidates.topk(min(beam, candidates.shape[1]))

        # A hypothesis ends if ending is among the sentence's `beam` best moves.
        at_limit = length > limits
        cut = torch.cat([scores, ending], dim=1).topk(scores.shape[1]).values[:, -1:]
        ending = ending.where((ending >= cut) | at_limit[:, None], -torch.inf)
        ended += ending.isfinite().sum(1)
        score, which = (ending / length**length_penalty).max(1)
        first = torch.arange(len(active), device=device) * live
        better = score > best
        for sentence, tokens in zip(
            active[better].tolist(), history[(first + which)[better], 1:].tolist(), strict=True
        ):
            outputs[sentence] = tokens
        best = best.maximum(score)

        done = at_limit | ((ended >= beam) & (best >= scores[:, 0] / length**length_penalty))
        going = (~done).nonzero()[:, 0]
        parents = (first[:, None] + chosen // top.shape[1])[going].flatten()
        pieces = pieces.view(len(active), -1).gather(1, chosen)[going]
        history = torch.cat([history[parents], pieces.view(-1, 1)], dim=1)
        active, limits, best, ended, scores = (x[going] for x in (active, limits, best, ended, scores))
        decoder.keep(going, parents)
    return outputs
