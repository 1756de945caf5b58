"""What a reader must know beside the tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..metrics.metric import Scale
from ..planning.plan import Cell, Plan
from ..results.results import Results
from ..results.rows import Row, Scored
from ..results.table import Sweep
from ..spec.axes import describe, size_in_pairs
from ..spec.search_space import rounded
from ..statistics.comparisons import LEAST_LINES
from ..steps.japanese import Align, Parse
from ..store.locations import without_credentials
from .corpora import corpus_notes
from .document import MARKS, Note
from .layout import grouped

_TESTS = {
    "bootstrap": "Between two single runs, the test is the paired bootstrap, one-sided, on {resamples:,} resamples "
    "of the test sentences. It compares two trained models, and does not cover another seed.",
    "randomisation": "Between two single runs, the test is approximate randomisation, two-sided, on {resamples:,} "
    "shuffles of the test sentences. It compares two trained models, and does not cover another seed.",
    "seeds": "Between means, the test is one-sided, and covers {seeds} and {resamples:,} resamples of the test "
    "sentences.",
}
_DETECTORS = {"langdetect": "langdetect", "learnt": "a detector learnt from the training text"}


def _too_short(row: Scored) -> bool:
    return row.verdict.test_lines is not None and row.verdict.test_lines < LEAST_LINES


def significance_notes(
    rows: Sequence[Scored], main: Scale, baselines: Sequence[str], level: float, resamples: int, seeds: str
) -> list[Note]:
    """`seeds` says in words what the means are over."""
    tests = [test for row in rows for test in row.verdict.comparisons if test]
    better, worse = ("Higher", "lower") if main.higher_is_better else ("Lower", "higher")
    notes = [
        f"{MARKS[number]} {better} {main.title} than {name}, with p below {level:g}. "
        f"A {worse} {main.title} gets no mark, whatever its p."
        for number, name in enumerate(baselines)
        if any(row.verdict.comparisons[number] for row in rows)
    ]
    notes += [_TESTS[kind].format(resamples=resamples, seeds=seeds) for kind in {test.test: None for test in tests}]
    if tests and tests[0].family > 1:
        notes.append(f"The marks are not corrected for the number of tests. Holm's p is, for {tests[0].family:,}.")
    if any(map(_too_short, rows)):
        notes.append(
            f"A test set of under {LEAST_LINES} lines gets no significance test, and its intervals are too narrow."
        )
    if runs := sorted({row.verdict.runs for row in rows if row.verdict.runs > 1}):
        counts = " or ".join(map(str, runs))
        notes.append(f"Means are of {counts} runs, and ± is the standard deviation of their {main.title}.")
    return [Note(text) for text in notes]


def signature_notes(rows: Sequence[Scored], metrics: Sequence[Scale]) -> Iterator[Note]:
    for scale in metrics:
        signed = grouped(rows, lambda row, name=scale.name: row.signatures[name])
        signatures = {signature: found for signature, found in signed.items() if signature}
        for signature, found in signatures.items():
            directions = ", ".join(dict.fromkeys(row.direction for row in found if isinstance(row, Row)))
            yield Note(f"{scale.title} for {directions}:" if len(signatures) > 1 else f"{scale.title}:", signature)


def _pretraining_seeds(rows: Sequence[Row]) -> Iterator[str]:
    once = dict.fromkeys(row.axes["pretrain"] for row in rows if row.pretrainings == 1)
    if once and any(test for row in rows for test in row.verdict.comparisons):
        yield (
            f"A mark for or against {', '.join(once)} rests on one pre-training run of it. "
            "A mean over pretraining.seed would cover others."
        )
    if any(row.pretrainings > 1 for row in rows):
        yield "Where there are several pre-training runs, the fine-tunings of each count as one seed."


def _detectors(rows: Sequence[Row]) -> Iterator[str]:
    for found in (row.languages for row in rows if row.languages and row.languages.among):
        choices = ", ".join(found.among) if len(found.among) < 20 else "all its languages"
        yield f"Off-target: {_DETECTORS[found.detector]} chose among {choices}."
    for row in rows:
        source = row.direction.partition("-")[0]
        if row.languages and row.languages.among and not row.languages.knows(source):
            detector = "langdetect" if row.languages.detector == "langdetect" else "The detector"
            yield f"{detector} does not know {source}, so output left in it may pass for another language."


def changes_text(plan: Plan) -> str:
    """Its `--set`s, as they can be typed."""
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for name, value in plan.changes.items()
    }
    return without_credentials(" ".join(f"--set {name}={value}" for name, value in values.items()))


def _of_the_spec(plan: Plan) -> Iterator[str]:
    if plan.changes:
        yield f"The spec was changed with {changes_text(plan)}"
    if plan.published_source:
        yield f"In square brackets: {plan.published_source}"
    yield from (f"Compared with the paper: {difference}" for difference in plan.differences)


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
    for same in grouped(cells, lambda pair: tuple(pair[0].last_steps)).values():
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
            both = (row for evaluation, row in zip(cell.evaluations, rows, strict=True) if evaluation.name in theirs)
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


def sweep_notes(results: Results, over: Sequence[str], tested: bool) -> list[Note]:
    """`over` are the axes that the tables' means are over, and `tested` says that they show tests."""
    plan, sweep, rows = results.plan, results.sweep, results.table(over)
    baselines, seeds = [f"with {describe(against)}" for against in plan.against], f"the values of {' and '.join(over)}"
    if not tested:
        rows = [replace(row, verdict=replace(row.verdict, comparisons=[None] * len(baselines))) for row in rows]
    notes = [
        *significance_notes(rows, results.main, baselines, plan.level, plan.resamples, seeds),
        *map(Note, _pretraining_seeds(rows)),
        *signature_notes(rows, plan.metrics),
        *map(Note, [*_detectors(rows), *_of_the_spec(plan), *_cells(results, over)]),
        *map(Note, [*_searches(sweep), *corpus_notes(sweep), *_bunsetsu(sweep)]),
    ]
    return list(dict.fromkeys(notes))
