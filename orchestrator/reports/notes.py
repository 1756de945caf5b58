"""What a reader must know beside the tables."""

import json
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ...datasets.errors import InputError
from ..metrics.metric import Scale
from ..planning.plan import Cell, Plan
from ..results.results import Results
from ..results.rows import Row, Scored
from ..results.table import Sweep
from ..spec.axes import describe, size_in_pairs
from ..spec.file import parse_yaml
from ..spec.search_space import rounded
from ..spec.settings import CompareSettings
from ..statistics.systems import LEAST_LINES
from ..statistics.wording import marks, what_to_add
from ..steps.japanese import Align, Parse
from ..store.locations import without_credentials
from .corpora import blank_lines, corpus_notes, corpus_warnings
from .document import Note
from .layout import grouped

_TESTS = {
    "runs": "The test is one-sided. It counts the luck of the test sentences{luck}.",
    "seeds": "Between means, the test is one-sided. It counts the luck of the test sentences and of a run, "
    "but not that of a pre-training.",
    "bootstrap": "Between two single runs, the test is the paired bootstrap, one-sided, on {resamples:,} resamples "
    "of the test sentences. It compares two trained models, and does not cover another seed.",
    "randomisation": "Between two single runs, the test is approximate randomisation, two-sided, on {resamples:,} "
    "shuffles of the test sentences. It compares two trained models, and does not cover another seed.",
}
_DETECTORS = {"langdetect": "langdetect", "learnt": "a detector learnt from the training text"}


def _too_short(row: Scored) -> bool:
    return row.verdict.test_lines is not None and row.verdict.test_lines < LEAST_LINES


def significance_notes(
    rows: Sequence[Scored],
    main: Scale,
    baselines: Sequence[str],
    settings: CompareSettings,
    *,
    files: bool = False,
    starts_differ: bool = False,
) -> list[Note]:
    """`files` and `starts_differ` are as in `what_to_add`."""
    every_test = [test for row in rows for test in row.verdict.comparisons if test]
    tests, better = [test for test in every_test if not test.unmeasured], "Higher" if main.sign > 0 else "Lower"
    notes = [
        f"{marks(settings.test)[number]} {better} {main.title} than {name}, with p below {settings.level:g}."
        for number, name in enumerate(baselines)
        if any((test := row.verdict.comparisons[number]) and not test.unmeasured for row in rows)
    ]
    luck = ", of a run and of a pre-training" if starts_differ else " and of a run"
    kinds = dict.fromkeys(test.test for test in tests)
    notes += [_TESTS[kind].format(resamples=settings.resamples, luck=luck) for kind in kinds]
    if tests and tests[0].family > 1:
        notes.append(f"The marks are not corrected for the number of tests. Holm's p is, for {tests[0].family:,}.")
    notes += filter(None, [what_to_add(every_test, files=files, starts_differ=starts_differ)])
    if any(map(_too_short, rows)):
        notes.append(
            f"A test set of under {LEAST_LINES} lines gets no significance test, and its intervals are too narrow."
        )
    if runs := sorted({row.verdict.runs for row in rows if row.verdict.runs > 1}):
        counts = " or ".join(map(str, runs))
        notes.append(f"Means are of {counts} runs, and ± is the standard deviation of their {main.title}.")
    return [Note(text) for text in notes]


def _telling_apart(groups: Sequence[Sequence[Row]]) -> list[str]:
    """A few axes by whose values each row's group can be told. The direction is the last to be given up."""

    def suffice(names: Sequence[str]) -> bool:
        places = [{str([row.place[name] for name in names]) for row in rows} for rows in groups]
        return sum(map(len, places)) == len(set().union(*places))

    needed = list(groups[0][0].place)
    for name in sorted(needed, key=lambda name: name == "direction"):
        if suffice(fewer := [other for other in needed if other != name]):
            needed = fewer
    return needed


def _named_by(names: Sequence[str], rows: Sequence[Row]) -> str:
    if names == ["direction"]:
        return ", ".join(dict.fromkeys(row.direction for row in rows))
    return "; ".join(dict.fromkeys(describe({name: row.place[name] for name in names}) for row in rows))


