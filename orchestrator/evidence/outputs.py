"""Scores and tests any toolkit's output files."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from ...datasets.errors import InputError
from ...datasets.text import aligned_lines
from ...datasets.vocabulary import spaces_its_words
from ..planning.tasks import LANGUAGE
from ..reports.document import MARKS
from ..spec import CompareSettings, ScoringSettings
from .comparisons import Row, System, judge
from .scoring import score_lines
from .significance import Output

Files = str | Path | Sequence[str | Path]
"""A system's output, or one for each of its seeds."""

log = logging.getLogger(__name__)


def _check_tokeniser(references: list[str], path: str | Path, language: str, scoring: ScoringSettings) -> None:
    """`--lang jp`, or the source's code, would give the score of another tokeniser."""
    unspaced = sum(not spaces_its_words(line) for line in references) / len(references)
    if scoring.tokenize:
        return
    if unspaced > 0.5 and scoring.tokeniser(language) == "13a":
        raise InputError(
            f"{path} has no spaces between its words, unlike '{language}'. Check --lang, or give --tokenize."
        )
    if not unspaced and scoring.tokeniser(language) != "13a":
        raise InputError(f"{path} has spaces between its words, unlike '{language}'. Check --lang, or give --tokenize.")


def _in_pieces(lines: list[str]) -> bool:
    return sum("@@ " in line or "\u2581" in line for line in lines) > len(lines) / 10


def compare_outputs(
    reference: str | Path,
    systems: Sequence[Files],
    language: str,
    baselines: int,
    scoring: ScoringSettings,
    settings: CompareSettings,
) -> list[Row]:
    """The first so many `systems` are the `baselines`."""
    if not 1 <= baselines <= (most := min(len(systems), len(MARKS))):
        raise InputError(f"the number of baselines must be from 1 to {most}.")
    if not re.fullmatch(LANGUAGE, language):
        raise InputError(f"'{language}' is no language code. Give that of the references, such as en or ja.")
    runs = [[files] if isinstance(files, str | Path) else list(files) for files in systems]
    paths = list(dict.fromkeys([reference, *(path for files in runs for path in files)]))
    lines = dict(zip(paths, aligned_lines(*paths), strict=True))
    _check_tokeniser(references := lines[reference], reference, language, scoring)
    for path in (path for path in paths if _in_pieces(lines[path]) and not _in_pieces(references)):
        raise InputError(f"{path} is still in subword pieces. Join them before scoring.")
    rows, table = [], []
    for index, files in enumerate(runs):
        texts = [lines[path] for path in files]
        if not texts or len(set(map(tuple, texts))) < len(texts):
            raise InputError(f"{', '.join(map(str, files))}: the seeds of a system need different outputs.")
        name = ",".join(map(str, files))
        log.info("Scoring %s", name)
        scored = [score_lines(text, references, scoring.tokeniser(language), scoring.lowercase) for text in texts]
        row = {"system": name} | scored[0][0]
        row |= {key: fmean(own[key] for own, _ in scored) for key in ("bleu", "chrf", "ribes", "length_ratio")}
        rows.append(row | {"precisions": np.mean([own["precisions"] for own, _ in scored], axis=0).tolist()})
        outputs = [Output(counts.copy, settings.resamples) for _, counts in scored]
        against = [None if other == index else other for other in range(baselines)]
        table.append(System(index, name, [outputs], baselines=against))
    return [row | found for row, found in zip(rows, judge(table, settings.test, settings.level), strict=True)]
