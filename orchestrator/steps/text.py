"""Steps from checked text to token arrays."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from ...datasets.language import parse_language
from ...datasets.ragged import Ragged, write_ragged
from ...datasets.settings import VocabularySettings
from ...datasets.subsampling import subsample
from ...datasets.text import sharded_lines
from ...datasets.vocabulary import END, UNKNOWN, Vocabulary, learn_vocabulary
from .job import Info, Job


def sample(job: Job, size: int, seed: int, corpus: str) -> Info:
    keep = subsample(job.mask("keep"), size, seed, corpus)
    np.save(job.out / "keep.npy", keep)
    return {"kept": int(keep.sum())}


def vocabulary(job: Job, settings: VocabularySettings, corpora: dict[str, int], tags: list[str]) -> Info:
    """Inputs: `LANGUAGE text N` and `LANGUAGE keep N`, for N below that language's number of `corpora`."""

    def chosen(language: str) -> Iterator[str]:
        masks = [job.mask(f"{language} keep {index}") for index in range(corpora[language])]
        drawn = subsample(np.concatenate(masks), settings.lines_per_language, 0, language)
        for index, mask in enumerate(np.split(drawn, np.cumsum([len(mask) for mask in masks])[:-1])):
            yield from compress(sharded_lines(job.inputs[f"{language} text {index}"]), mask)

    japanese = [language for language in corpora if parse_language(language).is_japanese]
    learnt = learn_vocabulary({language: chosen(language) for language in sorted(corpora)}, tags, settings, japanese)
    learnt.save(job.out)
    return {"pieces": learnt.pieces}


def encode(job: Job) -> Info:
    rows = Vocabulary.load(job.inputs["vocabulary"]).encode([line.strip() for line in job.lines("text")])
    write_ragged(job.out, rows)
    return {"tokens": sum(map(len, rows))}


def pieces(job: Job, corpora: int) -> Info:
    """Inputs: `tokens N` and `keep N`, for N below the number of `corpora`."""
    found = (Ragged(job.inputs[f"tokens {n}"]).distinct(np.flatnonzero(job.mask(f"keep {n}"))) for n in range(corpora))
    np.save(job.out / "pieces.npy", np.unique(np.concatenate([[UNKNOWN, END], *found])))
    return {}
