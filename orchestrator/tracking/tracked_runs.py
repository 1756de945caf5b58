"""What MLflow should show of a sweep: a run for each pre-training and each cell that has ended."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..graph.digests import digest
from ..graph.outputs import Ref
from ..metrics.metric import Scale
from ..planning.plan import Cell
from ..results.results import Results, parser_of
from ..results.rows import Row
from ..results.table import Sweep
from ..spec.axes import describe
from ..spec.file import flatten
from ..statistics.comparisons import Verdict
from ..steps.family import Model
from ..store.entry import place_of

type Numbers = dict[str, float | None]


@dataclass
class TrackedRun:
    identity: str
    """Changes with the cell and with its results, since MLflow cannot change what a run has logged."""
    name: str
    params: dict[str, str]
    error: str | None
    metrics: dict[str, float] = field(default_factory=dict)
    curve: list[dict[str, float]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    artifacts: dict[str, str] = field(default_factory=dict)
    """Names in the store, by the artifact folder that each goes into."""
    times: tuple[float, float] | None = None
    shared: dict[str, float] = field(default_factory=dict)
    """Metrics that rest on other cells too, and are logged again as those end."""
    pretraining: str | None = None
    """The identity of the run that it started from."""


def _training_run(
    sweep: Sweep,
    training: Ref[Model],
    name: str,
    identity: dict[str, Any],
    params: dict[str, Any],
    last: list[Ref[Any]],
) -> TrackedRun:
    kind, key, error = sweep.nodes[training.id].kind, sweep.key(training.id), sweep.failure(last)
    entry = sweep.entry(training.id)
    params = params | identity | {"parser": parser_of(sweep, [training.id])}
    params |= flatten({"used": entry.open(training).regimen} if entry else {})
    text = {name: str(value) for name, value in params.items() if value is not None}
    keys = [key, *(sweep.key(ref.id) for ref in last)]
    run = TrackedRun(digest([identity, keys, error]), name, text, error, tags={"mtsweep.kind": kind})
    if key:
        run.artifacts["log"] = f"{place_of(kind, key)}/log.txt"
    if entry:
        model, started, seconds = entry.open(training), entry.manifest.started, entry.manifest.seconds
        run.curve, run.times = model.curve, (started, started + seconds)
        run.metrics = {"train_steps": model.steps, "best_step": model.best_step, "train_seconds": seconds}
        if model.seen:
            run.metrics |= {name.replace(":", "."): count for name, count in flatten({"seen": model.seen}).items()}
        run.tags |= {f"environment.{name}": str(value) for name, value in entry.manifest.environment.items()}
    return run


def _numbered(name: str, number: int) -> str:
    """What concerns further baselines is numbered from 2."""
    return f"{name}_{number}" if number > 1 else name


def _tests(verdict: Verdict) -> Numbers:
    return {
        _numbered(name, number): getattr(test, name)
        for number, test in enumerate(verdict.comparisons, 1)
        for name in ("gain", "p_value", "p_holm", "significant")
        if test and (name == "gain" or not test.unmeasured)
    }


def _averaged(row: Row, metrics: Sequence[Scale]) -> Numbers:
    """Those that a cell has as a mean over its directions too."""
    return {scale.safe_name: row.scores[scale.name] for scale in metrics} | {"off_target": row.off_target}


def _metrics(row: Row, metrics: Sequence[Scale]) -> tuple[Numbers, Numbers]:
    """Those of the cell alone, and those that change as other cells end."""
    shared, main = _tests(row.verdict), metrics[0].safe_name
    if (mean := row.over_seeds) and mean.verdict.runs:
        means = {"runs": mean.verdict.runs, main: mean.score, f"{main}_deviation": mean.verdict.deviation}
        shared |= {f"over_seeds.{name}": value for name, value in (means | _tests(mean.verdict)).items()}
    others = {"reference_off_target": row.reference_off_target, "length_ratio": row.details.get("length_ratio")}
    published = {f"published_{name}": score for name, score in row.published.scores.items()}
    dev = {f"dev_{scale.safe_name}": row.dev_scores.get(scale.name) for scale in metrics}
    return _averaged(row, metrics) | others | published | dev | {"length_penalty": row.length_penalty}, shared


def _means(rows: list[Row], metrics: Sequence[Scale]) -> dict[str, float]:
    direct = [row for row in rows if not row.pivot]
    parts = {"": direct}
    if any(row.zero_shot for row in direct):
        parts["_zero_shot"] = [row for row in direct if row.zero_shot]
        parts["_supervised"] = [row for row in direct if not row.zero_shot]
    means = {}
    for suffix, part in parts.items():
        numbers = [_averaged(row, metrics) for row in part]
        for name in numbers[0] if part else ():
            if len(values := [value for found in numbers if (value := found[name]) is not None]) == len(part):
                means[f"{name}{suffix}"] = statistics.fmean(values)
    return means


def _cell_run(sweep: Sweep, cell: Cell, label: str, rows: list[Row]) -> TrackedRun:
    plan = sweep.plan
    against = {
        _numbered("compare.against", number): describe(values)
        for number, (values, index) in enumerate(zip(plan.against, cell.baselines, strict=True), 1)
        if index is not None
    }
    settings = cell.settings | flatten({"training": rows[0].tuned or {}})
    run = _training_run(sweep, cell.training, label, cell.axes | against, settings, cell.last_steps)
    for row in rows:
        direction = "/".join(filter(None, (row.direction, row.test_set, row.pivot and f"through-{row.pivot}")))
        # Names without a direction are the same in every run, so that MLflow can sort and plot by them.
        for suffix in [f"/{direction}", ""] if len(rows) == 1 else [f"/{direction}"]:
            for metrics, values in zip((run.metrics, run.shared), _metrics(row, plan.metrics), strict=True):
                metrics |= {f"{name}{suffix}": float(value) for name, value in values.items() if value is not None}
        if signature := row.signatures[row.metric]:
            run.tags[f"signature/{direction}"] = signature
        if row.hypotheses:
            run.artifacts[f"hypotheses/{direction}"] = row.hypotheses
    run.metrics |= _means(rows, plan.metrics)
    if rows[0].model:
        run.tags["mtsweep.model"] = rows[0].model
    if rows[0].synthetic:
        run.name += " (synthetic text)"
    return run


def tracked_runs(results: Results) -> list[TrackedRun]:
    """Pre-trainings come first."""
    sweep, plan = results.sweep, results.plan
    pretrainings: dict[Ref[Model] | None, TrackedRun] = {}
    for cell in plan.cells:
        if (ref := cell.pretraining) and ref not in pretrainings and sweep.status([ref]) != "missing":
            settings = {
                name: value for name, value in cell.settings.items() if name.startswith(("pretraining.", "model."))
            }
            name, identity = f"pre-training {plan.label(ref)}", {"pretrain": cell.axes["pretrain"]}
            pretrainings[ref] = _training_run(sweep, ref, name, identity, settings, [ref])
    runs = list(pretrainings.values())
    for cell, label, rows in zip(plan.cells, plan.labels, results.by_cell, strict=True):
        if sweep.status(cell.last_steps) != "missing":
            runs.append(_cell_run(sweep, cell, label, rows))
            runs[-1].pretraining = origin.identity if (origin := pretrainings.get(cell.pretraining)) else None
    return runs
