"""Results as flat records, and CSV in which no text can become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..results.records import Json
from .document import Document

_NUMBERED = {"precisions": "precision", "comparisons": "comparison"}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def flat(row: Json, prefix: str = "") -> Json:
    """With no list or mapping left: `precision_1`, `bleu_interval_low`, `over_seeds.comparison_2.p_value`."""
    record: Json = {}
    for name, value in row.items():
        if name in _NUMBERED:
            record |= flat({f"{_NUMBERED[name]}_{number}": item for number, item in enumerate(value or (), 1)}, prefix)
        elif name.endswith("_interval"):
            record |= flat(dict(zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)), prefix)
        elif isinstance(value, dict):
            record |= flat(value, f"{prefix}{name}.")
        else:
            record[f"{prefix}{name}"] = " ".join(value) if isinstance(value, list) else value
    return record


def records(rows: Sequence[Json]) -> list[Json]:
    """All have the same fields. A field that only stands for a mapping which some rows lack is left out."""
    flattened = [flat(row) for row in rows]
    names = dict.fromkeys(name for record in sorted(flattened, key=len, reverse=True) for name in record)
    parents = {name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)}
    parents = {name for name in parents - {"model"} if all(record.get(name) is None for record in flattened)}
    return [{name: record.get(name) for name in names if name not in parents} for record in flattened]


def _written(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in line] for line in lines
    )
    return text.getvalue()


def rows_as_csv(rows: Sequence[Json]) -> str:
    flattened = records(rows)
    return _written([flattened[0], *(record.values() for record in flattened)])


def as_csv(document: Document) -> str:
    """The tables one below another, and then the findings and the notes."""
    lines: list[Sequence[str]] = []
    for table in document.tables:
        lines += [[table.title], table.header, *(list(map(str, row)) for row in table.rows), []]
    lines += [[finding] for finding in document.findings]
    return _written([*lines, *([f"{note.text} {note.code}".rstrip()] for note in document.notes)])
