"""Tables of the sentences on which two cells differ most."""

from collections.abc import Iterator

from ...datasets.errors import InputError
from ..results.examples import differing_most
from ..results.results import Result, Results
from ..results.table import Sweep
from ..spec.axes import Filter, describe, matches, short_names
from ..spec.tasks import languages_of
from .document import Document, Note, Table, Value
from .layout import grouped

NOTABLE_PAIRS = 8


def _table(sweep: Sweep, system: Result, baseline: Result, count: int) -> Table:
    source, target = (code.replace("_", "-") for code in languages_of(system.evaluation.direction))
    rows = [
        [Value(str(line)), Value(f"{gain:+.0f}"), *texts]
        for line, gain, *texts in differing_most(sweep, system, baseline, count)
    ]
    title = f"{sweep.plan.labels[sweep.plan.cells.index(system.cell)]}, {system.evaluation.name}"
    header = ["line", "gain", "source", "reference", *short_names([system.cell.axes, baseline.cell.axes])]
    return Table(
        f"{title}: the largest gains and losses in sentence BLEU", header, rows, ["", "", source, *[target] * 3]
    )


def _scored(results: Results) -> list[Result]:
    return [result for result in results.all if result.row.status == "done" and result.row.references]


def notable_examples(results: Results) -> Iterator[Table]:
    """In each direction, for the cell that is furthest from its baseline."""
    found = {(str(result.cell.axes), result.evaluation.name): result for result in _scored(results)}
    tests = [
        (abs(test.gain), result, found[str(test.baseline), result.evaluation.name])
        for result, row in zip(results.all, results.rows, strict=True)
        for test in row.verdict.comparisons
        if test and test.gain
    ]
    by_direction = grouped(sorted(tests, key=lambda test: -test[0]), lambda test: test[1].evaluation.name)
    for (_, system, baseline), *_ in list(by_direction.values())[:NOTABLE_PAIRS]:
        texts = (
            system.evaluation.source,
            system.evaluation.references[0],
            system.evaluation.hypotheses,
            baseline.evaluation.hypotheses,
        )
        if all(map(results.sweep.whole, texts)):
            yield _table(results.sweep, system, baseline, 3)


def chosen_examples(results: Results, wanted: Filter, against: Filter, count: int) -> Document:
    """`wanted` picks one cell, and may name a `direction`. The other has the values `against`, or is its baseline."""
    plan, seeds = results.plan, results.seed_axes
    wanted = {axis: list(map(str, values)) if axis == "test_set" else values for axis, values in wanted.items()}
    ours = [result for result in _scored(results) if matches(result.row.place, wanted)]
    ours = [result for result in ours if all(result.row.axes[axis] == ours[0].row.axes[axis] for axis in seeds)]
    if len(cells := list({id(result.cell): result.cell for result in ours}.values())) != 1:
        choices = cells or [result.cell for result in _scored(results)]
        names = [label for cell, label in zip(plan.cells, plan.labels, strict=True) if cell in choices]
        advice = "Name one of these:\n  " + "\n  ".join(names[:30]) if names else "The sweep has none yet."
        raise InputError(f"{len(cells)} finished cells match. {advice}")
    (cell,) = cells
    if not against and cell.baselines[0] is None:
        raise InputError("this cell has no baseline. Name another cell with --against, as in --against size=3K.")
    other = {axis: [(cell if against else plan.cells[cell.baselines[0] or 0]).axes[axis]] for axis in plan.axes}
    theirs = {
        result.evaluation.name: result for result in _scored(results) if matches(result.row.place, other | against)
    }
    pairs = [(result, theirs[result.evaluation.name]) for result in ours if result.evaluation.name in theirs]
    if not pairs or any(len(values) > 1 for values in against.values()):
        values = {axis: ",".join(map(str, found)) for axis, found in (other | against).items()}
        raise InputError(f"no one finished cell with the same test set has {describe(values)}.")
    note = Note("These are the extremes, chosen by their scores. They do not show what is typical.")
    return Document(plan.name, [_table(results.sweep, *pair, count) for pair in pairs], [note])
