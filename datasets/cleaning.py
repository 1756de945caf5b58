"""Decides which training lines to keep. The text itself is never changed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


def fingerprint(line: str) -> str:
    """What two lines share if they differ only in case, character width, spacing or punctuation."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", unicodedata.normalize("NFKC", line).casefold()) or line.strip()


def keep_mask(
    rows: Iterable[Sequence[str]], held_out: Sequence[set[str]], max_characters: int, lines: range
) -> tuple[np.ndarray, dict[str, int]]:
    """Whether to keep each row, and how many were dropped for each reason.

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
            return "in dev or test"
        return None

    keep, dropped = bytearray(), Counter[str]()
    for index, row in enumerate(rows):
        reason = fault(index, row)
        keep.append(reason is None)
        if reason:
            dropped[reason] += 1
    return np.frombuffer(keep, dtype=bool), dict(dropped)
