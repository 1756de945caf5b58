"""A sweep's results, read from the store: by cell, and as means over seeds."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from ..graph.digests import digest
from ..graph.graph import ancestry
from ..graph.outputs import Ref
from ..metrics.metric import Scale
from ..planning.plan import Cell, Evaluation, Plan, Repeat
from ..spec.axes import SEED_AXES
from ..statistics.comparisons import judge
from ..statistics.findings import Finding
from ..statistics.significance import Run
from ..statistics.systems import System
from ..statistics.variation import Variation, measure_variation
from ..steps.evaluation import SegmentStatistics
from ..steps.japanese import Parse
from ..steps.outputs import Text
from .findings import findings
from .means import mean_row
from .records import ESTIMATED
from .rows import Row, Training
from .table import StoredStatistics, Sweep


@lru_cache(1 << 14)
def _run(statistics: StoredStatistics, scale: Scale, resamples: int, seed: int, model: str, start: str | None) -> Run:
    """The table is worked out again whenever a cell ends."""
    return Run(statistics.load, scale, resamples, seed=seed, model=model, pretraining=start)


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


def _file_of(sweep: Sweep, text: Ref[Text] | None) -> str | None:
    return f"{entry.name}/{entry.names[0]}" if text and (entry := sweep.entry(text.id)) else None


def _digest_of(sweep: Sweep, references: Sequence[Ref[Text]]) -> str | None:
    if not references or sweep.missing(references):
        return None
    contents = [sweep.known[text.id].content() for text in references]
    return digest(contents) if contents[1:] else contents[0]


def _plain_row(sweep: Sweep, cell: Cell, evaluation: Evaluation) -> Row:
    plan, steps, model = sweep.plan, evaluation.last_steps, sweep.entry(cell.model.id)
    scores = {scale.name: sweep.get(evaluation.scores.get(scale.name)) for scale in plan.metrics}
    dev = None if evaluation.pivot else cell.dev.get(evaluation.direction)
    dev_scores = {name: sweep.get(ref) for name, ref in dev.scores.items()} if dev else {}
    behind = plan.needed_for([evaluation.hypotheses, *evaluation.scores.values()])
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
        references=_digest_of(sweep, evaluation.references),
        languages=sweep.get(evaluation.languages),
        reference_languages=sweep.get(evaluation.reference_languages),
        published=evaluation.published,
        training=_training(sweep, cell),
        model=model.name if model and model.whole else None,
        hypotheses=_file_of(sweep, evaluation.hypotheses),
        dev_scores={name: found and found.score for name, found in dev_scores.items()},
        dev_hypotheses=_file_of(sweep, dev and dev.hypotheses),
        length_penalty=penalty.value if (penalty := sweep.get(cell.penalty)) else None,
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
        return self.evaluation.scores.get(self.row.metric, self.evaluation.hypotheses).id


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


def _distinct(members: Sequence[Result]) -> list[Result]:
    """A model from scratch is the same under every `pretraining.seed`, and counts once."""
    return list({member.identity: member for member in members}.values())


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
        self._known_systems: dict[tuple[tuple[str, ...], str], list[System]] = {}

    def _run(self, score: Ref[SegmentStatistics], scale: Scale, seed: int, trained: Cell | Repeat) -> Run:
        statistics, start = StoredStatistics.of(self.sweep.known[score.id]), trained.pretraining
        return _run(statistics, scale, self.plan.compare.resamples, seed, trained.training.id, start and start.id)

    def _repeats(self, member: Result) -> list[Run]:
        place = member.cell.evaluations.index(member.evaluation)
        scores = ((repeat, repeat.scores[place]) for repeat in member.cell.repeats)
        return [self._run(ref, self.main, repeat.seed, repeat) for repeat, ref in scores if ref and self.sweep.get(ref)]

    def _system(self, members: list[Result], over: Collection[str], scale: Scale) -> System:
        done, first = [member for member in _finished(members) if member.evaluation.scores], members[0]
        return System(
            identity=frozenset(member.identity for member in members),
            name=_without(first.cell.axes, over),
            runs=[self._run(one.evaluation.scores[scale.name], scale, one.cell.axes["seed"], one.cell) for one in done],
            basis=done[-1].row.basis if done else None,
            pool=first.cell.pool(first.evaluation),
            repeats=[run for member in done if scale == self.main for run in self._repeats(member)],
        )

    def _baselines(self, members: list[Result], over: Collection[str], index_of: dict[str, int]) -> list[int | None]:
        baselines: list[int | None] = [None] * len(self.plan.against)
        for member in (member for member in members if member.evaluation.scores):
            for number, index in enumerate(member.cell.baselines):
                if index is not None:
                    baselines[number] = index_of.get(_place(self.plan.cells[index], member.evaluation, over))
        return baselines

    def _groups(self, over: tuple[str, ...]) -> dict[str, list[Result]]:
        groups: dict[str, list[Result]] = {}
        for result in self.all:
            groups.setdefault(_place(result.cell, result.evaluation, over), []).append(result)
        return groups

    def _systems(self, over: tuple[str, ...], scale: Scale) -> list[System]:
        """Only by the main metric have they baselines."""
        if (over, scale.name) not in self._known_systems:
            groups = self._groups(over)
            index_of = {place: index for index, place in enumerate(groups)}
            self._known_systems[over, scale.name] = [
                replace(
                    self._system(_distinct(members), over, scale),
                    baselines=self._baselines(members, over, index_of) if scale == self.main else (),
                )
                for members in groups.values()
            ]
        return self._known_systems[over, scale.name]

    @cached_property
    def _variation(self) -> Variation:
        """Over all the seeds, so that a table which shows them one by one knows it too."""
        return measure_variation(self._systems(tuple(self.seed_axes), self.main))

    def _table(self, over: tuple[str, ...]) -> dict[str, Row]:
        if over in self._tables:
            return self._tables[over]
        plan, rows = self.plan, {}
        verdicts = {
            self.main.name: judge(
                self._systems(over, self.main), plan.compare.test, plan.compare.level, self._variation
            )
        }
        for scale in plan.metrics[1:]:
            if scale.name == ESTIMATED:
                verdicts[scale.name] = judge(self._systems(over, scale), plan.compare.test, plan.compare.level)
        for index, (place, members) in enumerate(self._groups(over).items()):
            estimates = {name: found[index] for name, found in verdicts.items()}
            mean = _mean(_distinct(members), over)
            rows[place] = replace(mean, verdict=estimates[self.main.name], estimates=estimates)
        return self._tables.setdefault(over, rows)

    @cached_property
    def findings(self) -> list[Finding | None]:
        return findings(self.plan, self.table(), self._systems(tuple(self.seed_axes), self.main))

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
