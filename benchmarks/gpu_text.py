"""The GPU benchmark's corpora, prepared with nothing but SentencePiece: a GPU machine may lack MeCab and xopen."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bench import Bench
from sacrebleu import corpus_bleu

from mtsweep.datasets.ragged import Ragged, write_ragged
from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.vocabulary import END, START, Vocabulary, learn_vocabulary
from mtsweep.objectives.tags import reserved_tags
from mtsweep.objectives.translation import Bitext, TranslationBatches

LANGUAGES = ("ja", "en")


@dataclass(frozen=True)
class Text:
    """Japanese to English. `sources` and `references` are the test set."""

    folder: Path
    vocabulary: Vocabulary
    sources: list[list[int]]
    references: list[str]

    def bitext(self, pairs: int | None = None) -> Bitext:
        source, target = (Ragged(self.folder / language) for language in LANGUAGES)
        return Bitext(source, target, np.arange(len(source))[:pairs], [], START)

    def batches(self, tokens: int, pairs: int | None = None) -> TranslationBatches:
        return TranslationBatches([self.bitext(pairs)], tokens, 1, 1)

    def bleu(self, outputs: list[list[int]]) -> float:
        return corpus_bleu([self.vocabulary.decode(output).strip() for output in outputs], [self.references]).score


def prepared(bench: Bench, corpus: str, pieces: int, pairs: int | None, test_pairs: int | None) -> Text:
    def lines(split: str, language: str) -> list[str]:
        text = gzip.decompress((bench.data / corpus / f"{split}.{language}.gz").read_bytes()).decode()
        return [line.strip() for line in text.removesuffix("\n").split("\n")][
            : pairs if split == "train" else test_pairs
        ]

    def encode(folder: Path) -> None:
        source, target = text = [lines("train", language) for language in LANGUAGES]
        tags, settings = reserved_tags(LANGUAGES), VocabularySettings(pieces)
        vocabulary = learn_vocabulary({"source": source, "target": target}, tags, settings)  # "ja" would call MeCab
        vocabulary.save(folder)
        for language, side in zip(LANGUAGES, text, strict=True):
            (folder / language).mkdir(exist_ok=True)
            write_ragged(folder / language, vocabulary.encode(side))

    bench.kept(f"text/{corpus}", encode)
    vocabulary = Vocabulary.load(folder := bench.folder(f"text/{corpus}"))
    sources = [[*row, END] for row in vocabulary.encode(lines("test", "ja"))]
    return Text(folder, vocabulary, sources, lines("test", "en"))
