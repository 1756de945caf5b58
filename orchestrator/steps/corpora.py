"""Steps that measure a corpus, and choose the lines to train on."""

from dataclasses import dataclass

import numpy as np

from ...datasets import cleaning
from ...datasets.errors import InputError
from ...datasets.ragged import write_records
from ...datasets.subsampling import subsample
from ...datasets.text import passages
from ..graph.job import Job
from ..graph.outputs import Output, Ref
from ..graph.step import Step
from ..metrics.off_target import all_languages, detect_languages
from .outputs import Kept, Mask, Profiles, Text
from .sharded import ByShard

_PASSAGES = 20
_PASSAGE_CHARACTERS = 400


@dataclass(frozen=True, kw_only=True)
class Profile(ByShard[Profiles]):
    """Reduces each line to a hash and a length, so that a new test set costs no pass over the training text."""

    kind, output = "profile", Profiles

    def run_shard(self, job: Job) -> Profiles:
        write_records(job.out, cleaning.profile(list(job[self.text])))
        return Profiles()


@dataclass(frozen=True, kw_only=True)
class Measures(Output):
    """Of a text's lines, in characters."""

    median: float
    mean: float
    longest: int
    blank: int = 0
    languages: list[str]
    """Of some passages, on which langdetect is far surer than on sentences."""


@dataclass(frozen=True, kw_only=True)
class Survey(Step[Measures]):
    kind, version, output = "survey", 2, Measures

    text: Ref[Text]
    profiles: Ref[Profiles]

    def run(self, job: Job) -> Measures:
        characters, files = job[self.profiles].records()["characters"], job[self.text].files
        sample = passages(list(map(files.path, files.names)), len(characters), _PASSAGES, _PASSAGE_CHARACTERS)
        return Measures(
            median=float(np.median(characters)),
            mean=float(characters.mean()),
            longest=int(characters.max()),
            blank=int((characters == 0).sum()),
            languages=detect_languages(sample, all_languages()),
        )


@dataclass(frozen=True)
class TrainingSide:
    profiles: Ref[Profiles]
    held_out: list[Ref[Profiles]]
    """The dev and test text in its language."""


@dataclass(frozen=True, kw_only=True)
class Clean(Step[Mask]):
    kind, version, output = "clean", 2, Mask

    sides: list[TrainingSide]
    max_characters: int
    slice: tuple[int, int] | None
    keep_overlap: bool

    def run(self, job: Job) -> Mask:
        sides = [job[side.profiles].records() for side in self.sides]
        held_out = [
            np.concatenate([cleaning.profile([]), *(job[profiles].records() for profiles in side.held_out)])
            for side in self.sides
        ]
        lines = range(*self.slice or (2**62,))
        keep, dropped = cleaning.keep_mask(sides, held_out, self.max_characters, lines, self.keep_overlap)
        overlap_kept = dropped.pop(cleaning.OVERLAP, 0) if self.keep_overlap else 0
        if not keep.any():
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
            raise InputError(f"{self.label}: no line is left to train on ({reasons}).")
        np.save(job.out / "keep.npy", keep)
        return Mask(kept=int(keep.sum()), dropped=dropped, overlap_kept=overlap_kept)


@dataclass(frozen=True, kw_only=True)
class Sample(Step[Mask]):
    kind, output = "sample", Mask

    keep: Ref[Mask]
    size: int
    seed: int
    corpus: str

    def run(self, job: Job) -> Mask:
        keep = subsample(job[self.keep].array(), self.size, self.seed, self.corpus)
        np.save(job.out / "keep.npy", keep)
        return Mask(kept=int(keep.sum()))


@dataclass(frozen=True, kw_only=True)
class Overlap(Output):
    """The dev or test rows of which some side is in the training text."""

    as_read: int
    as_kept: int


@dataclass(frozen=True)
class HeldOutSide:
    profiles: Ref[Profiles]
    training: list[Kept[Profiles]]
    """In its language."""


@dataclass(frozen=True, kw_only=True)
class FindOverlap(Step[Overlap]):
    kind, output = "overlap", Overlap

    sides: list[HeldOutSide]

    def run(self, job: Job) -> Overlap:
        seen = np.zeros((2, len(job[self.sides[0].profiles].records())), bool)
        for side in self.sides:
            for training in side.training:
                assert training.keep
                records = job[training.text].records()
                seen |= cleaning.seen_in(job[side.profiles].records(), records, job[training.keep].array())
        return Overlap(as_read=int(seen[0].sum()), as_kept=int(seen[1].sum()))


@dataclass(frozen=True, kw_only=True)
class Shared(Output):
    """The distinct sentences that a test set has in common with a dev set."""

    sentences: int
    share: float
    """Of the smaller of the two."""


def shared_sentences(dev: np.ndarray, test: np.ndarray) -> Shared:
    one, other = (np.unique(profiles["fingerprint"][profiles["characters"] > 0]) for profiles in (dev, test))
    both = len(np.intersect1d(one, other))
    return Shared(sentences=both, share=both / max(1, min(len(one), len(other))))


@dataclass(frozen=True, kw_only=True)
class FindShared(Step[Shared]):
    kind, output = "shared", Shared

    dev: Ref[Profiles]
    test: Ref[Profiles]

    def run(self, job: Job) -> Shared:
        return shared_sentences(job[self.dev].records(), job[self.test].records())
