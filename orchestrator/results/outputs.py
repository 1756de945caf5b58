"""Scores and tests any toolkit's output files."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ...datasets.errors import InputError
from ...datasets.language import CODE
from ...datasets.vocabulary import spaces_its_words
from ..metrics.metric import Measurement, Scale
from ..planning.users_code import UsersCode
from ..spec.settings import MAX_BASELINES, CompareSettings, ScoringSettings
from ..statistics.comparisons import judge
from ..statistics.findings import Finding, find
from ..statistics.questions import ask
from ..statistics.significance import Run
from ..statistics.systems import System
from .means import mean_scores
from .output_files import read_outputs, read_source
from .records import ESTIMATED
from .rows import SystemRow

Files = str | Path | Sequence[str | Path]
"""A system's output, or one for each of its seeds. Likewise the references."""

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


class Compared(NamedTuple):
    rows: list[SystemRow]
    metrics: list[Scale]
    findings: list[Finding | None]


def _listed(files: Files) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files)


def compare_outputs(
    reference: Files,
    systems: Sequence[Files],
    source: str | Path | None,
    language: str,
    baselines: int,
    scoring: ScoringSettings,
    settings: CompareSettings,
    reading: Mapping[str, Any],
) -> Compared:
    """The first so many `systems` are the `baselines`. `reading` is as in `read_outputs`."""
    if not 1 <= baselines <= (most := min(len(systems), MAX_BASELINES)):
        raise InputError(f"the number of baselines must be from 1 to {most}.")
    if not re.fullmatch(CODE, language):
        raise InputError(f"'{language}' is no language code. Give that of the references, such as en or ja.")
    metrics, named, runs = UsersCode(Path.cwd()).metrics(scoring, language), _listed(reference), map(_listed, systems)
    if not source and (needy := [metric.scale.name for metric in metrics if metric.needs_sources]):
        raise InputError(f"{needy[0]} needs the source text too. Give it with --source.")
    texts = read_outputs([*named, *chain(*(runs := list(runs)))], language, reading)
    references, unscored = texts[: len(named)], iter(texts[len(named) :])
    sources = read_source(Path(source), named[0], references[0]) if source else None
    _check_tokeniser(references[0], named[0], language, scoring)
    if blank := sum(not any(map(str.strip, given)) for given in zip(*references, strict=True)):
        log.warning("%s: lines with a blank reference are left out of the scores: %s.", named[0], f"{blank:,}")
    estimated = [metric.scale for metric in metrics if metric is metrics[0] or metric.scale.name == ESTIMATED]
    rows, tables = [], {scale.name: list[System]() for scale in estimated}
    for index, files in enumerate(runs):
        outputs, name = list(islice(unscored, len(files))), ",".join(map(str, files))
        if not outputs or len(set(map(tuple, outputs))) < len(outputs):
            raise InputError(f"{', '.join(map(str, files))}: the seeds of a system need different outputs.")
        log.info("Scoring %s", name)
        measured = [{one.scale.name: one.measure(text, references, sources) for one in metrics} for text in outputs]
        rows.append(mean_scores([_row(name, found, blank) for found in measured], [1] * len(outputs)))
        against = [None if other == index else other for other in range(baselines)]
        for scale in estimated:
            seeds = [Run(found[scale.name].statistics.copy, scale, settings.resamples) for found in measured]
            tables[scale.name].append(System(index, name, seeds, baselines=against if scale is estimated[0] else []))
    verdicts = {name: judge(table, settings.test, settings.level) for name, table in tables.items()}
    for index, row in enumerate(rows):
        estimates = {name: found[index] for name, found in verdicts.items()}
        rows[index] = replace(row, verdict=estimates[row.metric], estimates=estimates)
    places = [{"system": row.system} for row in rows]
    findings = find(tables[estimated[0].name], ask(places, places[:baselines]), settings.test, settings.level)
    return Compared(rows, [metric.scale for metric in metrics], findings)
