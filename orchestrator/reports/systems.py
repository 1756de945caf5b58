"""The report of `mtsweep compare`: a row for each system."""

from collections.abc import Sequence
from dataclasses import replace

from ..results.outputs import Compared
from ..results.rows import Scored, SystemRow
from ..spec.settings import CompareSettings
from ..statistics.wording import marks, sentences
from .document import Document, Table, Value
from .measures import Measure, score_measures
from .notes import signature_notes, significance_notes


def _column(measure: Measure[Scored], rows: Sequence[SystemRow]) -> list[Value]:
    return [replace(measure.show(row), best=best) for row, best in zip(rows, measure.best(rows), strict=True)]


def systems_document(compared: Compared, settings: CompareSettings) -> Document:
    def table(title: str, chosen: Sequence[Measure[Scored]]) -> Table:
        lines = zip([row.system for row in rows], *(_column(measure, rows) for measure in chosen), strict=True)
        return Table(title, ["system", *(measure.title for measure in chosen)], list(lines))

    rows, metrics, findings = compared
    main, baselines = metrics[0], [row.system for row in rows[: len(rows[0].verdict.comparisons)]]
    known = score_measures(metrics, ["it"] * len(baselines), marks(settings.test), finer=[main.name])
    tables = [table("Scores", [measures[0] for name, measures in known.items() if name not in ("p", "gain")])]
    for name, *tests in zip(baselines, known["gain"], known["p"], strict=True) if len(rows) > 1 else ():
        tables.append(table(f"Against {name}", tests))
    notes = [*significance_notes(rows, main, baselines, settings, files=True), *signature_notes(rows, metrics)]
    return Document("Comparison", tables, notes, findings=sentences(findings, main))
