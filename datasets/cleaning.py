"""Decides which training lines to keep. The text itself is never changed."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

OVERLAP = "in dev or test"
PROFILE = np.dtype([("fingerprint", "<u8"), ("characters", "<i4")])
"""All that cleaning needs of a line. A blank one has no characters."""
_BLOCK_LINES = 1 << 20


class _LettersOnly(dict[int, int | None]):
    """A table for `str.translate` that keeps letters, digits and marks, which are vowels in many scripts."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else None
        return self[code]


_LETTERS_ONLY = _LettersOnly()


def fingerprint(line: str) -> str:
    """What two lines share if they differ only in case, character width, spacing or punctuation."""
    return unicodedata.normalize("NFKC", line).casefold().translate(_LETTERS_ONLY) or line.strip()


def profile(lines: Sequence[str]) -> np.ndarray:
    profiles = np.empty(len(lines), PROFILE)
    hashes = (hashlib.blake2b(fingerprint(line).encode(), digest_size=8).digest() for line in lines)
    profiles["fingerprint"] = np.frombuffer(b"".join(hashes), "<u8")
    profiles["characters"] = [len(line) if line.strip() else 0 for line in lines]
    return profiles


def _blocks(lines: int) -> Iterator[slice]:
    return (slice(start, min(lines, start + _BLOCK_LINES)) for start in range(0, lines, _BLOCK_LINES))


def _among(profiles: np.ndarray, few: np.ndarray) -> np.ndarray:
    """Which of many lines are also among a few. Blank lines match nothing."""
    known = np.unique(few["fingerprint"][few["characters"] > 0])
    found = np.zeros(len(profiles), bool)
    for block in _blocks(len(profiles)) if len(known) else ():
        prints = profiles["fingerprint"][block]
        found[block] = known.take(known.searchsorted(prints), mode="clip") == prints
    return found


def keep_mask(
    sides: Sequence[np.ndarray], held_out: Sequence[np.ndarray], max_characters: int, lines: range, keep_overlap: bool
) -> tuple[np.ndarray, dict[str, int]]:
    """Whether to keep each row of a corpus, and how many had each fault; a row counts under its first.

    `sides` are the profiles of its languages, and `held_out` those of each one's dev and test sentences. Only rows
    whose index is in `lines` can be kept.
    """
    outside = np.ones(len(sides[0]), bool)
    outside[lines.start : lines.stop] = False
    faults = {
        "outside the slice": outside,
        "empty": np.any([side["characters"] == 0 for side in sides], axis=0),
        "too long": np.any([side["characters"] > max_characters for side in sides], axis=0),
        OVERLAP: np.any([_among(side, few) for side, few in zip(sides, held_out, strict=True)], axis=0),
    }
    keep, counts = np.ones_like(outside), Counter[str]()
    for reason, faulty in faults.items():
        counts[reason] = int((keep & faulty).sum())
        if not (keep_overlap and reason == OVERLAP):
            keep &= ~faulty
    return keep, dict(+counts)


def seen_in(evaluation: np.ndarray, training: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which dev or test lines are in a training text as it was read, and which in the lines that it keeps."""
    shared = _among(training, evaluation)
    return _among(evaluation, training[shared]), _among(evaluation, training[shared & keep])
