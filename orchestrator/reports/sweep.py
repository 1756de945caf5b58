"""A sweep's report, with tables shaped like the papers'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...datasets.errors import InputError
from ..results.records import record
from ..results.results import Results
from ..results.rows import Row
from ..results.table import Sweep
from ..spec.axes import describe
from ..spec.search_space import rounded
from ..steps.search import Search
from ..steps.training import Pretrain
from .corpora import corpus_table
from .document import Document, Table, Value
from .examples import notable_examples
from .formats import Format, check_format, rows_written, written
from .layout import named_task, sheets
from .measures import OF_CELLS, Measure, score_measures
from .notes import sweep_notes


def main_measures(results: Results) -> list[str]:
    """Those that `run` prints."""
    return [results.main.name, "p", *(scale.name for scale in results.plan.metrics[1:2]), "off_target"]


def _pretraining_table(sweep: Sweep) -> Iterator[Table]:
    rows = []
    for ref in sweep.plan.all(Pretrain):
        for objective, seen in model.seen.items() if (model := sweep.get(ref)) else ():
            counts = (f"{seen.get(name, 0):,}" for name in ("sentences", "predicted_tokens", "left_out"))
            rows.append([sweep.plan.label(ref), objective, *counts])
    if rows:
        header = ["pretrain", "objective", "sentences seen", "tokens predicted", "sentences left out"]
        yield Table("What each pre-training saw", header, rows)


def _search_tables(sweep: Sweep) -> Iterator[Table]:
    for ref in sweep.plan.all(Search):
        if not (tuned := sweep.get(ref)):
            continue
        rows = []
        for candidate in tuned.candidates:
            values = list(map(rounded, candidate["values"]))
            scores = [Value("failed" if score is None else f"{score:.2f}") for score in candidate["scores"]]
            scores[-1] = replace(scores[-1], best=candidate["won"])
            rows.append([*values, *scores, *[Value("")] * (len(tuned.budgets) - len(scores))])
        title = (
            f"Search on {sweep.plan.label(ref)}: dev {tuned.measure} after each budget. "
            f"It took {tuned.cost:.1f} whole trainings, not {len(rows)}"
        )
        yield Table(title, [*tuned.settings, *tuned.budgets], rows)


def _by_model(row: Row) -> Row:
    if named_task(row):
        return replace(row, test_set=None, direction="all its dev text", zero_shot=False, pivot=None)
    return replace(row, test_set=None)


def _measures(results: Results, table: list[Row]) -> dict[str, list[Measure[Row]]]:
    """A metric has as many decimals as its published scores."""
    finer = [name for row in table for name, score in row.published.scores.items() if round(score, 1) != score]
    return score_measures(results.plan.metrics, list(map(describe, results.plan.against)), finer) | OF_CELLS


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
    sweep, plan = results.sweep, results.plan
    _check_choice("rows and columns", [*rows, *columns], [*plan.cells[0].axes, "direction", "test_set"])
    over = [axis for axis in results.seed_axes if axis not in (*rows, *columns)]
    table = results.table(over)
    known = _measures(results, table)
    _check_choice("metric", metrics, list(known))
    apart = [axis for axis in plan.axes if axis not in over]
    shown = [measure for name in metrics or known for measure in known[name] if metrics or not measure.of_model]
    laid_out = {
        of_model: list(sheets(list(map(_by_model, table)) if of_model else table, apart, rows, columns))
        for of_model in {measure.of_model for measure in shown}
    }
    tables = list(filter(None, (sheet.table(measure) for measure in shown for sheet in laid_out[measure.of_model])))
    if not metrics:
        tables += [*_search_tables(sweep), *_pretraining_table(sweep), *filter(None, [corpus_table(sweep)])]
    return Document(plan.name, tables, sweep_notes(results, over, any(measure.tested for measure in shown)))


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
        return rows_written(list(map(record, results.rows)), format)
    document = sweep_document(results, rows, columns, metrics)
    if format == "html":
        from .figures import pictures

        document = replace(document, tables=[*document.tables, *notable_examples(results)], pictures=pictures(results))
    return written(document, format)
