"""Markdown that also reads well in a terminal."""

import re
from collections.abc import Iterable, Sequence

from .document import Document, Note, Table, Value


def escape(text: object) -> str:
    """Keeps a user's text from becoming markup. An underscore inside a word is not markup."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def _cell(cell: str | Value) -> str:
    if isinstance(cell, str):
        return escape(cell)
    return f"**{cell.text}**{cell.marks} {cell.after}".rstrip() if cell.best else str(cell)


def table(rows: Sequence[Sequence[str | Value]]) -> str:
    """The first row is the header."""
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _code_span(code: str) -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {code} {fence}" if longest else f"{fence}{code}{fence}"


def listed(notes: Iterable[Note]) -> str:
    return "\n".join(f"- {escape(note.text)}{f' {_code_span(note.code)}' if note.code else ''}" for note in notes)


def _section(shown: Table) -> str:
    return f"## {escape(shown.title)}\n\n{table([shown.header, *shown.rows])}"


def as_markdown(document: Document) -> str:
    findings = listed(map(Note, document.findings))
    parts = [f"# {escape(document.title)}", findings, *map(_section, document.tables), listed(document.notes)]
    return "\n\n".join(filter(None, parts)) + "\n"
