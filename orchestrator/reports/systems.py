"""The report of `mtsweep compare`: a row for each system."""

from collections.abc import Sequence
from dataclasses import replace

from ..evidence.comparisons import Row
from ..spec import CompareSettings
from .document import Document, Table, Value
from .metrics import Metric, metrics
from .notes import signature_notes, significance_notes


def _column(metric: Metric, rows: Sequence[Row]) -> list[Value]:
    return [replace(metric.show(row), best=best) for row, best in zip(rows, metric.best(rows), strict=True)]


def systems_document(rows: Sequence[Row], settings: CompareSettings) -> Document:
    def table(title: str, chosen: Sequence[Metric]) -> Table:
        lines = zip([row["system"] for row in rows], *(_column(metric, rows) for metric in chosen), strict=True)
        return Table(title, ["system", *(metric.title for metric in chosen)], list(lines))

    baselines = [row["system"] for row in rows[: len(rows[0]["comparisons"])]]
    known = metrics(["it"] * len(baselines), 2)
    tables = [table("Scores", [known[name][0] for name in ("bleu", "interval", "chrf", "ribes", "precisions")])]
    for name, *tests in zip(baselines, known["gain"], known["p"], strict=True) if len(rows) > 1 else ():
        tables.append(table(f"Against {name}", tests))
    notes = significance_notes(rows, baselines, settings.level, settings.resamples, "the systems' seeds")
    return Document("Comparison", tables, [*notes, *signature_notes(rows)])
