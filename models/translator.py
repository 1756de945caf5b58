"""Text in, text out, line for line."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from ..datasets.errors import InputError
from ..datasets.vocabulary import END, MAX_SOURCE_TOKENS
from ..objectives.tags import choose_tagging
from ..objectives.translation import tag_ids
from . import mbr
from .decoding_file import check_decoding, load_decoding
from .device import tf32
from .model_folder import load_model
from .packing import length_groups
from .sampling import sample
from .search import Trellis, search, search_dtype
from .search_cost import BATCH_CELLS, cells, longest_output
from .search_weights import SearchWeights
from .settings import DecodingSettings

Progress = Callable[[float], None]
log = logging.getLogger("mtsweep")


class Hypothesis(NamedTuple):
    text: str
    score: float
    """The natural log probability over the length, end token included, to the power of the length penalty.

    Under `mbr`, the utility. Higher is better.
    """


class Translator:
    """Loads a model's folder, on a GPU if there is one and `device` is not given. `fast` searches there in bfloat16.

    `decoding` is by default the folder's. Its method `mbr` needs a `utility`.
    """

    def __init__(
        self,
        folder: str | Path,
        decoding: DecodingSettings | None = None,
        device: str | None = None,
        fast: bool = False,
        utility: mbr.Utility | None = None,
    ) -> None:
        self.model, self.taggings = load_model(Path(folder))
        if not self.taggings:
            raise InputError(f"{folder} is only pre-trained. Give a folder named under `model` in results.json.")
        self.model.to(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.decoding, self.utility = decoding or load_decoding(Path(folder)), utility
        self._weights = SearchWeights(self.model, search_dtype(self.model.device, fast))
        self._batch_cells = BATCH_CELLS.get(self.model.device.type, BATCH_CELLS["cpu"])

    def translate(
        self, lines: Sequence[str], to: str | None = None, source: str | None = None, progress: Progress | None = None
    ) -> list[str]:
        """A blank line gives a blank line. `to` may be left out if the model writes one language."""
        return [best.text for (best,) in self.n_best(lines, 1, to, source, progress)]

    def n_best(
        self,
        lines: Sequence[str],
        n: int,
        to: str | None = None,
        source: str | None = None,
        progress: Progress | None = None,
    ) -> list[list[Hypothesis]]:
        """For each line, up to `n` distinct outputs, best first; under `sample`, `n` samples as they were drawn.

        The first is what `translate` gives. A blank line has one output, which is blank and scores 0.
        """
        decoding = check_decoding(self.decoding)
        if n < 1:
            raise InputError(f"an n-best list needs an n of at least 1, not {n}.")
        if decoding.method == "beam":
            if n > decoding.beam:
                raise InputError(f"the {n} best need a beam of at least {n}; it is {decoding.beam}.")
            width, decode = decoding.beam, partial(self._by_beam, n, decoding.penalty)
        elif decoding.method == "mbr":
            if n > decoding.samples:
                raise InputError(f"the {n} best need decoding.samples of at least {n}; it is {decoding.samples}.")
            if self.utility is None:
                raise InputError("decoding.method: mbr needs a measure of agreement. Give the Translator a `utility`.")
            width, decode = decoding.samples, partial(self._by_mbr, n, self.utility)
        else:
            width, decode = n, partial(self._by_sampling, n, decoding.penalty)
        found = dict(self._in_batches(decode, width, lines, to, source, progress))
        return [found.get(index, [Hypothesis("", 0.0)]) for index in range(len(lines))]

    def translate_with_penalties(
        self,
        lines: Sequence[str],
        penalties: Sequence[float],
        to: str | None = None,
        source: str | None = None,
        progress: Progress | None = None,
    ) -> dict[float, list[str]]:
        """What `translate` gives under each length penalty, from one search that lasts as long as the longest."""
        decoding = check_decoding(self.decoding)
        if not penalties or not all(penalty >= 0 for penalty in penalties):
            raise InputError(f"give one or more length penalties of at least 0, not {list(penalties)}.")
        if decoding.method != "beam":  # there the penalty chooses nothing
            translated = self.translate(lines, to, source, progress)
            return {penalty: list(translated) for penalty in penalties}
        outputs = {penalty: [""] * len(lines) for penalty in penalties}
        decode = partial(search, self._weights, beam=decoding.beam, penalties=penalties)
        for index, trellis in self._in_batches(decode, decoding.beam, lines, to, source, progress):
            for penalty, texts in outputs.items():
                texts[index] = self._distinct(trellis, 1, penalty)[0].text
        return outputs

    def _text(self, tokens: Sequence[int]) -> str:
        return self.model.vocabulary.decode(tokens).strip()

    def _distinct(self, trellis: Trellis, n: int, penalty: float) -> list[Hypothesis]:
        """Different pieces can spell the same text."""
        best: dict[str, float] = {}
        for tokens, score in trellis.ranked(penalty):
            best.setdefault(self._text(tokens), score)
            if len(best) == n:
                break
        return [Hypothesis(*scored) for scored in best.items()]

    def _by_beam(
        self, n: int, penalty: float, sources: list[list[int]], limits: list[int], start: int
    ) -> list[list[Hypothesis]]:
        found = search(self._weights, sources, limits, start, self.decoding.beam, [penalty])
        return [self._distinct(trellis, n, penalty) for trellis in found]

    def _by_sampling(
        self, n: int, penalty: float, sources: list[list[int]], limits: list[int], start: int
    ) -> list[list[Hypothesis]]:
        return [
            [Hypothesis(self._text(tokens), score * (len(tokens) + 1) ** -penalty) for tokens, score in drawn]
            for drawn in sample(self._weights, sources, limits, start, n, self.decoding)
        ]

    def _by_mbr(
        self, n: int, utility: mbr.Utility, sources: list[list[int]], limits: list[int], start: int
    ) -> list[list[Hypothesis]]:
        return [
            [Hypothesis(*scored) for scored in mbr.ranked([text for text, _ in drawn], utility)[:n]]
            for drawn in self._by_sampling(self.decoding.samples, 0, sources, limits, start)
        ]

    def _encode(self, lines: Sequence[str]) -> list[list[int]]:
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines")
        rows = self.model.vocabulary.encode([line.strip() for line in lines])
        for line, row in zip(lines, rows, strict=True):
            if len(row) > MAX_SOURCE_TOKENS:
                raise InputError(
                    f"the line that starts {line[:40]!r} has {len(row):,} tokens; the limit is {MAX_SOURCE_TOKENS:,}. "
                    "Put each sentence on a line of its own."
                )
        return rows

    def _in_batches[Found](
        self,
        decode: Callable[[list[list[int]], list[int], int], list[Found]],
        width: int,
        lines: Sequence[str],
        to: str | None,
        source: str | None,
        progress: Progress | None,
    ) -> Iterator[tuple[int, Found]]:
        """What `decode`, with `width` hypotheses a line, finds for each line that is not blank, and that line's index.

        When memory runs out, the batch starts again at half the size, which later batches keep.
        """
        rows = self._encode(lines)
        if to is None and len(self.taggings) > 1:
            raise InputError(f"say which language to translate to: {', '.join(self.taggings)}.")
        tagging = choose_tagging(self.taggings, source, to or next(iter(self.taggings)))
        prefix, start = tag_ids(tagging, self.model.vocabulary)
        sizes = {index: cells(len(row)) * width for index, row in enumerate(rows) if row}

        def batches(indices: list[int]) -> list[list[int]]:
            groups = length_groups([sizes[index] for index in indices], self._batch_cells)
            return [[indices[member] for member in group] for group in reversed(groups)]

        waiting, done, whole = batches(list(sizes)), 0, sum(sizes.values())
        while waiting:
            batch = waiting.pop()
            limits = [longest_output(self.decoding, len(rows[index])) for index in batch]
            try:
                with tf32(self.model.device):
                    found = decode([[*prefix, *rows[index], END] for index in batch], limits, start)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._batch_cells = len(batch) * sizes[batch[-1]] // 2
                log.info(f"out of memory: going on in batches of half the size, {len(batch) // 2:,} such lines")
                waiting = batches([index for group in (batch, *waiting) for index in group])
                continue
            yield from zip(batch, found, strict=True)
            done += sum(sizes[index] for index in batch)
            if progress:
                progress(done / whole)
