"""A sweep's results, read from the store: by cell, as results.json has them, and as means over seeds."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..plan import Cell, Evaluation, Plan
from ..state import Snapshot
from ..store import Entry
from .comparisons import Row, System, judge
from .significance import Output

SEED_AXES = ("seed", "pretraining.seed")
_SCORES = ("bleu", "precisions", "length_ratio", "chrf", "ribes", "signature", "chrf_signature")
_AVERAGED = ("bleu", "length_ratio", "chrf", "ribes", "off_target", "dev_loss", "dev_accuracy")
_OF_ONE_RUN = ("model", "hypotheses", "error", "environment", "train_steps", "train_seconds", "train_cpu_seconds")
_OVER_SEEDS = ("runs", "pretrainings", "bleu", "bleu_deviation", "bleu_interval", "p_value", "p_holm", "significant")


@lru_cache(1 << 14)
def _output(folder: Path, resamples: int) -> Output:
    """An entry's folder never changes, and the table is worked out again whenever a cell ends."""
    return Output(partial(np.load, folder / "bleu_statistics.npy"), resamples)


def kept_validation(training: Entry) -> dict[str, float]:
    """The point of a training's curve whose weights it kept."""
    return next(point for point in training.info["curve"] if point["step"] == training.info["best_step"])


def _plain_row(state: Snapshot, cell: Cell, evaluation: Evaluation) -> Row:
    def info(step: str, name: str) -> Any:
        return entry.info.get(name) if (entry := state.entry(step)) else None

    def path(entry: Entry | None, name: str = "") -> str | None:
        return entry and f"{entry.name}/{name}".rstrip("/")

    model, steps = state.entry(cell.training), evaluation.last_steps
    sources = (state.plan.steps[step] for step in state.plan.needed_for(steps))
    row = cell.axes | {"direction": evaluation.direction, "test_set": evaluation.test_set}
    row |= {"zero_shot": evaluation.zero_shot, "pivot": evaluation.pivot}
    row |= {"status": state.status(steps), "error": state.failure(steps)}
    row |= {name: info(evaluation.score, name) for name in _SCORES}
    row["references"] = entry.content() if (entry := state.entry(evaluation.reference)) else None
    row |= {
        "off_target": info(evaluation.languages, "off_target"),
        "reference_off_target": info(evaluation.reference_languages, "off_target"),
        "detected_among": info(evaluation.languages, "among"),
        "output_languages": info(evaluation.languages, "languages"),
        "reference_languages": info(evaluation.reference_languages, "languages"),
    }
    row |= {f"published_{name}": evaluation.published.get(name) for name in ("bleu", "significant", "off_target")}
    row |= {name: model and kept_validation(model)[name] for name in ("dev_loss", "dev_accuracy")}
    return row | {
        "train_pairs": info(cell.training, "pairs"),
        "train_steps": info(cell.training, "steps"),
        "train_seconds": model and model.manifest["seconds"],
        "train_cpu_seconds": model and model.manifest["cpu_seconds"],
        "model": path(model),
        "hypotheses": path(state.entry(evaluation.hypotheses), "hypotheses.txt"),
        "tuned": info(tuned, "winner") if (tuned := state.plan.steps[cell.training].inputs.get("tuned")) else None,
        "environment": model and _without(model.manifest["environment"], ["process"]),
        "data_sha256": {step.label: [file.digest for file in step.files] for step in sources if step.files},
        "synthetic": cell.settings["data.synthetic"],
    }


@dataclass(frozen=True)
class Result:
    """One cell on one test set in one direction."""

    cell: Cell
    evaluation: Evaluation
    row: Row


def _mean_row(members: Sequence[Result]) -> Row:
    """A mean is of the seeds that have ended. It has the other fields of the first of them."""
    ended = [member for member in members if member.row["status"] == "done"]
    done = [member.row for member in ended]
    row = (done[0] if done else members[0].row) | {"planned_runs": len(members)}
    if len(done) > 1:
        sharing = Counter(member.cell.pretraining for member in ended)
        weights = [1 / sharing[member.cell.pretraining] for member in ended]  # each pre-training counts once
        for name in (*_AVERAGED, "precisions"):
            values = [own[name] for own in done]
            row[name] = None if None in values else np.average(values, axis=0, weights=weights).tolist()
        row["output_languages"] = dict(sum((Counter(own["output_languages"]) for own in done), Counter()))
    elif not done and any(member.row["status"] == "failed" for member in members):
        row["status"] = "failed"
    return row


