"""Batched beam search with a key/value cache. A sentence leaves the batch as soon as it is done."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..datasets.vocabulary import END, FIRST_BYTE, START, UNKNOWN
from .layers import Attention, attend
from .packing import Packed
from .transformer import Transformer

NEVER_WRITTEN = [UNKNOWN, START, *(FIRST_BYTE + byte for byte in b"\0\n\r")]
"""A line break in one output would shift every later line against its reference."""


class _Decoder:
    """Advances [sentences * beam] hypotheses by one token. A sentence's beams share the source's keys and values."""

    def __init__(self, model: Transformer, sources: Sequence[Sequence[int]]) -> None:
        self._model = model
        self._source = Packed(sources, model.device)
        self._memory = model.encode(self._source)
        self._visible = self._source.filled
        self._of_source: dict[Attention, list[Tensor]] = {}
        self._of_output: dict[Attention, list[Tensor]] = {}

    def _within(self, attention: Attention, x: Tensor) -> Tensor:
        cached = [new[:, None] for new in attention.keys_and_values(x)]
        if attention in self._of_output:
            cached = [torch.cat(parts, dim=1) for parts in zip(self._of_output[attention], cached, strict=True)]
        keys, values = self._of_output[attention] = cached
        return attention.output(attend(attention.queries(x)[:, None], keys, values, None)[:, 0])

    def _to_source(self, attention: Attention, x: Tensor) -> Tensor:
        if attention not in self._of_source:
            self._of_source[attention] = list(map(self._source.spread, attention.keys_and_values(self._memory)))
        keys, values = self._of_source[attention]
        queries = attention.queries(x).unflatten(0, (len(keys), -1))
        return attention.output(attend(queries, keys, values, self._visible).flatten(0, 1))

    def log_probabilities(self, tokens: Tensor, position: int) -> Tensor:
        """[hypotheses] -> [hypotheses, pieces]"""
        states = self._model.decode(tokens, tokens.new_tensor([position]), self._within, self._to_source)
        return (states @ self._model.output_weight().T).log_softmax(1)

    def keep(self, sentences: Tensor, hypotheses: Tensor) -> None:
        for cached in self._of_output.values():
            cached[:] = [part.index_select(0, hypotheses) for part in cached]
        if len(sentences) < len(self._visible):
            self._visible = self._visible[sentences]
            for cached in self._of_source.values():
                cached[:] = [part.index_select(0, sentences) for part in cached]


@torch.inference_mode()
def beam_search(
    model: Transformer,
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    start: int,
    beam: int,
    length_penalty: float,
) -> list[list[int]]:
    """The best output for each source, without its end token, of at most `max_lengths` tokens.

    A sentence is done once `beam` hypotheses have ended and the best of them outscores every live one.
    """
    model.eval()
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
        log_p = decoder.log_probabilities(history[:, -1], length - 1)
        log_p[:, NEVER_WRITTEN] = -torch.inf
        ending = scores + log_p[:, END].view(-1, live)
        log_p[:, END] = -torch.inf
        top, pieces = log_p.topk(min(beam, log_p.shape[1]), sorted=False)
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
