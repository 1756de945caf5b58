"""The GPU benchmark's peer: `torch.nn.Transformer` under autocast with fused Adam, on padded batches.

It is pre-norm, with tied embeddings, and has dropout only where mtsweep has. Its batches are sorted by length, padded
and pinned before its clock starts. It has no key/value cache, so its search decodes the whole prefix for every token.
"""

import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mtsweep.datasets.vocabulary import END, START
from mtsweep.models.device import mixed_precision
from mtsweep.models.embedding import Embedding
from mtsweep.models.settings import Architecture
from mtsweep.objectives.example import Example

NAME = "torch.nn.Transformer"
PAD = 0
"""The unknown piece, to which no text is encoded."""
RATE = 0.0007
POOL_STEPS = 50


def _padded(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    grid = np.full((len(rows), max(map(len, rows))), PAD)
    for cells, row in zip(grid, rows, strict=True):
        cells[: len(row)] = row
    return torch.from_numpy(grid).pin_memory() if device.type == "cuda" else torch.from_numpy(grid)


def bucketed(batches: Sequence[Sequence[Example]]) -> list[list[Example]]:
    """As toolkits do, it sorts a pool by length and cuts it anew, into batches of as many target tokens."""
    found = []
    for first in range(0, len(batches), POOL_STEPS):
        pool = batches[first : first + POOL_STEPS]
        examples = [example for batch in pool for example in batch]
        examples.sort(key=lambda example: (max(len(example.source), len(example.target)), len(example.target)))
        tokens = np.cumsum([len(example.target) for example in examples])
        ends = [*tokens.searchsorted(tokens[-1] * np.arange(1, len(pool)) / len(pool)), len(examples)]
        cut = [examples[start:end] or examples[:1] for start, end in pairwise([0, *ends])]
        found += Random(first).sample(cut, len(cut))
    return found


class Peer(nn.Module):
    def __init__(self, shape: Architecture, pieces: int, dropout: float, device: torch.device) -> None:
        super().__init__()
        self.device, self.embedding = device, Embedding(pieces, shape.width, small_start=False)
        sizes = shape.width, shape.heads, shape.encoder_layers, shape.decoder_layers, shape.feed_forward
        with warnings.catch_warnings(action="ignore"):  # that pre-norm layers use no nested tensors
            self.body = nn.Transformer(*sizes, dropout=0.0, batch_first=True, norm_first=True)
        self.embedding.dropout.rate = dropout
        for name, module in self.body.named_modules():
            if name.endswith(("dropout1", "dropout2", "dropout3")):
                module.p = dropout
        self.to(device)

    def _embed(self, tokens: Tensor) -> Tensor:
        positions = torch.arange(tokens.shape[1], device=self.device).repeat(len(tokens))
        return self.embedding(tokens.flatten(), positions, source=False).view(*tokens.shape, -1)

    def _encode(self, source: Tensor) -> Tensor:
        return self.body.encoder(self._embed(source), src_key_padding_mask=source == PAD)

    def _decode(self, previous: Tensor, memory: Tensor, source: Tensor) -> Tensor:
        causal = nn.Transformer.generate_square_subsequent_mask(previous.shape[1], self.device)
        x = self._embed(previous)
        return self.body.decoder(x, memory, causal, memory_key_padding_mask=source == PAD, tgt_is_causal=True)

    def collate(self, examples: Sequence[Example]) -> list[Tensor]:
        return [_padded(rows, self.device) for rows in list(zip(*examples, strict=True))[:3]]

    def fit(self, batches: Sequence[list[Tensor]], stepped: Callable[[int], None]) -> None:
        """Warm-up over an eighth of the run, and then linear decay."""
        adam = torch.optim.Adam(self.parameters(), RATE, betas=(0.9, 0.98), fused=True)
        steps, warmup = len(batches), max(1, len(batches) // 8)
        for step, batch in enumerate(batches, 1):
            adam.param_groups[0]["lr"] = RATE * min(step / warmup, (steps + 1 - step) / (steps + 1 - warmup))
            source, previous, target = (part.to(self.device, non_blocking=True) for part in batch)
            with mixed_precision(self.device):
                logits = F.linear(self._decode(previous, self._encode(source), source), self.embedding.weight)
                loss = F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD, label_smoothing=0.1)
            loss.backward()
            adam.step()
            adam.zero_grad()
            stepped(step)

    @torch.no_grad()
    def search(self, sources: Sequence[Sequence[int]], max_lengths: Sequence[int], beam: int) -> list[list[int]]:
        """A hypothesis that has ended keeps its place and score. A sentence leaves when all of its own have ended."""
        self.eval()
        source, limits = _padded(sources, self.device).to(self.device), torch.tensor(max_lengths, device=self.device)
        outputs: list[list[int]] = [[] for _ in sources]
        active = torch.arange(len(sources), device=self.device)
        history = torch.full((len(sources), 1, 1), START, device=self.device)  # [sentences, live, length]
        scores = torch.zeros(len(sources), 1, device=self.device)
        with mixed_precision(self.device):
            memory = self._encode(source)
            while len(active):
                rows = active.repeat_interleave(history.shape[1])
                states = self._decode(history.flatten(0, 1), memory[rows], source[rows])[:, -1]
                moves = F.linear(states, self.embedding.weight).float().log_softmax(1).unflatten(0, scores.shape)
                ended = history[:, :, -1] == END
                moves.masked_fill_(ended[:, :, None], -torch.inf)[:, :, END].masked_fill_(ended, 0)
                scores, chosen = (scores[:, :, None] + moves).flatten(1).topk(beam)
                parents, pieces = chosen // moves.shape[2], chosen % moves.shape[2]
                history = torch.cat([history.take_along_dim(parents[:, :, None], 1), pieces[:, :, None]], 2)
                done = (pieces == END).all(1) | (history.shape[2] > limits[active])
                best = (scores / (history != END).sum(2)).argmax(1)
                found = history.take_along_dim(best[:, None, None], 1)[done, 0, 1:]
                for sentence, tokens in zip(active[done].tolist(), found.tolist(), strict=True):
                    outputs[sentence] = [token for token in tokens if token != END]
                active, history, scores = active[~done], history[~done], scores[~done]
        return outputs
