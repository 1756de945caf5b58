"""The words of a line, by sacreBLEU's tokenisers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from .libraries import BySacrebleu

if TYPE_CHECKING:
    from sacrebleu.tokenizers.tokenizer_base import BaseTokenizer


@cache
def sacrebleu_tokeniser(tokenize: str) -> BaseTokenizer:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(tokenize=tokenize).tokenizer


@lru_cache(1 << 16)
def _tokenised(text: str, tokenize: str) -> list[str]:
    return sacrebleu_tokeniser(tokenize)(text.rstrip()).split()


@lru_cache(1 << 16)
def _words(line: str, tokenize: str) -> list[str]:
    if tokenize != "13a":
        return _tokenised(line, tokenize)
    # No rule of 13a looks past a space, and most words have been seen before.
    return [token for word in line.split(" ") for token in _tokenised(word, tokenize)]


@dataclass(frozen=True, kw_only=True)
class OnWords(BySacrebleu):
    tokenize: str = "13a"
    lowercase: bool = False

    @property
    def tokeniser_signature(self) -> str:
        return sacrebleu_tokeniser(self.tokenize).signature()

    def words(self, lines: Sequence[str]) -> list[list[str]]:
        return [_words(line.lower() if self.lowercase else line, self.tokenize) for line in lines]