def seed_axes(plan: Plan) -> list[str]:
    """The axes whose values are repetitions of one experiment."""
    varying = [axis for axis in SEED_AXES if len({cell.axes.get(axis) for cell in plan.cells}) > 1]
    axes = [axis for axis in varying if not any(axis in against for against in plan.all_against)]
    overridden: dict[str, Any] = {}
    for cell in plan.cells:
        if overridden.setdefault(str(_without(cell.axes, axes)), cell.overridden) != cell.overridden:
            return []
    return axes


def _without(axes: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {axis: value for axis, value in axes.items() if axis not in names}


class Results:
    def __init__(self, state: Snapshot) -> None:
        self.state, self.seed_axes = state, seed_axes(state.plan)
        self.all = [
            Result(cell, evaluation, _plain_row(state, cell, evaluation))
            for cell in state.plan.cells
            for evaluation in cell.evaluations
        ]
        self._tables: dict[tuple[str, ...], dict[str, Row]] = {}

    @staticmethod
    def _place(cell: Cell, evaluation: Evaluation, over: Collection[str]) -> str:
        return f"{_without(cell.axes, over)} {evaluation.name}"

    def _system(self, members: list[Result], baselines: list[int | None], over: Collection[str]) -> System:
        state, basis = self.state, None
        outputs: dict[str | None, list[Output]] = {}
        for member in (member for member in members if member.row["status"] == "done"):
            output = _output(state[member.evaluation.score].folder, state.plan.resamples)
            outputs.setdefault(member.cell.pretraining, []).append(output)
            basis = (member.row["references"], member.row["signature"])
        identity = frozenset(member.evaluation.score for member in members)
        return System(identity, _without(members[0].cell.axes, over), list(outputs.values()), basis, baselines)

    def _table(self, over: tuple[str, ...]) -> dict[str, Row]:
        if over in self._tables:
            return self._tables[over]
        plan = self.state.plan
        groups: dict[str, list[Result]] = {}
        for result in self.all:
            groups.setdefault(self._place(result.cell, result.evaluation, over), []).append(result)
        index_of = {place: index for index, place in enumerate(groups)}
        rows, systems = [], []
        for members in groups.values():
            baselines: list[int | None] = [None] * len(plan.all_against)
            for member in members:
                for number, index in enumerate(member.cell.baselines):
                    if index is not None:
                        baselines[number] = index_of.get(self._place(plan.cells[index], member.evaluation, over))
            # A model from scratch is the same under every `pretraining.seed`, and counts once.
            distinct = list({member.evaluation.score: member for member in members}.values())
            rows.append(_without(_mean_row(distinct), over))
            systems.append(self._system(distinct, baselines, over))
        for row, system, found in zip(rows, systems, judge(systems, plan.test, plan.level), strict=True):
            row |= found | {"pretrainings": len(system.outputs) * (row["pretrain"] != "none")}
        return self._tables.setdefault(over, dict(zip(groups, rows, strict=True)))

    def table(self, over: Collection[str] | None = None) -> list[Row]:
        """A row for each mean over these axes: by default, over all the seeds."""
        return list(self._table(tuple(self.seed_axes if over is None else over)).values())

    def means(self) -> list[Row]:
        """The table, without the fields that are of one seed only."""
        return [_without(row, _OF_ONE_RUN) for row in self.table()]

    @cached_property
    def rows(self) -> list[Row]:
        """Those of results.json, in the order of `all`."""
        seeds, rows = tuple(self.seed_axes), []
        for result, row in zip(self.all, self.table(()), strict=True):
            mean = self._table(seeds)[self._place(result.cell, result.evaluation, seeds)]
            over_seeds = {name: mean[name] for name in (*_OVER_SEEDS, "comparisons")} if seeds else None
            rows.append(_without(row, ("runs", "planned_runs", "pretrainings", "bleu_deviation")))
            rows[-1]["over_seeds"] = over_seeds
        return rows

    @cached_property
    def by_cell(self) -> list[list[Row]]:
        rows = iter(self.rows)
        return [[next(rows) for _ in cell.evaluations] for cell in self.state.plan.cells]


def results(state: Snapshot) -> list[Row]:
    return Results(state).rows


def write_results(state: Snapshot) -> None:
    state.store.write_json("results.json", results(state), indent=1)
