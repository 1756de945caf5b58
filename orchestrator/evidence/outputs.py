"""Scores and tests any toolkit's output files."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ...datasets.errors import InputError
from ...datasets.language import CODE
from ...datasets.vocabulary import spaces_its_words
from ..reports.document import MARKS
from ..spec import CompareSettings, ScoringSettings
from .comparisons import Row, System, judge
from .output_files import read_outputs
from .references import where_referenced
from .scoring import score_lines
from .significance import Output

Files = str | Path | Sequence[str | Path]
"""A system's output, or one for each of its seeds."""

log = logging.getLogger(__name__)

_SCRIPTS = {
    "ja-mecab": {"HIRAGANA", "KATAKANA"},
    "ko-mecab": {"HANGUL"},
    "zh": {"CJK"},
    "char": {"THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI", "NEW", "JAVANESE", "BALINESE", "YI"},
}
"""How the Unicode names of the letters that call for a tokeniser begin. Kana outweighs kanji."""


def _suited_tokeniser(line: str) -> str:
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in set(line) if letter.isalpha()}
    return next((tokeniser for tokeniser, names in _SCRIPTS.items() if scripts & names), "13a")


def _check_tokeniser(references: list[str], path: str | Path, language: str, scoring: ScoringSettings) -> None:
    """The source's code would give the score of another tokeniser."""
    lines = [line for line in references if line.strip()]
    suited, chosen = Counter(map(_suited_tokeniser, lines)), scoring.tokeniser(language)
    if scoring.tokenize or suited[chosen] > len(lines) / 10:
        return
    if chosen == "13a" and not all(map(spaces_its_words, lines)):
        problem = "has no spaces between its words"
    elif (commonest := suited.most_common(1)[0][0]) == "13a" and chosen != "ko-mecab":
        problem = "has spaces between its words"
    else:
        problem = f"is in a script that calls for the tokeniser {commonest}"
    raise InputError(f"{path} {problem}, unlike '{language}'. Check --lang, or give --tokenize.")


def compare_outputs(
    reference: str | Path,
    systems: Sequence[Files],
    language: str,
    baselines: int,
    scoring: ScoringSettings,
    settings: CompareSettings,
    reading: Mapping[str, Any] | None = None,
) -> list[Row]:
    """The first so many `systems` are the `baselines`. `reading` is as in `read_outputs`."""
    if not 1 <= baselines <= (most := min(len(systems), len(MARKS))):
        raise InputError(f"the number of baselines must be from 1 to {most}.")
    if not re.fullmatch(CODE, language):
        raise InputError(f"'{language}' is no language code. Give that of the references, such as en or ja.")
    runs = [[files] if isinstance(files, str | Path) else list(files) for files in systems]
    references, *written = read_outputs([reference, *chain(*runs)], language, reading or {})
    _check_tokeniser(references, reference, language, scoring)
    if blank := sum(not line.strip() for line in references):
        log.warning("%s: lines with a blank reference are left out of the scores: %s.", reference, f"{blank:,}")
    rows, table, unscored = [], [], iter(written)
    for index, files in enumerate(runs):
        texts = [where_referenced(lines, references) for lines in islice(unscored, len(files))]
        if not texts or len(set(map(tuple, texts))) < len(texts):
            raise InputError(f"{', '.join(map(str, files))}: the seeds of a system need different outputs.")
        name = ",".join(map(str, files))
        log.info("Scoring %s", name)
        scored = [score_lines(text, references, scoring.tokeniser(language), scoring.lowercase) for text in texts]
        row = {"system": name} | scored[0][0] | {"blank_references": blank}
        row |= {key: fmean(scores[key] for scores, _ in scored) for key in ("bleu", "chrf", "ribes", "length_ratio")}
        rows.append(row | {"precisions": np.mean([scores["precisions"] for scores, _ in scored], axis=0).tolist()})
        outputs = [Output(counts.copy, settings.resamples) for _, counts in scored]
        against = [None if other == index else other for other in range(baselines)]
        table.append(System(index, name, [outputs], baselines=against))
    return [row | found for row, found in zip(rows, judge(table, settings.test, settings.level), strict=True)]
