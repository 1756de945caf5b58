"""The encoder-decoder Transformer (Vaswani et al. 2017) over packed batches."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from ..datasets.vocabulary import UNKNOWN, Vocabulary
from ..objectives.tags import BASE, MASK
from .device import ANY_SHAPE, send
from .embedding import Embedding, TypologyTags
from .layers import Attention, Dropout, FeedForward, Residual, attend, hiding, rotations
from .packing import Batch, Packed
from .projection import Projection, weights_cast
from .settings import Architecture

Attend = Callable[[Attention, Tensor], Tensor]
"""Runs one attention sub-layer on [tokens, width]. Training and search keep their keys in different ways."""


def _attend_within(
    sentences: Packed, turns: Tensor | None, mask: Tensor | None, attention: Attention, x: Tensor
) -> Tensor:
    """With no mask it is causal. Empty cells come last, so that hides them too."""
    pairs, values = attention.pairs_and_values(x, turns)
    queries, keys = sentences.spread_pairs(pairs)
    heads = attend(queries, keys, sentences.spread(values), mask, causal=mask is None)
    return attention.combine(sentences.pack(heads))


class EncoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(architecture), FeedForward(architecture)
        self.residuals = nn.ModuleList(Residual(architecture) for _ in range(2))

    def projections(self) -> list[Projection]:
        return [self.attention.of_self, self.attention.combine, self.feed_forward.widen, self.feed_forward.narrow]

    def forward(self, x: Tensor, within: Attend) -> Tensor:
        x = self.residuals[0](x, partial(within, self.attention))
        return self.residuals[1](x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.attention, self.source_attention = Attention(architecture), Attention(architecture)
        self.feed_forward = FeedForward(architecture)
        self.residuals = nn.ModuleList(Residual(architecture) for _ in range(3))

    def projections(self) -> list[Projection]:
        within, to_source, feed_forward = self.attention, self.source_attention, self.feed_forward
        of_source = to_source.of_queries, to_source.of_memory, to_source.combine
        return [within.of_self, within.combine, *of_source, feed_forward.widen, feed_forward.narrow]

    def forward(self, x: Tensor, within: Attend, to_source: Attend) -> Tensor:
        x = self.residuals[0](x, partial(within, self.attention))
        x = self.residuals[1](x, partial(to_source, self.source_attention))
        return self.residuals[2](x, self.feed_forward)


class Transformer(nn.Module):
    """`typology` has the feature vector of each Typ-insert tag, and is empty under other schemes.

    `writes` has the pieces of the output layer, in rising order: by default, all. A piece's place there is its column.
    """

    written: Tensor

    def __init__(
        self,
        architecture: Architecture,
        vocabulary: Vocabulary,
        typology: Mapping[str, Sequence[int]],
        writes: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.architecture, self.vocabulary, self.typology, self.writes = architecture, vocabulary, typology, writes
        self._written_on_host = torch.tensor(writes or range(vocabulary.pieces), device="cpu")
        self.register_buffer("written", self._written_on_host, persistent=False)
        width = architecture.width
        self.encoder = nn.ModuleList(EncoderLayer(architecture) for _ in range(architecture.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(architecture) for _ in range(architecture.decoder_layers))
        self.encoder_norm, self.decoder_norm = (
            nn.LayerNorm(width, bias=architecture.biases) if architecture.norm == "pre" else nn.Identity()
            for _ in range(2)
        )
        self.embedding = Embedding(len(vocabulary), width, architecture.small_start)
        deviation = self.embedding.deviation
        self.output = (
            None if architecture.tied_embeddings else nn.Parameter(torch.randn(vocabulary.pieces, width) * deviation)
        )
        if architecture.small_start:
            # With gains of one sign, a new model with tied embeddings would predict the very token that it is given.
            last = [
                module for module in (*self.decoder.modules(), self.decoder_norm) if isinstance(module, nn.LayerNorm)
            ][-1]
            last.weight.data.copy_(torch.tensor([-2.0, 2.0]).repeat(width)[:width])
        if typology:  # last, so that all tag schemes start from the same weights otherwise
            vectors = {vocabulary.tags[tag]: vector for tag, vector in typology.items()}
            self.embedding.typology = TypologyTags(vectors, vocabulary.tags[BASE], width, deviation)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def output_weight(self) -> Tensor:
        """[columns, width]. Tags are left out: they are never written."""
        return (self.embedding.weight if self.output is None else self.output).index_select(0, self.written)

    def columns(self, pieces: Tensor) -> Tensor:
        """On the model's device. They are found on the host, so pieces that are there cost no wait for a GPU."""
        return send(self.columns_on_host(pieces), self.device)

    def columns_on_host(self, pieces: Tensor) -> Tensor:
        """A piece that the output layer lacks, as one of dev text may be, gets the column of the unknown piece."""
        written, pieces = self._written_on_host, pieces.cpu()
        columns = torch.searchsorted(written, pieces).clamp_(max=len(written) - 1)
        if (lacking := written[columns] != pieces).any():
            if written[0] != UNKNOWN:
                raise ValueError("a target has a piece that the output layer lacks")
            columns[lacking] = 0
        return columns

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.set_rate(rate)

    def encode(self, source: Packed, dtype: torch.dtype = torch.float32) -> Tensor:
        """-> [source tokens, width]. `dtype` is that of the products, which the mask should have too."""
        x = self.embedding(source.tokens, source.positions, source=True)
        turns = rotations(self.architecture, source.positions)
        within = partial(_attend_within, source, turns, hiding(source.filled[:, None, None], dtype))
        for layer in self.encoder:
            x = layer(x, within)
        return self.encoder_norm(x)

    def decode(self, tokens: Tensor, positions: Tensor, within: Attend, to_source: Attend) -> Tensor:
        """[tokens] -> [tokens, width]"""
        x = self.embedding(tokens, positions, source=False)
        for layer in self.decoder:
            x = layer(x, within, to_source)
        return self.decoder_norm(x)

    def forward(self, batch: Batch) -> Tensor:
        """The state from which each target token is predicted: [target tokens, width]."""
        layers: list[Any] = [*self.encoder, *self.decoder]
        projections = [projection for layer in layers for projection in layer.projections()]
        with weights_cast(projections, batch.dtype), sdpa_kernel(ANY_SHAPE):
            return self._states(batch)[: len(batch.target)]

    def _states(self, batch: Batch) -> Tensor:
        source, previous = batch.source, batch.previous
        memory = self.encode(source, batch.dtype).to(batch.dtype)
        # As in MASS's own code, the decoder cannot look at masked positions.
        visible = send(source.without(self.vocabulary.tags[MASK]), self.device)
        of_source = hiding(visible[:, None, None], batch.dtype)

        def to_source(attention: Attention, x: Tensor) -> Tensor:
            keys, values = map(source.spread, attention.keys_and_values(memory))
            heads = attend(previous.spread(attention.queries(x)), keys, values, of_source)
            return attention.combine(previous.pack(heads))

        within = partial(_attend_within, previous, rotations(self.architecture, previous.positions), None)
        return self.decode(previous.tokens, previous.positions, within, to_source)
