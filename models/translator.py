"""Text in, text out, line for line."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from ..datasets.errors import InputError
from ..datasets.vocabulary import END, MAX_SOURCE_TOKENS
from ..objectives.tags import choose_tagging
from ..objectives.translation import tag_ids
from .model_folder import load_model
from .packing import length_groups
from .search import beam_search
from .settings import DecodingSettings

EXTRA_TOKENS = 20
BATCH_CELLS = {"cpu": 12_000, "cuda": 40_000}
"""Source tokens times beam width."""


class Translator:
    """Loads a model's folder, on a GPU if there is one and `device` is not given. `fast` searches in bfloat16."""

    def __init__(
        self,
        folder: str | Path,
        decoding: DecodingSettings | None = None,
        device: str | None = None,
        fast: bool = False,
    ) -> None:
        self.model, self.taggings = load_model(Path(folder))
        if not self.taggings:
            raise InputError(f"{folder} is only pre-trained. Give a folder named under `model` in results.json.")
        self.model.to(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        for module in self.model.modules():
            if isinstance(module, torch.nn.Linear):  # stored by columns, small matrices multiply faster on a CPU
                module.weight.data = module.weight.data.T.contiguous().T
        self.decoding, self._fast = decoding or DecodingSettings(), fast

    def translate(
        self,
        lines: Sequence[str],
        to: str | None = None,
        source: str | None = None,
        progress: Callable[[float], None] = lambda share: None,
    ) -> list[str]:
        """A blank line gives a blank line. `to` may be left out if the model writes one language."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines")
        if to is None and len(self.taggings) > 1:
            raise InputError(f"say which language to translate to: {', '.join(self.taggings)}.")
        vocabulary, decoding = self.model.vocabulary, self.decoding
        prefix, start = tag_ids(choose_tagging(self.taggings, source, to or next(iter(self.taggings))), vocabulary)
        rows = vocabulary.encode([line.strip() for line in lines])
        for line, row in zip(lines, rows, strict=True):
            if len(row) > MAX_SOURCE_TOKENS:
                raise InputError(
                    f"the line that starts {line[:40]!r} has {len(row):,} tokens; the limit is {MAX_SOURCE_TOKENS:,}. "
                    "Put each sentence on a line of its own."
                )
        outputs = [""] * len(lines)
        todo = [index for index, row in enumerate(rows) if row]
        cells = BATCH_CELLS.get(self.model.device.type, BATCH_CELLS["cpu"]) // decoding.beam
        groups = length_groups([len(rows[index]) + 1 for index in todo], cells)
        for done, group in enumerate(groups, 1):
            batch = [todo[member] for member in group]
            sources = [[*prefix, *rows[index], END] for index in batch]
            limits = [int(decoding.max_length_ratio * len(rows[index])) + EXTRA_TOKENS for index in batch]
            found = beam_search(self.model, sources, limits, start, decoding.beam, decoding.length_penalty, self._fast)
            for index, tokens in zip(batch, found, strict=True):
                outputs[index] = vocabulary.decode(tokens).strip()
            progress(done / len(groups))
        return outputs