def signature_notes(rows: Sequence[Scored], metrics: Sequence[Scale]) -> Iterator[Note]:
    for scale in metrics:
        signed = grouped(rows, lambda row, name=scale.name: row.signatures[name])
        cells = {
            signature: [row for row in found if isinstance(row, Row)]
            for signature, found in signed.items()
            if signature
        }
        names = _telling_apart(list(cells.values())) if len(cells) > 1 and all(cells.values()) else []
        for signature, found in cells.items():
            yield Note(f"{scale.title} for {_named_by(names, found)}:" if names else f"{scale.title}:", signature)


def _runs(results: Results, rows: Sequence[Row]) -> Iterator[str]:
    if any(row.pretrainings > 1 for row in rows):
        yield "Where there are several pre-training runs, each weighs the same in a mean."
    repeats = {repeat.training: repeat for cell in results.plan.cells for repeat in cell.repeats}.values()
    statuses = Counter(results.sweep.status(repeat.last_steps) for repeat in repeats)
    if statuses["done"]:
        yield f"Each score is one run's. How much runs vary was measured on {statuses['done']:,} repeated trainings."
    if statuses["missing"] or statuses["failed"]:
        yield f"Of the repeated trainings, {statuses['missing']:,} have not ended and {statuses['failed']:,} failed."
    for name in dict.fromkeys(
        f"{row.direction} {row.test_set or ''}".strip() for row in rows if _has_no_references(row)
    ):
        yield f"The test set of {name} has no references, so it is translated and not scored."


def _has_no_references(row: Row) -> bool:
    return row.status == "done" and not row.references


def _detectors(rows: Sequence[Row]) -> Iterator[str]:
    for found in (row.languages for row in rows if row.languages and row.languages.among):
        choices = ", ".join(found.among) if len(found.among) < 20 else "all its languages"
        yield f"Off-target: {_DETECTORS[found.detector]} chose among {choices}."
    for row in rows:
        source = row.direction.partition("-")[0]
        if row.languages and row.languages.among and not row.languages.knows(source):
            detector = "langdetect" if row.languages.detector == "langdetect" else "The detector"
            yield f"{detector} does not know {source}, so output left in it may pass for another language."


def _as_yaml(value: object) -> str:
    """A string goes bare, unless it would then be read as something else."""
    with suppress(InputError):
        if isinstance(value, str) and value.isprintable() and parse_yaml(value, "") == value:
            return value
    return json.dumps(value, ensure_ascii=False, default=str)


def changes_text(plan: Plan) -> str:
    """Its `--set`s, as they can be typed in a shell."""
    assignments = (without_credentials(f"{name}={_as_yaml(value)}") for name, value in plan.changes.items())
    return " ".join(f"--set {shlex.quote(assignment)}" for assignment in assignments)


def _of_the_spec(plan: Plan) -> Iterator[Note]:
    if plan.changes:
        yield Note("The spec was changed with", changes_text(plan))
    if plan.published_source:
        yield Note(f"In square brackets: {plan.published_source}")
    yield from (Note(f"Compared with the paper: {difference}") for difference in plan.differences)


def _name_of(group: list[Cell], plan: Plan) -> str:
    """By one axis value if that picks out just these cells, or else one by one."""
    for axis, value in group[0].axes.items():
        if group == [cell for cell in plan.cells if cell.axes[axis] == value]:
            return "all cells" if group == plan.cells else describe({axis: value})
    return "; ".join(label for cell, label in zip(plan.cells, plan.labels, strict=True) if cell in group)


