"""Decides which training lines to keep. The text itself is never changed."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

OVERLAP = "in dev or test"


class _LettersOnly(dict[int, int | None]):
    """A table for `str.translate` that keeps letters, digits and marks, which are vowels in many scripts."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else None
        return self[code]


_LETTERS_ONLY = _LettersOnly()


def fingerprint(line: str) -> str:
    """What two lines share if they differ only in case, character width, spacing or punctuation."""
    return unicodedata.normalize("NFKC", line).casefold().translate(_LETTERS_ONLY) or line.strip()


def keep_mask(
    rows: Iterable[Sequence[str]], held_out: Sequence[set[str]], max_characters: int, lines: range, keep_overlap: bool
) -> tuple[np.ndarray, dict[str, int]]:
    """Whether to keep each row, and how many had each fault.

    A row has a line for each side of the corpus, and `held_out` has the fingerprints of each side's dev and test
    sentences. Only rows whose index is in `lines` can be kept.
    """

    def fault(index: int, row: Sequence[str]) -> str | None:
        if index not in lines:
            return "outside the slice"
        if not all(line.strip() for line in row):
            return "empty"
        if max(map(len, row)) > max_characters:
            return "too long"
        if any(seen and fingerprint(line) in seen for line, seen in zip(row, held_out, strict=True)):
            return OVERLAP
        return None

    keep, faults = bytearray(), Counter[str]()
    for index, row in enumerate(rows):
        reason = fault(index, row)
        keep.append(reason is None or (keep_overlap and reason == OVERLAP))
        if reason:
            faults[reason] += 1
    return np.frombuffer(keep, dtype=bool), dict(faults)
