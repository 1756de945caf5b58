"""What `history` and `clean` print."""

import time
from collections import Counter
from statistics import fmean

from ..results.history import History
from ..results.table import Sweep
from ..results.unused import Unused
from .document import Note
from .markdown import listed, table
from .notes import changes_text


def _scores(sweep: Sweep) -> str:
    main = sweep.plan.metrics[0]
    found = (sweep.get(test.scores.get(main.name)) for cell in sweep.plan.cells for test in cell.evaluations)
    if not (scores := [scored.score for scored in found if scored and scored.score is not None]):
        return ""
    low, mean, high = (f"{score:.{main.decimals}f}" for score in (min(scores), fmean(scores), max(scores)))
    return f"{main.title} {mean}" if low == high else f"{main.title} {mean} ({low} to {high})"


def history_text(history: History) -> str:
    rows = [["table", "name", "started", "cells done", "mean score (range)"]]
    changes = []  # not in a column, where a `|` in one would need escaping
    for number in history.numbers:
        name = f"{number} (shown)" if number == history.shown else str(number)
        if not (found := history.table(number)):
            rows.append([name, "damaged", "", "", ""])
            continue
        plan, sweep = found.plan, history.view(found)
        done = sum(not sweep.missing(cell.last_steps) for cell in plan.cells)
        cells = [f"{done} of {len(plan.cells)}", _scores(sweep)] if plan.cells else ["", ""]
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(found.started))
        rows.append([name, plan.name, started, *cells])
        if plan.changes:
            changes.append(Note(f"Table {number}:", changes_text(plan)))
    return "\n\n".join(filter(None, [table(rows), listed(changes)])) + "\n"


def _tables(numbers: list[int]) -> str:
    return f"table{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def unused_text(unused: Unused) -> str:
    kept = "No table is listed."
    if unused.tables:
        kept = f"Kept: all that is needed by {_tables(unused.tables)}. `mtsweep history DIR --drop N` lets one go."
    if unused.undecided:
        kept += (
            f" Every {', '.join(unused.undecided)} step is kept too, for the unfinished {_tables(unused.unfinished)}."
        )
    steps, sizes = Counter(kind for kind, _ in unused.sizes), Counter[str]()
    for (kind, _), size in unused.sizes.items():
        sizes[kind] += size
    rows = [[kind, f"{steps[kind]:,}", f"{size / 1e6:,.1f}"] for kind, size in sizes.most_common()]
    return f"{kept}\n\n{table([['unused steps', 'number', 'MB'], *rows]) if rows else 'Nothing is unused.'}\n"
