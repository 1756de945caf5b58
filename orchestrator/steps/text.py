"""Steps from a user's files to token arrays."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from ...datasets.cleaning import OVERLAP, fingerprint, keep_mask
from ...datasets.errors import InputError
from ...datasets.ragged import write_ragged
from ...datasets.settings import VocabularySettings
from ...datasets.subsampling import subsample
from ...datasets.text import read_lines, sharded_lines, write_shards
from ...datasets.vocabulary import Vocabulary, learn_vocabulary
from ..store import file_digest
from .job import Info, Job


def read(job: Job) -> Info:
    counts = []

    def lines() -> Iterator[str]:
        for file in job.step.files:
            counts.append(0)
            for line in read_lines(Path(file.path)):
                counts[-1] += 1
                yield line
            if file_digest(Path(file.path)) != file.digest:
                raise InputError(f"{file.path} changed while it was being read. Run again.")

    return {"lines": write_shards(job.out, lines()), "lines_by_file": counts}


def clean(
    job: Job, languages: list[str], max_characters: int, slice: tuple[int, int] | None, keep_overlap: bool
) -> Info:
    """Inputs: `LANGUAGE` for each side, and `LANGUAGE held out N` for its dev and test text."""
    held_out = [
        {fingerprint(line) for name in job.inputs if name.startswith(f"{language} ") for line in job.lines(name)}
        for language in languages
    ]
    rows = zip(*(sharded_lines(job.inputs[language]) for language in languages), strict=True)
    keep, dropped = keep_mask(rows, held_out, max_characters, range(*slice or (2**62,)), keep_overlap)
    overlap_kept = dropped.pop(OVERLAP, 0) if keep_overlap else 0
    if not keep.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(f"{job.step.label}: no line is left to train on ({reasons}).")
    np.save(job.out / "keep.npy", keep)
    return {"kept": int(keep.sum()), "dropped": dropped, "overlap_kept": overlap_kept}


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

    learnt = learn_vocabulary({language: chosen(language) for language in sorted(corpora)}, tags, settings)
    learnt.save(job.out)
    return {"pieces": learnt.pieces}


def encode(job: Job) -> Info:
    rows = Vocabulary.load(job.inputs["vocabulary"]).encode([line.strip() for line in job.lines("text")])
    write_ragged(job.out, rows)
    return {"tokens": sum(map(len, rows))}
