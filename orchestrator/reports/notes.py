"""What a reader must know beside the tables."""

from collections.abc import Iterator, Sequence

from ..corpora.summary import corpus_notes
from ..evidence.comparisons import LEAST_LINES, Row
from ..evidence.results import Results
from ..plan import Cell, Plan
from ..planning.axes import describe, size_in_pairs
from ..planning.search_space import rounded
from ..state import Snapshot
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


def _too_short(row: Row) -> bool:
    return row["test_lines"] is not None and row["test_lines"] < LEAST_LINES


def significance_notes(
    rows: Sequence[Row], baselines: Sequence[str], level: float, resamples: int, seeds: str
) -> list[Note]:
    """`seeds` says in words what the means are over."""
    tests = [test for row in rows for test in row["comparisons"] if test]
    notes = [
        f"{MARKS[number]} Higher BLEU than {name}, with p below {level:g}. A lower BLEU gets no mark, whatever its p."
        for number, name in enumerate(baselines)
        if any(row["comparisons"][number] for row in rows)
    ]
    notes += [_TESTS[kind].format(resamples=resamples, seeds=seeds) for kind in {test["test"]: None for test in tests}]
    if tests and tests[0]["family"] > 1:
        notes.append(f"The marks are not corrected for the number of tests. Holm's p is, for {tests[0]['family']:,}.")
    if any(map(_too_short, rows)):
        notes.append(
            f"A test set of under {LEAST_LINES} lines gets no significance test, and its intervals are too narrow."
        )
    if runs := sorted({row["runs"] for row in rows if row["runs"] > 1}):
        notes.append(f"Means are of {' or '.join(map(str, runs))} runs, and ± is the standard deviation of their BLEU.")
    return [Note(text) for text in notes]


def signature_notes(rows: Sequence[Row]) -> Iterator[Note]:
    for name, field in (("BLEU", "signature"), ("chrF", "chrf_signature")):
        signatures = grouped((row for row in rows if row[field]), lambda row, field=field: row[field])
        for signature, own in signatures.items():
            used = ", ".join(dict.fromkeys(row.get("direction", "") for row in own))
            yield Note(f"{name}{f' for {used}' if len(signatures) > 1 else ''}:", signature)


def _pretraining_seeds(rows: Sequence[Row]) -> Iterator[str]:
    once = dict.fromkeys(row["pretrain"] for row in rows if row["pretrainings"] == 1)
    if once and any(test for row in rows for test in row["comparisons"]):
        yield (
            f"A mark for or against {', '.join(once)} rests on one pre-training run of it. "
            "A mean over pretraining.seed would cover others."
        )
    if any(row["pretrainings"] > 1 for row in rows):
        yield "Where there are several pre-training runs, the fine-tunings of each count as one seed."


def _measures(rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        if row["bleu"] is not None and row["ribes"] is None:
            yield "These scores were stored without RIBES; mtsweep run adds it."
        if among := row["detected_among"]:
            yield f"Off-target: langdetect chose among {', '.join(among) if len(among) < 20 else 'all its languages'}."
            if (source := row["direction"].partition("-")[0]) not in among:
                yield f"langdetect does not know {source}, so output left in it may pass for another language."


def _published(plan: Plan) -> Iterator[str]:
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
    state, plan = results.state, results.state.plan
    cells = list(zip(plan.cells, plan.labels, strict=True))
    for changes, group in grouped(plan.cells, lambda cell: describe(cell.overridden)).items():
        if changes:
            yield f"Overridden with {changes} in: {_name_of(group, plan)}."
    for same in grouped(cells, lambda pair: str(pair[0].last_steps)).values():
        if len({str([value for axis, value in cell.axes.items() if axis not in over]) for cell, _ in same}) > 1:
            yield f"One and the same experiment: {'; '.join(label for _, label in same)}."
    samples = [(row["size"], *sample) for row in results.rows for sample in (row["train_pairs"] or {}).items()]
    unlike = dict.fromkeys(sample for sample in samples if sample[2] != size_in_pairs(sample[0]))
    for size, own in grouped(unlike, lambda sample: sample[0]).items():
        yield f"Size {size} is {', '.join(f'{pairs:,} pairs of {direction}' for _, direction, pairs in own)}."
    for (cell, label), rows in zip(cells, results.by_cell, strict=True):
        for number, index in enumerate(cell.baselines):
            theirs = {own.name for own in plan.cells[index].evaluations} if index is not None else ()
            both = (row for own, row in zip(cell.evaluations, rows, strict=True) if own.name in theirs)
            both = (row for row in both if not _too_short(row))
            untested = any(row["status"] == "done" and not row["comparisons"][number] for row in both)
            if untested and index is not None and not state.missing(plan.cells[index].last_steps):
                yield f"Not tested, since its baseline has other references or scoring: {label}."
        if cause := state.failure(cell.last_steps):
            yield f"Failed: {label}: {cause}"


def _searches(state: Snapshot) -> Iterator[str]:
    plan = state.plan
    for search, cells in grouped(plan.cells, lambda cell: plan.steps[cell.training].inputs.get("tuned")).items():
        if search and (entry := state.entry(search)):
            winner = describe({f"training.{name}": rounded(value) for name, value in entry.info["winner"].items()})
            yield f"Tuned on the dev set of {plan.steps[search].label}: {winner}, in: {_name_of(cells, plan)}."


def _text(state: Snapshot) -> Iterator[str]:
    yield from corpus_notes(state)
    for step_id, step in state.plan.steps.items():
        if step.kind not in ("parse", "align") or not (entry := state.entry(step_id)):
            continue
        info = entry.info
        if step.kind == "parse":
            yield f"{step.label}: {info['unparsed']:,} of {info['sentences']:,} sentences could not be parsed."
        else:
            share = info["merged"] / max(1, info["boundaries"])
            yield f"{step.label}: a piece straddles {share:.2%} of the bunsetsu boundaries; those bunsetsu are merged."


def sweep_notes(results: Results, over: Sequence[str], tested: bool) -> list[Note]:
    """`over` are the axes that the tables' means are over, and `tested` says that they show tests."""
    plan, rows = results.state.plan, results.table(over)
    baselines = [f"with {describe(against)}" for against in plan.all_against]
    if not tested:
        rows = [row | {"comparisons": [None] * len(baselines)} for row in rows]
    notes = [
        *significance_notes(rows, baselines, plan.level, plan.resamples, f"the values of {' and '.join(over)}"),
        *map(Note, _pretraining_seeds(rows)),
        *signature_notes(rows),
        *map(Note, [*_measures(rows), *_published(plan), *_cells(results, over)]),
        *map(Note, [*_searches(results.state), *_text(results.state)]),
    ]
    return list(dict.fromkeys(notes))
