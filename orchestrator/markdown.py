"""Markdown that also reads well in a terminal."""

import re
from collections.abc import Sequence


def escape(text: object) -> str:
    """Keeps a user's text from becoming markup. An underscore inside a word is not markup."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Cells are Markdown already."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
