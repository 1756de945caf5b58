"""What the steps on text make."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from ...datasets import cleaning
from ...datasets.ragged import Ragged
from ...datasets.text import stored_lines
from ...datasets.vocabulary import Vocabulary
from ..graph.job import Inputs
from ..graph.outputs import Output, Ref


@dataclass(frozen=True, kw_only=True)
class Text(Output):
    """Lines, whether a user gave them or a model wrote them. Each file is a shard. The lists are by the user's file."""

    lines: int = 0
    lines_by_file: list[int] = field(default_factory=list)
    documents_by_file: list[list[str]] = field(default_factory=list)
    traits_by_file: list[dict[str, int]] = field(default_factory=list)
    overlong_by_file: list[str | None] = field(default_factory=list)
    notes: dict[str, int] = field(default_factory=dict)
    """What its readers skipped or changed."""

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(stored_lines(self.files.path(name)) for name in self.files.names)


@dataclass(frozen=True, kw_only=True)
class Rows(Output):
    """A row of integers for each line of a text."""

    def ragged(self) -> Ragged:
        return Ragged(self.files.folder)


@dataclass(frozen=True, kw_only=True)
class Profiles(Rows):
    def records(self) -> np.ndarray:
        return self.ragged().records(cleaning.PROFILE)


@dataclass(frozen=True, kw_only=True)
class Tokens(Rows):
    tokens: int = 0

    def lengths(self) -> np.ndarray:
        """Of each line. The tokens themselves are not fetched."""
        return np.diff(np.load(self.files.path("offsets.npy")))


@dataclass(frozen=True, kw_only=True)
class Mask(Output):
    """Which lines of a corpus to train on."""

    kept: int
    dropped: dict[str, int] = field(default_factory=dict)
    overlap_kept: int = 0

    def array(self) -> np.ndarray:
        return np.load(self.files.path("keep.npy"))

    def lines(self) -> np.ndarray:
        return np.flatnonzero(self.array()).astype(np.int32)


@dataclass(frozen=True, kw_only=True)
class Pieces(Output):
    pieces: int

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.files.folder)


@dataclass(frozen=True)
class Kept[T: Output]:
    """The lines of one language's text, in some form, that a mask keeps. Without a mask, all of them."""

    text: Ref[T]
    keep: Ref[Mask] | None = None


def kept_text(inputs: Inputs, kept: Kept[Text]) -> Iterator[str]:
    lines = iter(inputs[kept.text])
    return compress(lines, inputs[kept.keep].array()) if kept.keep else lines


def kept_lines(inputs: Inputs, kept: Kept[Tokens]) -> np.ndarray:
    """Their numbers."""
    return inputs[kept.keep].lines() if kept.keep else np.arange(len(inputs[kept.text].lengths()), dtype=np.int32)
