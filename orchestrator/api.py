"""The commands as Python functions. A user's mistake raises `InputError`; progress goes to the `mtsweep` logger."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..datasets.errors import InputError
from .filling import fill_in
from .planning.checks import Checks
from .planning.planner import plan_sweep
from .reports.examples import chosen_examples
from .reports.formats import Format, check_format, rows_written, written
from .reports.history import history_text, unused_text
from .reports.overview import logs_text, plan_text, status_text
from .reports.spreadsheet import records
from .reports.sweep import sweep_report
from .results.history import History
from .results.records import Json, mean_record, record, system_record
from .results.results import Results
from .results.results_file import write_results
from .results.table import Sweep
from .results.unused import find_unused, remove_unused
from .running.on_ray import on_ray
from .spec.axes import cell_filter
from .spec.file import check
from .spec.settings import CompareSettings, ScoringSettings
from .steps.japanese import Parse
from .store.store import Store
from .tracking.upkeep import tracking

if TYPE_CHECKING:
    import pandas

    from .results.explanation import DevFiles
    from .results.outputs import Files
    from .steps.checked_translator import Translator

__all__ = [
    "InputError",
    "Translator",
    "clean",
    "compare",
    "drop_table",
    "examples",
    "explain",
    "figures",
    "history",
    "load_results",
    "logs",
    "plan",
    "preview",
    "report",
    "run",
    "status",
]

Values = Mapping[str, Any] | None


def __getattr__(name: str) -> Any:
    if name != "Translator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .steps.checked_translator import Translator  # only now, since it imports torch

    return Translator


def show_progress() -> None:
    """On standard error, unless the caller has set logging up."""
    if not (log := logging.getLogger("mtsweep")).hasHandlers():
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False


def _results(out: str | Path, table: int | None) -> Results:
    return Results(History.open(out).sweep(table))


def run(
    spec: str | Path,
    out: str | Path,
    *,
    changes: Values = None,
    only: Values = None,
    cpus: int | None = None,
    address: str | None = None,
    restore: bool = False,
) -> list[Json]:
    """Does what is missing of a sweep, and returns the rows of results.json for the cells asked for.

    `changes` are dotted settings, and `only` axis values or lists of them. Without `address`, a private Ray is
    started on `cpus` cores. A cell that fails raises nothing: its rows have the `status` "failed" and an `error`.
    With `restore`, models whose files have been deleted are trained again.
    """
    show_progress()
    planned = plan_sweep(spec, out, changes)
    cells = planned.plan.chosen(only)
    executor = on_ray(planned.store, planned.resources, planned.graph.all(Parse), cpus, address)
    ended, chosen = Results(fill_in(planned, cells, executor, tracking, restore)), set(map(id, cells))
    return [record(row) for result, row in zip(ended.all, ended.rows, strict=True) if id(result.cell) in chosen]


def plan(spec: str | Path, out: str | Path, *, changes: Values = None, only: Values = None) -> str:
    """The steps, which are done, and what the rest will cost. Writes nothing in `out`."""
    planned = plan_sweep(spec, out, changes)
    sweep = Sweep(planned.plan, planned.store, recall=History(planned.store).recall)
    checks = Checks(planned.plan, planned.graph, sweep)
    checks.corpora()
    checks.dev_against_test()
    return plan_text(sweep, planned.plan.chosen(only))


def preview(
    spec: str | Path,
    out: str | Path | None = None,
    *,
    changes: Values = None,
    count: int = 2,
    japanese: Sequence[str] = (),
) -> str:
    """Training examples of each objective and tag scheme, with the vocabulary in `out` if there is one."""
    from .reports.preview import preview_text

    with TemporaryDirectory() as nowhere:
        return preview_text(plan_sweep(spec, out or nowhere, changes), max(1, count), japanese)


def status(out: str | Path) -> str:
    return status_text(History.open(out).sweep())


def logs(out: str | Path, only: Values = None, *, table: int | None = None) -> str:
    sweep = History.open(out).sweep(table)
    return logs_text(sweep, sweep.plan.chosen(only))


def history(out: str | Path) -> str:
    """Lists the tables that the folder has held. Their numbers are what `table=` takes."""
    return history_text(History.open(out))


def drop_table(out: str | Path, number: int) -> None:
    """Takes a table off the list, so that `clean` can remove the steps that only it needed."""
    with (tables := History.open(out)).writing():
        tables.drop(number)
        shown = None if tables.shown is None else tables.table(tables.shown)
        write_results(tables.store, shown and tables.view(shown))


def clean(out: str | Path, confirm: Callable[[str], bool]) -> int:
    """Removes the stored steps that no listed table needs, and returns the bytes freed.

    If there are any, `confirm` is first given a description of them, and says whether to go on.
    """
    if not (store := Store(out)).id:
        raise InputError(f"{out} holds no sweep.")
    with (tables := History(store)).writing():
        unused = find_unused(tables)
        if not unused.sizes:
            logging.getLogger(__name__).info("%s", unused_text(unused).rstrip())
            return 0
        if not confirm(unused_text(unused)):
            return 0
        remove_unused(store, unused)
    return sum(unused.sizes.values())


def load_results(out: str | Path, *, means: bool = False, table: int | None = None) -> "pandas.DataFrame":
    """The rows of results.json, with flat columns. With `means`, a row for each mean over seeds, as in the report."""
    import pandas

    results = _results(out, table)
    return pandas.DataFrame(records(list(map(mean_record, results.table()) if means else map(record, results.rows))))


def report(
    out: str | Path,
    format: Format = "md",
    *,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    metrics: Sequence[str] = (),
    table: int | None = None,
) -> str:
    """`rows` and `columns` are axes, `direction` or `test_set`. By default the `table` is the one that ran last."""
    return sweep_report(_results(out, table), format, *map(_names, (rows, columns, metrics)))


def _names(names: Sequence[str]) -> list[str]:
    return [name.strip() for listed in ([names] if isinstance(names, str) else names) for name in listed.split(",")]


def figures(out: str | Path, folder: str | Path, *, table: int | None = None) -> list[Path]:
    """Writes each of the report's figures into `folder`, as PDF, SVG and PNG."""
    from .reports.figures import figure_files

    files = figure_files(_results(out, table), ("pdf", "svg", "png"))
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}.") from None
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
    return [Path(folder, name) for name in files]


