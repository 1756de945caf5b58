"""Steps from checked text to token arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...datasets.language import parse_language
from ...datasets.ragged import write_ragged
from ...datasets.settings import VocabularySettings
from ...datasets.subsampling import subsample
from ...datasets.vocabulary import END, UNKNOWN, learn_vocabulary
from ..graph.job import Job
from ..graph.outputs import Output, Ref
from ..graph.step import Step
from .outputs import Kept, Pieces, Text, Tokens, kept_lines
from .sharded import ByShard


def drawn_lines(job: Job, texts: Sequence[Kept[Text]], most: int, language: str) -> Iterator[str]:
    """A random sample of the kept lines of one language's texts."""
    masks = [job[kept.keep].array() if kept.keep else np.ones(job[kept.text].lines, bool) for kept in texts]
    drawn = subsample(np.concatenate(masks), most, 0, language)
    for kept, mask in zip(texts, np.split(drawn, np.cumsum(list(map(len, masks)))[:-1]), strict=True):
        yield from compress(job[kept.text], mask)


@dataclass(frozen=True, kw_only=True)
class LearnVocabulary(Step[Pieces]):
    kind, version, output = "vocabulary", 2, Pieces

    texts: dict[str, list[Kept[Text]]]
    """By language."""
    vocabulary: VocabularySettings
    tags: list[str]

    def run(self, job: Job) -> Pieces:
        most, languages = self.vocabulary.lines_per_language, sorted(self.texts)
        samples = {language: drawn_lines(job, self.texts[language], most, language) for language in languages}
        japanese = [language for language in languages if parse_language(language).is_japanese]
        learnt = learn_vocabulary(samples, self.tags, self.vocabulary, japanese)
        learnt.save(job.out)
        return Pieces(pieces=learnt.pieces)


@dataclass(frozen=True, kw_only=True)
class Encode(ByShard[Tokens]):
    kind, output = "encode", Tokens

    vocabulary: Ref[Pieces]

    def run_shard(self, job: Job) -> Tokens:
        rows = job[self.vocabulary].vocabulary().encode([line.strip() for line in job[self.text]])
        write_ragged(job.out, rows)
        return Tokens(tokens=sum(map(len, rows)))


@dataclass(frozen=True, kw_only=True)
class OutputLayer(Output):
    def pieces(self) -> list[int]:
        return np.load(self.files.path("pieces.npy")).tolist()


@dataclass(frozen=True, kw_only=True)
class FindPieces(Step[OutputLayer]):
    """Those that occur in some texts, for a model that is to write no others."""

    kind, output = "pieces", OutputLayer

    texts: list[Kept[Tokens]]

    def run(self, job: Job) -> OutputLayer:
        found = (job[kept.text].ragged().distinct(kept_lines(job, kept)) for kept in self.texts)
        np.save(job.out / "pieces.npy", np.unique(np.concatenate([[UNKNOWN, END], *found])))
        return OutputLayer()
