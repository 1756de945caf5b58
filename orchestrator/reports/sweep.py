"""A sweep's report, with tables shaped like the papers'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...datasets.errors import InputError
from ..corpora.summary import corpus_table
from ..evidence.comparisons import Row
from ..evidence.results import Results
from ..planning.axes import describe
from ..planning.search_space import rounded
from ..state import Snapshot
from .document import Document, Table, Value
from .examples import notable_examples
from .formats import Format, check_format, rows_written, written
from .layout import sheets
from .metrics import metrics as all_metrics
from .notes import sweep_notes

MAIN_METRICS = ("bleu", "p", "chrf", "off_target")


def _pretraining_table(state: Snapshot) -> Iterator[Table]:
    rows = []
    for step_id, step in state.plan.steps.items():
        if step.kind == "pretrain" and (entry := state.entry(step_id)):
            for objective, seen in entry.info["seen"].items():
                counts = (f"{seen[name]:,}" for name in ("sentences", "predicted_tokens", "left_out"))
                rows.append([step.label, objective, *counts])
    if rows:
        header = ["pretrain", "objective", "sentences seen", "tokens predicted", "sentences left out"]
        yield Table("What each pre-training saw", header, rows)


def _search_tables(state: Snapshot) -> Iterator[Table]:
    for step_id, step in state.plan.steps.items():
        if step.kind == "search" and (entry := state.entry(step_id)):
            info, rows = entry.info, []
            for candidate in info["candidates"]:
                values = list(map(rounded, candidate["values"]))
                scores = [Value("failed" if own is None else f"{own:.2f}") for own in candidate["scores"]]
                scores[-1] = replace(scores[-1], best=candidate["won"])
                rows.append([*values, *scores, *[Value("")] * (len(info["budgets"]) - len(scores))])
            title = (
                f"Search on {step.label}: dev {info['measure']} after each budget. "
                f"It took {info['cost']:.1f} whole trainings, not {len(rows)}"
            )
            yield Table(title, [*info["settings"], *info["budgets"]], rows)


def _by_model(table: list[Row]) -> list[Row]:
    whole = {"direction": "all its dev text", "zero_shot": False, "pivot": None}
    return [row | {"test_set": None} | (whole if row["task"] != row["direction"] else {}) for row in table]


def _check_choice(what: str, chosen: Sequence[str], known: Sequence[str]) -> None:
    for name in chosen:
        if name not in known:
            raise InputError(f"{what}: '{name}' is none of {', '.join(known)}.")
        if chosen.count(name) > 1:
            raise InputError(f"{what}: '{name}' is given twice.")


def sweep_document(
    results: Results, rows: Sequence[str] = (), columns: Sequence[str] = (), metrics: Sequence[str] = ()
) -> Document:
    """Seeds are averaged, unless they are among the `rows` or `columns`. With `metrics`, there are no other tables."""
    state, axes = results.state, list(results.state.plan.cells[0].axes)
    _check_choice("rows and columns", [*rows, *columns], [*axes, "direction", "test_set"])
    over = [axis for axis in results.seed_axes if axis not in (*rows, *columns)]
    table = results.table(over)
    decimals = 1 + any(round(score, 1) != score for row in table if (score := row["published_bleu"]))
    known = all_metrics([describe(against) for against in state.plan.all_against], decimals)
    _check_choice("metric", metrics, list(known))
    apart = [axis for axis in state.plan.axes if axis not in over]
    shown = [metric for name in metrics or known for metric in known[name] if metrics or not metric.of_model]
    laid_out = {
        of_model: list(sheets(_by_model(table) if of_model else table, apart, rows, columns))
        for of_model in {metric.of_model for metric in shown}
    }
    tables = list(filter(None, (sheet.table(metric) for metric in shown for sheet in laid_out[metric.of_model])))
    if not metrics:
        tables += [*_search_tables(state), *_pretraining_table(state), *filter(None, [corpus_table(state)])]
    return Document(state.plan.name, tables, sweep_notes(results, over, any(metric.tested for metric in shown)))


def sweep_report(
    results: Results,
    format: Format = "md",
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    metrics: Sequence[str] = (),
) -> str:
    check_format(format)
    if format == "json" and (rows or columns or metrics):
        raise InputError("json has every result and field, and takes no rows, columns or metrics.")
    if format in ("json", "csv") and not (rows or columns or metrics):
        return rows_written(results.rows, format)
    document = sweep_document(results, rows, columns, metrics)
    if format == "html":
        from .figures import pictures

        document = replace(document, tables=[*document.tables, *notable_examples(results)], pictures=pictures(results))
    return written(document, format)
