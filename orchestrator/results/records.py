"""Rows as plain JSON, with the fields that docs/commands.md lists."""

from dataclasses import asdict
from typing import Any

from ..statistics.comparisons import Verdict
from .rows import Row, Scored, SystemRow

type Json = dict[str, Any]

ESTIMATED = "bleu"
"""Its interval and deviation have fields of their own, whichever metric is the main one."""
_OF_ONE_RUN = ("model", "hypotheses", "dev_hypotheses", "length_penalty", "error", "environment")
_OF_ONE_RUN += ("train_steps", "train_seconds", "train_cpu_seconds")
_OVER_SEEDS = ("runs", "pretrainings", "score", "score_deviation", "score_interval", "bleu", "bleu_deviation")
_OVER_SEEDS += ("bleu_interval", "p_value", "p_holm", "significant", "comparisons")


def _scores(row: Scored) -> Json:
    return {
        "metric": row.metric,
        "score": row.score,
        "bleu": row.scores.get("bleu"),
        "precisions": row.details.get("precisions"),
        "length_ratio": row.details.get("length_ratio"),
        "chrf": row.scores.get("chrf"),
        "ribes": row.scores.get("ribes"),
        "signature": row.signatures.get("bleu"),
        "chrf_signature": row.signatures.get("chrf"),
        "scores": row.scores,
        "signatures": row.signatures,
    }


def _verdict(row: Scored) -> Json:
    verdict, bleu = row.verdict, row.estimates.get(ESTIMATED, Verdict())
    tests = [test and asdict(test) for test in verdict.comparisons]
    first = tests[0] if tests else None
    return {
        "runs": verdict.runs,
        "test_lines": verdict.test_lines,
        "score_deviation": verdict.deviation,
        "score_interval": verdict.interval,
        "bleu_deviation": bleu.deviation,
        "bleu_interval": bleu.interval,
        **{name: first and first[name] for name in ("p_value", "p_holm", "significant", "baseline")},
        "comparisons": tests,
    }


def _everything(row: Row) -> Json:
    languages, training = row.languages, row.training
    return {
        **row.place,
        "zero_shot": row.zero_shot,
        "pivot": row.pivot,
        "status": row.status,
        "error": row.error,
        **_scores(row),
        "references": row.references,
        "off_target": row.off_target,
        "reference_off_target": row.reference_off_target,
        "detector": languages and languages.detector,
        "detected_among": languages and languages.among,
        "output_languages": languages and languages.languages,
        "reference_languages": row.reference_languages and row.reference_languages.languages,
        "published_bleu": row.published.scores.get("bleu"),
        "published_significant": row.published.significant,
        "published_off_target": row.published.off_target,
        "dev_score": row.dev_scores.get(row.metric),
        "dev_scores": row.dev_scores,
        "dev_loss": training and training.dev_loss,
        "dev_accuracy": training and training.dev_accuracy,
        "train_pairs": training and training.pairs,
        "train_steps": training and training.steps,
        "train_seconds": training and training.seconds,
        "train_cpu_seconds": training and training.cpu_seconds,
        "model": row.model,
        "hypotheses": row.hypotheses,
        "dev_hypotheses": row.dev_hypotheses,
        "length_penalty": row.length_penalty,
        "tuned": row.tuned,
        "parser": row.parser,
        "environment": training and training.environment,
        "data_sha256": row.data_sha256,
        "synthetic": row.synthetic,
        "planned_runs": row.planned_runs,
        **_verdict(row),
        "pretrainings": row.pretrainings,
    }


def _without(fields: Json, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def record(row: Row) -> Json:
    """An object of results.json."""
    fields = _without(_everything(row), ("runs", "planned_runs", "pretrainings", "score_deviation", "bleu_deviation"))
    mean = row.over_seeds and _everything(row.over_seeds)
    return fields | {"over_seeds": mean and {name: mean[name] for name in _OVER_SEEDS}}


def mean_record(row: Row) -> Json:
    return _without(_everything(row), _OF_ONE_RUN)


def system_record(row: SystemRow) -> Json:
    return {"system": row.system, **_scores(row), "blank_references": row.blank_references, **_verdict(row)}
