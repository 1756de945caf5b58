"""A language detector learnt from a sweep's own text: multinomial naive Bayes on character 1- to 5-grams.

Plain naive Bayes favours the language with the most text, which has met more of the rare n-grams. So all counts are
scaled down to those of the language with the least. Case, digits and punctuation are left out, as they tell more of
a corpus than of its language. Only learning needs scikit-learn.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from .off_target import UNKNOWN, script_of

LINES_PER_LANGUAGE = 5000

_LONGEST_NGRAM = 5
_LEARNT_CHARACTERS, _DETECTED_CHARACTERS = 200, 2000
"""Of each line."""
_FEATURES_PER_LANGUAGE = 30_000
_SMOOTHING = 0.3
_LEAST_TOTAL = 4000
"""The counts of about 20 short lines. Scaled down any further, they would drown in the smoothing."""
_LEAST_SCRIPT_SHARE = 0.01
"""Of a language's letters. A script with fewer is one that it only quotes."""


@cache
def _folded(character: str) -> str:
    if character in "'’":
        return "'"
    return character if character == "-" or unicodedata.category(character)[0] in "LM" else " "


def _words(line: str, characters: int) -> str:
    """With one space around each."""
    folded = "".join(map(_folded, unicodedata.normalize("NFKC", line).casefold()))
    return f" {' '.join(folded.split())[:characters]} "


def _scripts(words: str) -> list[str]:
    """Of each letter. As features they stand in for letters that were never seen; no n-gram has their capitals."""
    return [script_of(character) for character in words if character.isalpha()]


def _ngrams(words: str) -> list[str]:
    sizes = range(1, _LONGEST_NGRAM + 1)
    return [words[start : start + size] for size in sizes for start in range(len(words) - size + 1)]


@dataclass(frozen=True, eq=False)
class Detector:
    labels: list[str]
    scripts: list[str]
    """Those that its languages are written in."""
    features: dict[str, int]
    """The row of each in `weights`."""
    weights: np.ndarray
    """Log probabilities: [features, labels]."""

    def detect(self, lines: Sequence[str]) -> list[str]:
        """A line is `UNKNOWN` if it has no letters, or if most are of scripts that none of the languages has."""
        return [self._label(_words(line, _DETECTED_CHARACTERS)) for line in lines]

    def _label(self, words: str) -> str:
        scripts = _scripts(words)
        if not scripts or 2 * sum(script in self.scripts for script in scripts) < len(scripts):
            return UNKNOWN
        rows = [row for row in map(self.features.get, scripts + _ngrams(words)) if row is not None]
        return self.labels[self.weights[rows].sum(0, dtype=np.float64).argmax()]

    def save(self, folder: Path) -> None:
        names = {"labels": self.labels, "scripts": self.scripts, "features": list(self.features)}
        encoded = np.frombuffer(json.dumps(names, ensure_ascii=False).encode(), np.uint8)
        np.savez_compressed(folder / "detector.npz", names=encoded, weights=self.weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "detector.npz") as file:
            names, weights = json.loads(file["names"].tobytes()), file["weights"]
        features = {feature: row for row, feature in enumerate(names["features"])}
        return cls(names["labels"], names["scripts"], features, weights)


def _count(lines: Sequence[str]) -> tuple[Counter[str], set[str]]:
    """A language's commonest features, and its scripts. A line that is repeated counts once."""
    ngrams, scripts = Counter[str](), Counter[str]()
    for words in dict.fromkeys(_words(line, _LEARNT_CHARACTERS) for line in lines):
        if letters := _scripts(words):
            scripts.update(letters)
            ngrams.update(_ngrams(words))
    usual = {script for script, count in scripts.items() if count >= _LEAST_SCRIPT_SHARE * scripts.total()}
    return scripts + Counter(dict(ngrams.most_common(_FEATURES_PER_LANGUAGE))), usual


def learn_detector(text: Mapping[str, Sequence[str]]) -> Detector:
    """`text` has up to `LINES_PER_LANGUAGE` lines for each label. A label whose lines have no letters is left out."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.naive_bayes import MultinomialNB

    counts, scripts = {}, set()
    for label in sorted(text):
        features, usual = _count(text[label])
        if features:
            counts[label] = features
            scripts |= usual
    if not counts:
        return Detector([], [], {}, np.empty((0, 0), np.float32))
    totals = np.array([features.total() for features in counts.values()])
    vectoriser, model = DictVectorizer(), MultinomialNB(alpha=_SMOOTHING, fit_prior=False)
    scales = max(totals.min(), _LEAST_TOTAL) / totals
    model.fit(vectoriser.fit_transform(counts.values()), np.arange(len(counts)), sample_weight=scales)
    rows = {feature: row for row, feature in enumerate(vectoriser.feature_names_)}
    return Detector(list(counts), sorted(scripts), rows, np.ascontiguousarray(model.feature_log_prob_.T, np.float32))