def _cells(results: Results, over: Sequence[str]) -> Iterator[str]:
    """What the axis values in the headings do not say."""
    sweep, plan = results.sweep, results.plan
    cells = list(zip(plan.cells, plan.labels, strict=True))
    for changes, group in grouped(plan.cells, lambda cell: describe(cell.overridden)).items():
        if changes:
            yield f"Overridden with {changes} in: {_name_of(group, plan)}."
    for same in grouped(cells, lambda pair: pair[0].judgements).values():
        if len({str([value for axis, value in cell.axes.items() if axis not in over]) for cell, _ in same}) > 1:
            yield f"One and the same experiment: {'; '.join(label for _, label in same)}."
    samples = [
        (row.axes["size"], *pairs) for row in results.rows if row.training for pairs in row.training.pairs.items()
    ]
    unlike = dict.fromkeys(sample for sample in samples if sample[2] != size_in_pairs(sample[0]))
    for size, group in grouped(unlike, lambda sample: sample[0]).items():
        yield f"Size {size} is {', '.join(f'{pairs:,} pairs of {direction}' for _, direction, pairs in group)}."
    for (cell, label), rows in zip(cells, results.by_cell, strict=True):
        for number, index in enumerate(cell.baselines):
            if index is None or sweep.missing(plan.cells[index].last_steps):
                continue
            theirs = {evaluation.name for evaluation in plan.cells[index].evaluations}
            tests = zip(cell.evaluations, rows, strict=True)
            both = (row for evaluation, row in tests if evaluation.name in theirs and evaluation.scores)
            if any(
                row.status == "done" and not _too_short(row) and not row.verdict.comparisons[number] for row in both
            ):
                yield f"Not tested, since its baseline has other references or scoring: {label}."
        if cause := sweep.failure(cell.last_steps):
            yield f"Failed: {label}: {cause}"


def _searches(sweep: Sweep) -> Iterator[str]:
    plan = sweep.plan
    for search, cells in grouped(plan.cells, lambda cell: cell.search).items():
        if search and (tuned := sweep.get(search)):
            winner = describe({f"training.{name}": rounded(value) for name, value in tuned.winner.items()})
            yield f"Tuned on the dev set of {plan.label(search)}: {winner}, in: {_name_of(cells, plan)}."


def _bunsetsu(sweep: Sweep) -> Iterator[str]:
    plan = sweep.plan
    for ref in plan.all(Parse):
        if parses := sweep.get(ref):
            yield f"{plan.label(ref)}: {parses.unparsed:,} of {parses.sentences:,} sentences could not be parsed."
            yield f"The bunsetsu are from {parses.parser}."
    for ref in plan.all(Align):
        if spans := sweep.get(ref):
            share, label = spans.merged / max(1, spans.boundaries), plan.label(ref)
            yield f"{label}: a piece straddles {share:.2%} of the bunsetsu boundaries; those bunsetsu are merged."


def _penalties(results: Results) -> Iterator[str]:
    chosen = (results.sweep.get(cell.penalty) for cell in results.plan.cells)
    if values := sorted({penalty.value for penalty in chosen if penalty and penalty.lines}):
        span = f"{values[0]:g} to {values[-1]:g}" if values[1:] else f"{values[0]:g}"
        yield f"Length penalties were chosen on dev, for each cell: {span}."


def sweep_notes(results: Results, over: Sequence[str], shown: Collection[str], everything: bool) -> list[Note]:
    """For the measures `shown`, in tables of means `over` some axes. Without `everything`, only what a score needs."""
    plan, sweep, rows = results.plan, results.sweep, results.table(over)
    baselines = [f"with {describe(against)}" for against in plan.against]
    if not {results.main.name, "p", "gain"} & set(shown):
        rows = [replace(row, verdict=replace(row.verdict, comparisons=[None] * len(baselines))) for row in rows]
    signed = [scale for scale in plan.metrics if scale.name in shown or scale == results.main]
    texts = [*_cells(results, over), *_searches(sweep), *blank_lines(sweep)]
    if everything:
        texts += [*_penalties(results), *corpus_notes(sweep), *_bunsetsu(sweep)]
    else:
        texts += (f"Warning: {warning}" for warning in corpus_warnings(sweep))
    starts_differ = len({cell.pretraining for cell in plan.cells}) > 1
    notes = [
        *significance_notes(rows, results.main, baselines, plan.compare, starts_differ=starts_differ),
        *map(Note, _runs(results, rows)),
        *signature_notes(rows, signed),
        *map(Note, _detectors(rows) if "off_target" in shown else ()),
        *_of_the_spec(plan),
        *map(Note, texts),
    ]
    return list(dict.fromkeys(notes))
