"""A sweep's results, read from the store: by cell, and as means over seeds."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from ..graph.graph import ancestry
from ..metrics.metric import Scale
from ..planning.plan import Cell, Evaluation, Plan
from ..statistics.comparisons import System, judge
from ..statistics.significance import Run
from ..steps.japanese import Parse
from .means import mean_row
from .records import ESTIMATED
from .rows import Row, Training
from .table import StoredStatistics, Sweep

SEED_AXES = ("seed", "pretraining.seed")


@lru_cache(1 << 14)
def _run(statistics: StoredStatistics, scale: Scale, resamples: int) -> Run:
    """The table is worked out again whenever a cell ends."""
    return Run(statistics.load, scale, resamples)


def _training(sweep: Sweep, cell: Cell) -> Training | None:
    if not (entry := sweep.entry(cell.training.id)):
        return None
    model, manifest = entry.open(cell.training), entry.manifest
    return Training(
        pairs=model.pairs,
        steps=model.steps,
        seconds=manifest.seconds,
        cpu_seconds=manifest.cpu_seconds,
        dev_loss=model.kept["dev_loss"],
        dev_accuracy=model.kept["dev_accuracy"],
        environment=_without(manifest.environment, ["process"]),
    )


def parser_of(sweep: Sweep, steps: Collection[str]) -> str | None:
    """The parser, with its version, whose bunsetsu any of these steps rests on."""
    behind = ancestry(sweep.nodes, steps)
    parses = (sweep.get(ref) for ref in sweep.plan.all(Parse) if ref.id in behind)
    return next((found.parser for found in parses if found), None)


def _plain_row(sweep: Sweep, cell: Cell, evaluation: Evaluation) -> Row:
    plan, steps = sweep.plan, evaluation.last_steps
    scores = {name: sweep.get(ref) for name, ref in evaluation.scores.items()}
    model, hypotheses, references = (
        sweep.entry(ref.id) for ref in (cell.model, evaluation.hypotheses, evaluation.reference)
    )
    behind = plan.needed_for([*evaluation.scores.values()])
    return Row(
        axes=cell.axes,
        direction=evaluation.direction,
        test_set=evaluation.test_set,
        zero_shot=evaluation.zero_shot,
        pivot=evaluation.pivot,
        status=sweep.status(steps),
        error=sweep.failure(steps),
        metric=plan.metrics[0].name,
        scores={name: found and found.score for name, found in scores.items()},
        signatures={name: found and found.signature for name, found in scores.items()},
        details={name: value for found in scores.values() if found for name, value in found.details.items()},
        references=references and references.content(),
        languages=sweep.get(evaluation.languages),
        reference_languages=sweep.get(evaluation.reference_languages),
        published=evaluation.published,
        training=_training(sweep, cell),
        model=model.name if model and model.whole else None,
        hypotheses=hypotheses and f"{hypotheses.name}/{hypotheses.names[0]}",
        tuned=tuned.winner if (tuned := sweep.get(cell.search)) else None,
        parser=parser_of(sweep, [cell.pretraining.id]) if cell.pretraining else None,
        data_sha256={plan.nodes[step].label: plan.origins[step].digests for step in behind if step in plan.origins},
        synthetic=cell.settings["data.synthetic"],
    )


@dataclass(frozen=True)
class Result:
    """One cell on one test set in one direction."""

    cell: Cell
    evaluation: Evaluation
    row: Row

    @property
    def identity(self) -> str:
        """The same for results that are one experiment."""
        return self.evaluation.scores[self.row.metric].id


def seed_axes(plan: Plan) -> list[str]:
    """The axes whose values are repetitions of one experiment."""
    varying = [axis for axis in SEED_AXES if len({cell.axes.get(axis) for cell in plan.cells}) > 1]
    axes = [axis for axis in varying if not any(axis in against for against in plan.against)]
    overridden: dict[str, Any] = {}
    for cell in plan.cells:
        if overridden.setdefault(str(_without(cell.axes, axes)), cell.overridden) != cell.overridden:
            return []
    return axes


def _without(axes: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {axis: value for axis, value in axes.items() if axis not in names}


def _place(cell: Cell, evaluation: Evaluation, over: Collection[str]) -> str:
    return f"{_without(cell.axes, over)} {evaluation.name}"


def _finished(members: Sequence[Result]) -> list[Result]:
    return [member for member in members if member.row.status == "done"]


def _mean(members: Sequence[Result], over: Collection[str]) -> Row:
    """Of the seeds that have ended. Each pre-training counts once."""
    done = _finished(members)
    sharing = Counter(member.cell.pretraining for member in done)
    if done:
        row = mean_row([member.row for member in done], [1 / sharing[member.cell.pretraining] for member in done])
    else:
        row = next((member.row for member in members if member.row.status == "failed"), members[0].row)
    pretrainings = len(sharing.keys() - {None})
    return replace(row, axes=_without(row.axes, over), planned_runs=len(members), pretrainings=pretrainings)


class Results:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.plan, self.seed_axes = sweep, sweep.plan, seed_axes(sweep.plan)
        self.main = sweep.plan.metrics[0]
        self.all = [
            Result(cell, evaluation, _plain_row(sweep, cell, evaluation))
            for cell in sweep.plan.cells
            for evaluation in cell.evaluations
        ]
        self._tables: dict[tuple[str, ...], dict[str, Row]] = {}

    def _system(self, members: list[Result], over: Collection[str], scale: Scale) -> System:
        groups: dict[object, list[Run]] = {}
        for member in (done := _finished(members)):
            statistics = StoredStatistics.of(self.sweep.known[member.evaluation.scores[scale.name].id])
            groups.setdefault(member.cell.pretraining, []).append(_run(statistics, scale, self.plan.resamples))
        identity, name = frozenset(member.identity for member in members), _without(members[0].cell.axes, over)
        return System(identity, name, list(groups.values()), done[-1].row.basis if done else None)

    def _baselines(self, members: list[Result], over: Collection[str], index_of: dict[str, int]) -> list[int | None]:
        baselines: list[int | None] = [None] * len(self.plan.against)
        for member in members:
            for number, index in enumerate(member.cell.baselines):
                if index is not None:
                    baselines[number] = index_of.get(_place(self.plan.cells[index], member.evaluation, over))
        return baselines

    def _table(self, over: tuple[str, ...]) -> dict[str, Row]:
        if over in self._tables:
            return self._tables[over]
        plan, groups = self.plan, dict[str, list[Result]]()
        for result in self.all:
            groups.setdefault(_place(result.cell, result.evaluation, over), []).append(result)
        index_of = {place: index for index, place in enumerate(groups)}
        # A model from scratch is the same under every `pretraining.seed`, and counts once.
        distinct = [list({member.identity: member for member in members}.values()) for members in groups.values()]
        systems = [
            replace(self._system(runs, over, self.main), baselines=self._baselines(members, over, index_of))
            for runs, members in zip(distinct, groups.values(), strict=True)
        ]
        verdicts = {self.main.name: judge(systems, plan.test, plan.level)}
        for scale in plan.metrics[1:]:
            if scale.name == ESTIMATED:
                verdicts[scale.name] = judge(
                    [self._system(runs, over, scale) for runs in distinct], plan.test, plan.level
                )
        rows = []
        for index, runs in enumerate(distinct):
            estimates = {name: found[index] for name, found in verdicts.items()}
            rows.append(replace(_mean(runs, over), verdict=estimates[self.main.name], estimates=estimates))
        return self._tables.setdefault(over, dict(zip(groups, rows, strict=True)))

    def table(self, over: Collection[str] | None = None) -> list[Row]:
        """A row for each mean over these axes: by default, over all the seeds."""
        return list(self._table(tuple(self.seed_axes if over is None else over)).values())

    @cached_property
    def rows(self) -> list[Row]:
        """Those of results.json, in the order of `all`."""
        if not (seeds := tuple(self.seed_axes)):
            return self.table(())
        means = self._table(seeds)
        return [
            replace(row, over_seeds=means[_place(result.cell, result.evaluation, seeds)])
            for result, row in zip(self.all, self.table(()), strict=True)
        ]

    @cached_property
    def by_cell(self) -> list[list[Row]]:
        rows = iter(self.rows)
        return [[next(rows) for _ in cell.evaluations] for cell in self.plan.cells]
