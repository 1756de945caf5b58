"""Which language each line is in: langdetect's label with seed 0, worked out for many lines at once.

langdetect multiplies the probabilities of randomly drawn character n-grams until one language is all but certain,
and averages seven such walks. Seeded, it restarts the same random numbers for every line. So all lines can walk in
step over one array of them, and get the labels of its own loop in a fraction of the time.
"""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from langdetect.detector import Detector
from langdetect.detector_factory import PROFILES_DIRECTORY
from langdetect.utils.ngram import NGram

UNKNOWN = "unknown"

_WALKS, _CHECK_EVERY, _MAX_CHARACTERS = 7, 5, 10_000
_BLOCK_LINES = 1000
_WINDOW = 24
"""Random numbers that each line takes at a time."""
_SPACE, _CODE_BITS = ord(" "), 21
_LATIN, _BEYOND_LATIN = re.compile("[A-z]+"), re.compile("[^\0-\u02ff]+")


def _language(profile: Path) -> str:
    return profile.name.partition("-")[0]  # zh-cn, zh-tw


@cache
def _profiles() -> list[Path]:
    return sorted(Path(PROFILES_DIRECTORY).iterdir())


def all_languages() -> list[str]:
    return sorted(set(map(_language, _profiles())))


def candidates(expected: str, among: Sequence[str] | None) -> list[str]:
    """The languages that langdetect may answer; none if it does not know the expected one.

    They are limited to `among`, since short sentences are often given to some language that never occurs, unless
    that would leave no choice.
    """
    known = all_languages()
    limited = [language for language in known if language in (among or ())]
    return [] if expected not in known else limited if len(limited) > 1 else known


@cache
def _table(profiles: tuple[Path, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams as sorted numbers, and their probabilities: [n-grams], [n-grams, profiles]."""
    own = []
    for profile in (json.loads(path.read_bytes()) for path in profiles):
        codes = np.array(list(profile["freq"]), "U3").view(np.uint32).reshape(-1, 3).astype(np.int64)
        totals = np.array(profile["n_words"])[(codes > 0).sum(1) - 1]
        own.append((codes @ (1 << _CODE_BITS * np.arange(3)), np.array(list(profile["freq"].values())) / totals))
    ngrams = np.unique(np.concatenate([keys for keys, _ in own]))
    probabilities = np.zeros((len(ngrams), len(profiles)))
    for column, (keys, values) in enumerate(own):
        probabilities[ngrams.searchsorted(keys), column] = values
    return ngrams, probabilities


@cache
def _random_words() -> np.ndarray:
    """More than the longest walks can use up."""
    return np.frombuffer(Random(0).randbytes(4 << 15), "<u4").astype(np.int64)


def _cleaned(line: str) -> str:
    line = Detector.URL_RE.sub(" ", line)
    line = NGram.normalize_vi(Detector.MAIL_RE.sub(" ", line) if "@" in line else line)[:_MAX_CHARACTERS]
    if not line.isascii() and 2 * len("".join(_LATIN.findall(line))) < len("".join(_BEYOND_LATIN.findall(line))):
        return _LATIN.sub("", line)
    return line


def _ngrams(lines: Sequence[str], known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each known n-gram of the lines, in order, and how many each line has."""
    texts = [f" {_cleaned(line)}" for line in lines]
    characters, places = np.unique(np.frombuffer("".join(texts).encode("utf-32-le"), "<u4"), return_inverse=True)
    folded = [NGram.normalize(chr(code)) for code in characters.tolist()]
    codes, upper = np.array(list(map(ord, folded)))[places], np.array(list(map(str.isupper, folded)))[places]
    before = np.roll(codes, 1)
    pairs = before | codes << _CODE_BITS
    keys = np.stack([codes, pairs, np.roll(codes, 2) | pairs << _CODE_BITS], axis=1)
    found = known.searchsorted(keys).clip(max=len(known) - 1)
    used = known[found] == keys
    used &= np.stack([codes != _SPACE, (codes != _SPACE) | (before != _SPACE), before != _SPACE], axis=1)
    starts = np.cumsum([0, *map(len, texts[:-1])])
    used[starts] = used[upper & np.roll(upper, 1)] = False  # the space that we put first; words in capitals
    return found[used], np.add.reduceat(used.sum(1), starts)


def _normal_pair(place: np.ndarray) -> np.ndarray:
    """What `random.gauss` makes of the four words at each place: [2, lines]."""
    words = _random_words()[place + np.arange(4)[:, None]]
    turn, uniform = ((words[::2] >> 5 << 26) + (words[1::2] >> 6)) / 2**53
    return np.sqrt(-2 * np.log(1 - uniform)) * np.stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])


def _beliefs(probabilities: np.ndarray, ngrams: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean of the walks' ends, for lines with `counts` n-grams each, none of them 0: [lines, profiles]."""
    lines, starts, shifts = len(counts), counts.cumsum() - counts, 32 - np.frexp(counts)[1]
    place, total, normal = np.zeros(lines, int), np.zeros((lines, probabilities.shape[1])), np.empty(0)
    for walk in range(_WALKS):
        if walk % 2 == 0:
            normal = _normal_pair(place)
            place += 4
        smoothing = (Detector.ALPHA_DEFAULT + normal[walk % 2, :] * Detector.ALPHA_WIDTH) / Detector.BASE_FREQ
        belief, taken, going = np.ones_like(total), np.zeros(lines, int), np.arange(lines)
        while len(going):
            # As in `random.choice`, a word's top bits are the draw, and one that is too large is passed over.
            draws = _random_words()[place[going] + np.arange(_WINDOW)[:, None]] >> shifts[going]  # [window, lines]
            valid = draws < counts[going]
            paths = probabilities.take(ngrams.take(starts[going] + draws * valid), axis=0)
            rows = paths.reshape(draws.size, -1)  # the same memory
            paths += smoothing[going, None].repeat(paths.shape[2], axis=1)  # numpy is slow along a short axis
            rows[np.flatnonzero(~valid)] = 1
            paths[0] *= belief[going]
            for step in range(1, _WINDOW):
                paths[step] *= paths[step - 1]
            index = taken[going] + valid.cumsum(0) - 1
            ends = valid & (index % _CHECK_EVERY == 0)
            checked = rows.take(np.flatnonzero(ends), axis=0).T.copy()
            certain = checked.max(0) > Detector.CONV_THRESHOLD * checked.sum(0)
            ends[ends.copy()] = certain | (index[ends] >= Detector.ITERATION_LIMIT)
            ended = ends.any(0)
            last = np.where(ended, ends.argmax(0), _WINDOW - 1), np.arange(len(going))
            belief[going], taken[going] = paths[last] / paths[last].sum(1, keepdims=True), index[last] + 1
            place[going] += last[0] + 1
            going = going[~ended]
        total += belief / _WALKS
    return total


def detect_languages(lines: Sequence[str], among: Sequence[str]) -> list[str]:
    """A line with no letters to go by is `unknown`."""
    profiles = tuple(profile for profile in _profiles() if _language(profile) in among)
    known, probabilities = _table(profiles)
    names, labels = np.array([*map(_language, profiles), UNKNOWN]), []
    for start in range(0, len(lines), _BLOCK_LINES):
        ngrams, counts = _ngrams(lines[start : start + _BLOCK_LINES], known)
        beliefs, best = _beliefs(probabilities, ngrams, counts[counts > 0]), np.full(len(counts), -1)
        best[counts > 0] = np.where(beliefs.max(1) > Detector.PROB_THRESHOLD, beliefs.argmax(1), -1)
        labels += names[best].tolist()
    return labels
