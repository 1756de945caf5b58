"""The commands as Python functions. A user's mistake raises `InputError`; progress goes to the `mtsweep` logger."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..datasets.errors import InputError
from .corpora.checks import check_corpora
from .corpora.digests import Digests
from .evidence.comparisons import Row
from .evidence.results import Results
from .overview import chosen_cells, logs_text, plan_text, status_text, steps_for
from .plan import Cell
from .planning.axes import cell_filter
from .planning.grid import expand
from .planning.planner import make_plan
from .reports.examples import chosen_examples
from .reports.formats import Format, check_format, rows_written, written
from .reports.spreadsheet import records
from .reports.sweep import sweep_report
from .running.runner import run_steps
from .spec import CompareSettings, ResourceSettings, ScoringSettings
from .spec_file import check, read_spec
from .state import Snapshot, State
from .store import Store
from .unused import describe_unused, find_unused, remove_unused

if TYPE_CHECKING:
    import pandas

    from ..models.translator import Translator
    from .evidence.explanation import DevFiles
    from .evidence.outputs import Files

__all__ = [
    "InputError",
    "Translator",
    "clean",
    "compare",
    "examples",
    "explain",
    "figures",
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
    from ..models.translator import Translator  # only now, since it imports torch

    return Translator


def show_progress() -> None:
    """On standard error, unless the caller has set logging up."""
    if not (log := logging.getLogger("mtsweep")).hasHandlers():
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False


def _cells(state: State, only: Values) -> list[Cell]:
    return chosen_cells(state, cell_filter("the choice of cells", only or {}, state.plan.cells[0].axes))


def prepare(spec: str | Path, out: str | Path, changes: Values) -> tuple[State, Digests, ResourceSettings]:
    text, store = read_spec(Path(spec), changes or {}), Store(out)
    grid, digests = expand(text), Digests(store)
    return (
        State(make_plan(grid, text, Path(spec).absolute().parent, digests, changes or {}), store),
        digests,
        grid.spec.resources,
    )


def run(
    spec: str | Path,
    out: str | Path,
    *,
    changes: Values = None,
    only: Values = None,
    cpus: int | None = None,
    address: str | None = None,
) -> list[Row]:
    """Does what is missing of a sweep, and returns the rows of results.json for the cells asked for.

    `changes` are dotted settings, and `only` axis values or lists of them. Without `address`, a private Ray is
    started on `cpus` cores. A cell that fails raises nothing: its rows have the `status` "failed" and an `error`.
    """
    show_progress()
    state, digests, resources = prepare(spec, out, changes)
    cells = _cells(state, only)
    with state.store.writing():
        digests.remember()
        run_steps(state, steps_for(state, cells), resources, cpus, address)
    ended, chosen = Results(state.snapshot()), set(map(id, cells))
    return [row for result, row in zip(ended.all, ended.rows, strict=True) if id(result.cell) in chosen]


def plan(spec: str | Path, out: str | Path, *, changes: Values = None, only: Values = None) -> str:
    """The steps, which are done, and what the rest will cost. Writes nothing in `out`."""
    state, _, _ = prepare(spec, out, changes)
    if not state.missing(state.plan.reads):
        check_corpora(state)
    return plan_text(state.snapshot(), _cells(state, only))


def preview(
    spec: str | Path,
    out: str | Path | None = None,
    *,
    changes: Values = None,
    count: int = 2,
    japanese: Sequence[str] = (),
) -> str:
    """Training examples of each objective and tag scheme, with the vocabulary in `out` if there is one."""
    from .preview import preview_text

    with TemporaryDirectory() as nowhere:
        return preview_text(prepare(spec, out or nowhere, changes)[0], max(1, count), japanese)


def status(out: str | Path) -> str:
    return status_text(Snapshot.open(out))


def logs(out: str | Path, only: Values = None) -> str:
    state = Snapshot.open(out)
    return logs_text(state, _cells(state, only))


def clean(out: str | Path, confirm: Callable[[str], bool]) -> int:
    """Removes the stored steps that no sweep in the folder uses, and returns the bytes freed.

    If there are any, `confirm` is first given a description of them, and says whether to go on.
    """
    if not (store := Store(out)).id:
        raise InputError(f"{out} holds no sweep.")
    with store.writing():
        unused = find_unused(store)
        if not unused.sizes:
            logging.getLogger(__name__).info("%s", describe_unused(unused).rstrip())
            return 0
        if not confirm(describe_unused(unused)):
            return 0
        remove_unused(store, unused)
    return sum(unused.sizes.values())


def load_results(out: str | Path, *, means: bool = False) -> "pandas.DataFrame":
    """The rows of results.json, with flat columns. With `means`, a row for each mean over seeds, as in the report."""
    import pandas

    results = Results(Snapshot.open(out))
    return pandas.DataFrame(records(results.means() if means else results.rows))


def report(
    out: str | Path,
    format: Format = "md",
    *,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    metrics: Sequence[str] = (),
) -> str:
    """`rows` and `columns` are axes, `direction` or `test_set`."""
    return sweep_report(Results(Snapshot.open(out)), format, *map(_names, (rows, columns, metrics)))


def _names(names: Sequence[str]) -> list[str]:
    return [name.strip() for own in ([names] if isinstance(names, str) else names) for name in own.split(",")]


def figures(out: str | Path, folder: str | Path) -> list[Path]:
    """Writes each of the report's figures into `folder`, as PDF, SVG and PNG."""
    from .reports.figures import figure_files

    files = figure_files(Results(Snapshot.open(out)), ("pdf", "svg", "png"))
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}.") from None
    for name, content in files.items():
        Path(folder, name).write_bytes(content)
    return [Path(folder, name) for name in files]


