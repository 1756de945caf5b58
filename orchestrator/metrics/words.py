"""The words of a line, by sacreBLEU's tokenisers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...datasets.errors import InputError

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU


@cache
def sacrebleu_version() -> str:
    return version("sacrebleu")


@dataclass(frozen=True, kw_only=True)
class BySacrebleu:
    lowercase: bool = False
    sacrebleu: str = field(default_factory=lambda: sacrebleu_version())
    """Part of each score's key, so that an upgrade leaves no table with two signatures."""

    def check_version(self) -> None:
        if (found := sacrebleu_version()) != self.sacrebleu:
            raise InputError(f"a worker has sacreBLEU {found}, but the sweep was planned with {self.sacrebleu}.")


@cache
def sacrebleu_bleu(tokenize: str, lowercase: bool) -> BLEU:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(lowercase=lowercase, tokenize=tokenize, references=[[""]])  # the signature counts the references


@lru_cache(1 << 16)
def _tokenised(text: str, tokenize: str) -> list[str]:
    return sacrebleu_bleu(tokenize, False).tokenizer(text.rstrip()).split()


@lru_cache(1 << 16)
def _words(line: str, tokenize: str) -> list[str]:
    if tokenize != "13a":
        return _tokenised(line, tokenize)
    # No rule of 13a looks past a space, and most words have been seen before.
    return [token for word in line.split(" ") for token in _tokenised(word, tokenize)]


@dataclass(frozen=True, kw_only=True)
class OnWords(BySacrebleu):
    tokenize: str = "13a"

    def words(self, lines: Sequence[str]) -> list[list[str]]:
        self.check_version()
        return [_words(line.lower() if self.lowercase else line, self.tokenize) for line in lines]