def examples(
    out: str | Path,
    cell: Values,
    against: Values = None,
    *,
    count: int = 5,
    format: Format = "md",
    table: int | None = None,
) -> str:
    """The sentences on which a cell differs most from its baseline, or from the cell with the values `against`."""
    if format not in ("md", "csv", "html") or count < 1:
        raise InputError("examples are written as md, csv or html, and their count is 1 or more.")
    results = _results(out, table)
    axes = results.plan.cells[0].axes
    wanted = cell_filter("the choice of cells", cell or {}, [*axes, "direction", "test_set"])
    return written(chosen_examples(results, wanted, cell_filter("--against", against or {}, axes), count), format)


def compare(
    reference: "Files",
    systems: "Sequence[Files]",
    language: str,
    *,
    source: str | Path | None = None,
    baselines: int = 1,
    scoring: Values = None,
    testing: Values = None,
    reading: Values = None,
    format: Format = "md",
) -> str:
    """Scores any toolkit's output files, and tests them against the first so many `baselines`.

    A system is a file, or a list with a file for each seed; `reference` may be a list too. Some metrics need the
    `source`. `scoring` and `testing` hold settings of a spec's `scoring` and `compare`. `reading` may have `format`,
    `encoding`, `column` and `header`: one value for all the files, or a list with one for each, the references first.
    """
    from .reports.systems import systems_document
    from .results.outputs import compare_outputs

    check_format(format)
    tested, scored = check(CompareSettings, dict(testing or {})), check(ScoringSettings, dict(scoring or {}))
    compared = compare_outputs(reference, systems, source, language, baselines, scored, tested, reading or {})
    if format in ("json", "csv"):
        return rows_written(list(map(system_record, compared.rows)), format)
    return written(systems_document(compared, tested), format)


def explain(
    model: str | Path, *, dev: "DevFiles | None" = None, lines: int = 100, each: bool = False, format: Format = "md"
) -> str:
    """Ranks a multilingual model's features or tags, on so many `lines` of each dev direction.

    `dev` has the source and reference files of each direction; by default, the model's own. With `each`, features
    are changed one by one, not in the groups that the model cannot tell apart.
    """
    from .reports.explanation import explanation_document
    from .results.explanation import explain_model

    check_format(format)
    show_progress()
    found = explain_model(model, dev, lines, each)
    return (
        rows_written(found.rows, format) if format in ("json", "csv") else written(explanation_document(found), format)
    )
