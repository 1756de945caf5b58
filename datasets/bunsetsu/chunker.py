"""Where bunsetsu begin: one linear decision before each morpheme, from three morphemes on either side."""

from zlib import crc32

import numpy as np

from .linear import Atoms, Templates, cross
from .morphemes import FIELDS, Morphemes, Role

WINDOW = {"l3": -3, "l2": -2, "l1": -1, "r1": 0, "r2": 1, "r3": 2}
"""The candidate boundary lies between l1 and r1."""
HONORIFICS = [crc32(prefix.encode()) for prefix in "おご御"]

_LEFT = "l1.word, l1.lemma, l1.pos, l1.tag, l1.gloss, l1.script, l1.last"
_RIGHT = "r1.word, r1.lemma, r1.pos, r1.tag, r1.gloss, r1.script, r1.first"
TEMPLATES = Templates(
    [
        *cross(f",{_LEFT}", f",{_RIGHT}"),
        *cross("l1.major, l1.form", "r1.lemma, r1.pos, r1.major"),
        *cross("l1.word, l1.gloss, l1.tail", "r1.major"),
        *cross("l1.tag, l1.script", "r1.last, r1.tail"),
        *cross("l1.first, l1.tail", "r1.pos"),
        *cross(
            "l2.word, l2.gloss, l2.pos, l2.script, r2.word, r2.gloss, r2.pos, r2.script",
            ", l1.word, r1.word, l1.gloss r1.gloss, l1.pos r1.pos, l1.word r1.pos, l1.pos r1.lemma",
        ),
        *cross("l2.gloss, l2.word, l2.major, r2.gloss, r2.major", "l1.word r1.lemma, l1.script r1.script"),
        *cross("l3.gloss l2.gloss, l3.pos l2.pos, l3.word l2.pos", "l1.gloss, l1.word r1.major"),
        *cross("r2.gloss r3.gloss, r2.pos r3.pos, r2.pos r3.word", "r1.gloss, r1.word l1.major"),
        *cross("l2.gloss r2.gloss, l2.pos r2.pos, l2.major r2.major", "l1.gloss r1.gloss, l1.pos r1.pos"),
        *cross("l2.script r2.script", "l1.script r1.script"),
        *cross("spaced, bracket", "l1.pos r1.pos, l1.gloss, r1.gloss, l1.script r1.script, l1.major r1.major"),
        *cross("l1.role, l1.major, l1.form", ", r1.role, r1.major, r1.gloss, r1.role r2.role, r1.major r2.gloss"),
        *cross("r1.role, r1.major", ", l1.pos, l1.tag, l1.role l2.role, l1.major l2.gloss, l1.major l2.major"),
        *cross("honorific", "r1.lemma, r1.pos, l1.major r1.lemma, l1.major r1.major"),
        *cross("content.tag, content.lemma", "l1.gloss r1.lemma, l1.gloss r1.pos"),
        *cross("run_before, run_after, run_before run_after", "l1.pos r1.pos, l1.tag r1.tag"),
        *cross("after_run", "l1.tag, l1.word, l1.pos r1.pos, l1.gloss r1.lemma"),
    ],
    bits=21,
)


def boundary_atoms(morphemes: Morphemes) -> Atoms:
    """One decision for each morpheme. Beyond the ends of its line, every field is 0.

    The first morpheme of a line needs no decision, and its atoms mean nothing.
    """
    reach = max(map(abs, WINDOW.values()))
    place = np.arange(len(morphemes)) + reach * (morphemes.line + 1)
    atoms = {"spaced": morphemes.spaced, "bracket": _open_bracket(morphemes)}
    for field in FIELDS:
        padded = np.zeros(place[-1] + reach + 1, np.uint32)
        padded[place] = morphemes.records[field]
        atoms |= {f"{name}.{field}": padded[place + offset] for name, offset in WINDOW.items()}

    index, records = np.arange(len(morphemes)), morphemes.records
    closes_line = np.append(morphemes.opens_line[1:], True)
    # The nearest content word to the left, and the run of nouns and the like around the boundary.
    content = np.roll(_latest(morphemes.has(Role.CONTENT) | morphemes.opens_line), 1)
    breaks = records["role"] != int(Role.CONTENT)
    run_start = np.roll(_latest(breaks | morphemes.opens_line), 1)
    run_end = index[-1] - _latest((breaks | closes_line)[::-1])[::-1]
    return atoms | {
        "content.tag": records["tag"][content],
        "content.lemma": records["lemma"][content],
        "run_before": np.clip(index - run_start - breaks[run_start], 0, 3),
        "run_after": np.minimum(run_end - index, 3),
        "after_run": records["gloss"][run_end],
        "honorific": np.isin(atoms["l1.first"], HONORIFICS) | np.isin(atoms["l2.word"], HONORIFICS),
    }


def find_starts(morphemes: Morphemes, weights: np.ndarray) -> np.ndarray:
    """The indices of the morphemes that begin a bunsetsu."""
    return np.flatnonzero((TEMPLATES.score(boundary_atoms(morphemes), weights) > 0) | morphemes.opens_line)


def _open_bracket(morphemes: Morphemes) -> np.ndarray:
    """The line's latest bracket if it was an opening one, or else 0."""
    marks = morphemes.has(Role.OPEN | Role.CLOSE) | morphemes.opens_line
    return np.where(morphemes.has(Role.OPEN), morphemes.records["word"], 0)[_latest(marks)]


def _latest(wanted: np.ndarray) -> np.ndarray:
    """For each place, the nearest wanted one at or before it."""
    return np.maximum.accumulate(wanted * np.arange(len(wanted)))
