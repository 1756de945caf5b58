"""Scores and tests any toolkit's output files."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...datasets.errors import InputError
from ...datasets.language import CODE
from ...datasets.vocabulary import spaces_its_words
from ..metrics.choice import chosen_metrics
from ..metrics.metric import Measurement
from ..metrics.references import where_referenced
from ..spec.settings import MAX_BASELINES, CompareSettings, ScoringSettings
from ..statistics.comparisons import System, judge
from ..statistics.significance import Run
from .means import mean_scores
from .output_files import read_outputs
from .records import ESTIMATED
from .rows import SystemRow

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


def _row(name: str, measured: dict[str, Measurement], blank_references: int) -> SystemRow:
    return SystemRow(
        system=name,
        blank_references=blank_references,
        metric=next(iter(measured)),
        scores={metric: found.score for metric, found in measured.items()},
        signatures={metric: found.signature for metric, found in measured.items()},
        details={name: value for found in measured.values() for name, value in found.details.items()},
    )


def compare_outputs(
    reference: str | Path,
    systems: Sequence[Files],
    language: str,
    baselines: int,
    scoring: ScoringSettings,
    settings: CompareSettings,
    reading: Mapping[str, Any] | None = None,
) -> list[SystemRow]:
    """The first so many `systems` are the `baselines`. `reading` is as in `read_outputs`."""
    if not 1 <= baselines <= (most := min(len(systems), MAX_BASELINES)):
        raise InputError(f"the number of baselines must be from 1 to {most}.")
    if not re.fullmatch(CODE, language):
        raise InputError(f"'{language}' is no language code. Give that of the references, such as en or ja.")
    runs = [[files] if isinstance(files, str | Path) else list(files) for files in systems]
    references, *written = read_outputs([reference, *chain(*runs)], language, reading or {})
    _check_tokeniser(references, reference, language, scoring)
    if blank := sum(not line.strip() for line in references):
        log.warning("%s: lines with a blank reference are left out of the scores: %s.", reference, f"{blank:,}")
    metrics, rows, unscored = chosen_metrics(scoring, language), [], iter(written)
    estimated = [metric.scale for metric in metrics if metric is metrics[0] or metric.scale.name == ESTIMATED]
    tables: dict[str, list[System]] = {scale.name: [] for scale in estimated}
    for index, files in enumerate(runs):
        texts = [where_referenced(lines, references) for lines in islice(unscored, len(files))]
        if not texts or len(set(map(tuple, texts))) < len(texts):
            raise InputError(f"{', '.join(map(str, files))}: the seeds of a system need different outputs.")
        name = ",".join(map(str, files))
        log.info("Scoring %s", name)
        measured = [{metric.scale.name: metric.measure(text, references) for metric in metrics} for text in texts]
        rows.append(mean_scores([_row(name, found, blank) for found in measured], [1] * len(texts)))
        against = [None if other == index else other for other in range(baselines)]
        for scale in estimated:
            seeds = [Run(found[scale.name].statistics.copy, scale, settings.resamples) for found in measured]
            tables[scale.name].append(System(index, name, [seeds], baselines=against if scale is estimated[0] else []))
    verdicts = {name: judge(systems, settings.test, settings.level) for name, systems in tables.items()}
    return [
        replace(
            row, verdict=verdicts[row.metric][index], estimates={name: found[index] for name, found in verdicts.items()}
        )
        for index, row in enumerate(rows)
    ]
