"""A sweep's report, with tables shaped like the papers'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...datasets.errors import InputError
from ..metrics.choice import metric_name
from ..results.records import record
from ..results.results import Results
from ..results.rows import Row
from ..results.table import Sweep
from ..spec.axes import describe
from ..spec.search_space import rounded
from ..statistics.wording import marks, sentences
from ..steps.search import Search
from ..steps.training import Pretrain
from .corpora import corpus_table
from .document import Document, Table, Value
from .examples import notable_examples
from .formats import Format, check_format, rows_written, written
from .layout import differing, label, named_task, sheets
from .measures import Measure, cell_measures, score_measures
from .notes import sweep_notes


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
    plan, baselines = results.plan, list(map(describe, results.plan.against))
    finer = [name for row in table for name, score in row.published.scores.items() if round(score, 1) != score]
    return score_measures(plan.metrics, baselines, marks(plan.compare.test), finer) | cell_measures(results.main)


def _appendix(table: list[Row], axes: Sequence[str], known: dict[str, list[Measure[Row]]]) -> Table:
    """A line for each result, with every measure that any of them has."""
    names = [axis for axis in differing(table, [*axes, "direction", "test_set"]) if axis != "task"] or ["direction"]
    measures = [measure for name, found in known.items() if name != "precisions" for measure in found]
    columns = {measure.title: list(map(measure.show, table)) for measure in measures if not measure.of_model}
    columns = {title: cells for title, cells in columns.items() if any(cell.text for cell in cells)}
    labels = [", ".join(filter(None, (named_task(row), label(row, names), row.route))) for row in table]
    title = "Every result, on synthetic text" if any(row.synthetic for row in table) else "Every result"
    return Table(title, [", ".join(names), *columns], list(zip(labels, *columns.values(), strict=True)))


def _check_choice(what: str, chosen: Sequence[str], known: Sequence[str]) -> None:
    for name in chosen:
        if name not in known:
            raise InputError(f"{what}: '{name}' is none of {', '.join(known)}.")
        if chosen.count(name) > 1:
            raise InputError(f"{what}: '{name}' is given twice.")


def sweep_document(results: Results, rows: Sequence[str], columns: Sequence[str], metrics: Sequence[str]) -> Document:
    """Seeds are averaged, unless they are among the `rows` or `columns`. The findings come with the main metric."""
    sweep, plan = results.sweep, results.plan
    _check_choice("rows and columns", [*rows, *columns], [*plan.cells[0].axes, "direction", "test_set"])
    over = [axis for axis in results.seed_axes if axis not in (*rows, *columns)]
    table, apart = results.table(over), [axis for axis in plan.axes if axis not in over]
    known, metrics = _measures(results, table), list(map(metric_name, metrics))
    _check_choice("metric", metrics, [*known, "appendix", "all"])
    names = list(known) if "all" in metrics else [name for name in metrics if name in known]
    shown = [measure for name in names for measure in known[name]]
    laid_out = {
        of_model: list(sheets(list(map(_by_model, table)) if of_model else table, apart, rows, columns))
        for of_model in {measure.of_model for measure in shown}
    }
    tables = list(filter(None, (sheet.table(measure) for measure in shown for sheet in laid_out[measure.of_model])))
    if "appendix" in metrics:
        tables.append(_appendix(table, apart, known))
        names = list(known)
    if "all" in metrics:
        tables += [*_search_tables(sweep), *_pretraining_table(sweep), *filter(None, [corpus_table(sweep)])]
    findings = sentences(results.findings, results.main) if results.main.name in names else []
    return Document(plan.name, tables, sweep_notes(results, over, names, "all" in metrics), findings=findings)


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
    by_default = {"html": ["all"], "latex": [results.main.name, "appendix"]}.get(format, [results.main.name])
    document = sweep_document(results, rows, columns, metrics or by_default)
    if format == "html":
        from .figures import pictures

        document = replace(document, tables=[*document.tables, *notable_examples(results)], pictures=pictures(results))
    return written(document, format)
