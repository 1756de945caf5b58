"""Steps that read a user's files, measure them, and choose the lines to train on."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ...datasets import cleaning
from ...datasets.errors import InputError
from ...datasets.formats import estimate_size, sentences
from ...datasets.formats.reading import File, Reading
from ...datasets.ragged import Ragged, write_records
from ...datasets.text import passages, write_shards
from ...datasets.traits import count_traits
from ..evidence.off_target import all_languages, detect_languages
from ..storage.integrity import file_digest
from .job import Info, Job

_BLOCK_LINES = 25_000
_TRAIT_LINES = 2_000
"""Of each block, about so many lines are searched for other tools' marks."""
_PASSAGES = 20
_PASSAGE_CHARACTERS = 400


def read(job: Job, readings: list[Reading], limit: int | None) -> Info:
    files = [File(Path(file.path), reading) for file, reading in zip(job.step.files, readings, strict=True)]
    counts: list[int] = []
    traits: list[Counter[str]] = []

    def blocks() -> Iterator[list[str]]:
        for file, planned in zip(files, job.step.files, strict=True):
            left = None if limit is None else limit - sum(counts)
            if left == 0:
                return
            counts.append(0)
            traits.append(Counter())
            expected, lines = estimate_size(File(file.path, file.reading))[0], islice(sentences(file), left)
            while block := list(islice(lines, _BLOCK_LINES)):
                counts[-1] += len(block)
                traits[-1] += count_traits(block[:: max(1, len(block) // _TRAIT_LINES)])
                share = (len(counts) - 1 + min(1, counts[-1] / max(1, expected))) / len(files)
                job.progress(max(share, sum(counts) / limit) if limit else share)
                yield block
            if file_digest(file.path) != planned.digest:
                raise InputError(f"{file.path} changed while it was being read. Run again.")

    return {
        "lines": write_shards(job.out, chain.from_iterable(blocks())),
        "lines_by_file": counts,
        "traits_by_file": traits,
        "overlong_by_file": [file.first_overlong for file in files],
        "documents_by_file": [file.documents for file in files],
        "notes": sum((file.notes for file in files[1:]), +files[0].notes),
    }


def profile(job: Job) -> Info:
    write_records(job.out, cleaning.profile(job.lines("text")))
    return {}


def _profiles(job: Job, name: str) -> np.ndarray:
    return Ragged(job.inputs[name]).records(cleaning.PROFILE)


def survey(job: Job) -> Info:
    """Languages are told from passages, on which langdetect is far surer than on sentences."""
    characters = _profiles(job, "profile")["characters"]
    sample = passages(job.inputs["text"], len(characters), _PASSAGES, _PASSAGE_CHARACTERS)
    return {
        "median": float(np.median(characters)),
        "mean": float(characters.mean()),
        "longest": int(characters.max()),
        "languages": detect_languages(sample, all_languages()),
    }


def clean(
    job: Job, languages: list[str], max_characters: int, slice: tuple[int, int] | None, keep_overlap: bool
) -> Info:
    """Inputs: the profiles `LANGUAGE` of each side, and `LANGUAGE held out N` of its dev and test text."""
    held_out = [
        np.concatenate([cleaning.profile([]), *(_profiles(job, n) for n in job.inputs if n.startswith(f"{language} "))])
        for language in languages
    ]
    sides = [_profiles(job, language) for language in languages]
    keep, dropped = cleaning.keep_mask(sides, held_out, max_characters, range(*slice or (2**62,)), keep_overlap)
    overlap_kept = dropped.pop(cleaning.OVERLAP, 0) if keep_overlap else 0
    if not keep.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(f"{job.step.label}: no line is left to train on ({reasons}).")
    np.save(job.out / "keep.npy", keep)
    return {"kept": int(keep.sum()), "dropped": dropped, "overlap_kept": overlap_kept}


def overlap(job: Job, corpora: dict[str, int]) -> Info:
    """Counts the dev or test rows of which some side is in the training text: as read, and as kept.

    Inputs: the profiles `LANGUAGE`, and `LANGUAGE training N` with `LANGUAGE keep N` for N below its `corpora`.
    """
    seen = np.zeros((2, len(_profiles(job, next(iter(corpora))))), bool)
    for language, count in corpora.items():
        for index in range(count):
            training, keep = _profiles(job, f"{language} training {index}"), job.mask(f"{language} keep {index}")
            seen |= cleaning.seen_in(_profiles(job, language), training, keep)
    return {"as_read": int(seen[0].sum()), "as_kept": int(seen[1].sum())}
