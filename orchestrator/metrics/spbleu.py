"""spBLEU (Goyal et al. 2022): BLEU on a SentencePiece model's pieces, as sacreBLEU's `flores` tokenisers give it."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...datasets.errors import InputError
from ..graph.step import unkeyed
from .bleu import Bleu
from .metric import Measurement, Scale
from .references import Segments

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

SPBLEU = Scale("spbleu", "spBLEU", "bleu")
MAX_MODEL_BYTES = 100_000_000


@lru_cache(2)
def _processor(model: str) -> SentencePieceProcessor:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor()
    processor.LoadFromSerializedProto(b64decode(model))
    return processor


@dataclass(frozen=True, kw_only=True, repr=False)
class SpBleu(Bleu):
    """Its `tokenize` names the model by its digest."""

    model: str = unkeyed()
    """The file itself, in Base64, since a worker may not have it."""

    @property
    def scale(self) -> Scale:
        return SPBLEU

    @property
    def tokeniser_signature(self) -> str:
        return self.tokenize

    def words(self, lines: Sequence[str]) -> list[list[str]]:
        pieces = _processor(self.model).EncodeAsPieces
        return [" ".join(pieces((line.lower() if self.lowercase else line).rstrip())).split() for line in lines]

    def _measure(self, segments: Segments) -> Measurement:
        """A row's precisions and length ratio are BLEU's, and these would take their place."""
        return replace(super()._measure(segments), details={})


@lru_cache(2)
def _from_content(content: bytes, lowercase: bool) -> SpBleu:
    """All of a plan's steps share one copy."""
    model = b64encode(content).decode()
    _processor(model)
    return SpBleu(tokenize=f"spm-{hashlib.sha256(content).hexdigest()[:16]}", lowercase=lowercase, model=model)


def spbleu(path: Path, lowercase: bool) -> SpBleu:
    if not path.is_file():
        raise InputError(f"scoring.spbleu_model: there is no file {path}.")
    no_model = InputError(f"scoring.spbleu_model: {path} is no SentencePiece model. Name the binary `.model` file.")
    if not 0 < path.stat().st_size <= MAX_MODEL_BYTES:
        raise no_model
    try:
        return _from_content(path.read_bytes(), lowercase)
    except OSError as error:
        raise InputError(f"scoring.spbleu_model: {path} cannot be read: {error.strerror}.") from None
    except RuntimeError:
        raise no_model from None