def examples(out: str | Path, cell: Values, against: Values = None, *, count: int = 5, format: Format = "md") -> str:
    """The sentences on which a cell differs most from its baseline, or from the cell with the values `against`."""
    if format not in ("md", "csv", "html") or count < 1:
        raise InputError("examples are written as md, csv or html, and their count is 1 or more.")
    results = Results(Snapshot.open(out))
    axes = results.state.plan.cells[0].axes
    wanted = cell_filter("the choice of cells", cell or {}, [*axes, "direction", "test_set"])
    return written(chosen_examples(results, wanted, cell_filter("--against", against or {}, axes), count), format)


def compare(
    reference: str | Path,
    systems: "Sequence[Files]",
    language: str,
    *,
    baselines: int = 1,
    scoring: Values = None,
    testing: Values = None,
    format: Format = "md",
) -> str:
    """Scores any toolkit's output files, and tests them against the first so many `baselines`.

    A system is a file, or a list with a file for each seed. `scoring` and `testing` hold settings of a spec's
    `scoring` and `compare`.
    """
    from .evidence.outputs import compare_outputs
    from .reports.systems import systems_document

    check_format(format)
    settings = check(CompareSettings, dict(testing or {}))
    rows = compare_outputs(
        reference, systems, language, baselines, check(ScoringSettings, dict(scoring or {})), settings
    )
    return (
        rows_written(rows, format) if format in ("json", "csv") else written(systems_document(rows, settings), format)
    )


def explain(
    model: str | Path, *, dev: "DevFiles | None" = None, lines: int = 100, each: bool = False, format: Format = "md"
) -> str:
    """Ranks a multilingual model's features or tags, on so many `lines` of each dev direction.

    `dev` has the source and reference files of each direction; by default, the model's own. With `each`, features
    are changed one by one, not in the groups that the model cannot tell apart.
    """
    from .evidence.explanation import explain_model
    from .reports.explanation import explanation_document

    check_format(format)
    show_progress()
    found = explain_model(model, dev, lines, each)
    return (
        rows_written(found.rows, format) if format in ("json", "csv") else written(explanation_document(found), format)
    )
