"""The mean of several runs' rows. What cannot be averaged is the first run's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .rows import Row, Scored


def _averaged(runs: Sequence[Mapping[str, Any]], weights: Sequence[float]) -> dict[str, Any]:
    """Of numbers, or lists of them, by name."""
    values = {name: [run[name] for run in runs] for name in runs[0]}
    return {name: None if None in found else np.average(found, 0, weights).tolist() for name, found in values.items()}


def mean_scores[R: Scored](rows: Sequence[R], weights: Sequence[float]) -> R:
    if len(rows) == 1:
        return rows[0]
    scores, details = [row.scores for row in rows], [row.details for row in rows]
    return replace(rows[0], scores=_averaged(scores, weights), details=_averaged(details, weights))


def mean_row(rows: Sequence[Row], weights: Sequence[float]) -> Row:
    """Of finished runs."""
    if len(rows) == 1:
        return rows[0]
    trainings, detected = (
        [row.training for row in rows if row.training],
        [row.languages for row in rows if row.languages],
    )
    dev = _averaged([{"dev_loss": run.dev_loss, "dev_accuracy": run.dev_accuracy} for run in trainings], weights)
    off_target = _averaged([{"off_target": run.off_target} for run in detected], weights)
    lines = dict(sum((Counter(run.languages) for run in detected), Counter()))
    return replace(
        mean_scores(rows, weights),
        dev_scores=_averaged([row.dev_scores for row in rows], weights),
        training=replace(trainings[0], **dev),
        languages=replace(detected[0], **off_target, languages=lines),
    )
