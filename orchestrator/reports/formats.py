"""The formats of a report."""

import json
from collections.abc import Sequence
from typing import Literal, get_args

from ...datasets.errors import InputError
from ..results.records import Json
from .document import Document
from .latex import as_latex
from .markdown import as_markdown
from .spreadsheet import as_csv, rows_as_csv

Format = Literal["md", "latex", "csv", "json", "html"]


def check_format(format: str) -> None:
    if format not in get_args(Format):
        raise InputError(f"format: '{format}' is none of {', '.join(get_args(Format))}.")


def written(document: Document, format: Format) -> str:
    if format == "html":
        from .page import as_html

        return as_html(document)
    return {"md": as_markdown, "latex": as_latex, "csv": as_csv}[format](document)


def rows_written(rows: Sequence[Json], format: Format) -> str:
    """As `json` or `csv`, with every digit."""
    return rows_as_csv(rows) if format == "csv" else json.dumps(rows, indent=1, ensure_ascii=False) + "\n"
