"""What MLflow should show of a sweep: a run for each pre-training and each cell that has ended."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from ..evidence.comparisons import Row
from ..evidence.results import Results
from ..plan import Cell, digest
from ..planning.axes import describe
from ..spec_file import flatten
from ..state import Snapshot
from ..store import place_of

_ROW_METRICS = (
    "bleu",
    "chrf",
    "ribes",
    "off_target",
    "reference_off_target",
    "length_ratio",
    "published_bleu",
)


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
    state: Snapshot, step_id: str, name: str, identity: dict[str, Any], params: dict[str, Any], last_steps: list[str]
) -> TrackedRun:
    step, error = state.plan.steps[step_id], state.failure(last_steps)
    entry, key = state.entry(step_id), state.key(step)
    params = params | identity | flatten({"used": entry.info["regimen"]} if entry else {})
    text = {name: str(value) for name, value in params.items() if value is not None}
    keys = [key, *(state.key(state.plan.steps[last]) for last in last_steps)]
    run = TrackedRun(digest([identity, keys, error]), name, text, error, tags={"mtsweep.kind": step.kind})
    if key:
        run.artifacts["log"] = f"{place_of(step.kind, key)}/log.txt"
    if entry:
        started, seconds = entry.manifest["started"], entry.manifest["seconds"]
        run.curve, run.times = entry.info["curve"], (started, started + seconds)
        run.metrics = {"train_steps": entry.info["steps"], "best_step": entry.info["best_step"]}
        seen = flatten({"seen": entry.info.get("seen", {})})
        run.metrics |= {name.replace(":", "."): count for name, count in seen.items()}
        run.metrics["train_seconds"] = seconds
        run.tags |= {f"environment.{name}": str(value) for name, value in entry.manifest["environment"].items()}
    return run


def _tests(found: Row) -> Row:
    """Tests against further baselines are numbered from 2."""
    return {
        f"{name}{f'_{number}' if number > 1 else ''}": test[name]
        for number, test in enumerate(found["comparisons"], 1)
        for name in ("gain", "p_value", "p_holm", "significant")
        if test
    }


def _metrics(row: Row) -> tuple[Row, Row]:
    """Those of its own, and those that it shares."""
    tests, seeds = _tests(row), row["over_seeds"]
    shared = {name: tests.pop(name) for name in list(tests) if name.startswith("p_holm")}
    if seeds and seeds["runs"]:
        means = {name: seeds[name] for name in ("runs", "bleu", "bleu_deviation")} | _tests(seeds)
        shared |= {f"over_seeds.{name}": value for name, value in means.items()}
    own = {name: row[name] for name in _ROW_METRICS} | tests
    return own, shared


def _means(rows: list[Row]) -> dict[str, float]:
    direct = [row for row in rows if not row["pivot"]]
    parts = {"": direct}
    if any(row["zero_shot"] for row in direct):
        parts |= {"_zero_shot": [row for row in direct if row["zero_shot"]]}
        parts |= {"_supervised": [row for row in direct if not row["zero_shot"]]}
    return {
        f"{name}{suffix}": statistics.fmean(row[name] for row in part)
        for suffix, part in parts.items()
        for name in ("bleu", "chrf", "ribes", "off_target")
        if part and all(row[name] is not None for row in part)
    }


def _cell_run(state: Snapshot, cell: Cell, label: str, rows: list[Row]) -> TrackedRun:
    against = {
        f"compare.against{f'_{number}' if number > 1 else ''}": describe(own)
        for number, (own, index) in enumerate(zip(state.plan.all_against, cell.baselines, strict=True), 1)
        if index is not None
    }
    settings = cell.settings | flatten({"training": rows[0]["tuned"] or {}})
    run = _training_run(state, cell.training, label, cell.axes | against, settings, cell.last_steps)
    for row in rows:
        direction = "/".join(
            filter(None, (row["direction"], row["test_set"], row["pivot"] and f"through-{row['pivot']}"))
        )
        # Names without a direction are the same in every run, so that MLflow can sort and plot by them.
        for suffix in (f"/{direction}", "")[: 1 + (len(rows) == 1)]:
            for metrics, values in zip((run.metrics, run.shared), _metrics(row), strict=True):
                metrics |= {f"{name}{suffix}": float(value) for name, value in values.items() if value is not None}
        if row["signature"]:
            run.tags[f"signature/{direction}"] = row["signature"]
            run.artifacts[f"hypotheses/{direction}"] = row["hypotheses"]
    run.metrics |= _means(rows)
    if rows[0]["model"]:
        run.tags["mtsweep.model"] = rows[0]["model"]
    if rows[0]["synthetic"]:
        run.name += " (synthetic text)"
    return run


def tracked_runs(results: Results) -> list[TrackedRun]:
    """Pre-trainings come first."""
    state, plan = results.state, results.state.plan
    pretrainings: dict[str | None, TrackedRun] = {}
    for step_id in dict.fromkeys(cell.pretraining for cell in plan.cells):
        if step_id and state.status([step_id]) != "missing":
            step = plan.steps[step_id]
            settings = flatten({"pretraining": step.settings["settings"], "model": step.settings["architecture"]})
            name, identity = f"pre-training {step.label}", {"pretrain": step.label.partition(" ")[0]}
            pretrainings[step_id] = _training_run(state, step_id, name, identity, settings, [step_id])
    runs = list(pretrainings.values())
    for cell, label, rows in zip(plan.cells, plan.labels, results.by_cell, strict=True):
        if state.status(cell.last_steps) != "missing":
            runs.append(_cell_run(state, cell, label, rows))
            runs[-1].pretraining = own.identity if (own := pretrainings.get(cell.pretraining)) else None
    return runs
