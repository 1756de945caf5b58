"""Finds a table's header, if it has one, and the column of each language."""

import re
from collections.abc import Sequence

from ..errors import InputError
from .labels import could_be_heading, is_heading, is_id, is_label, names_for, stands_out
from .reading import File

Row = tuple[int, list[str]]
"""Its line number, and its fields."""

_MOST_TITLES = 5
_LEAST_EVIDENCE = 3
"""Rows from which to judge a column."""


def csv_hint(file: File, *rows: list[str]) -> str:
    """For rows of a TSV that have the wrong fields."""
    if file.reading.reader != "tsv":
        return ""
    if any('"' in field for row in rows for field in row):
        return f" If quotation marks enclose its fields, as a spreadsheet's do, give {file.spell('format', 'csv')}."
    if all(len(row) == 1 and re.search("[,;]", row[0]) for row in rows):
        return f" If commas or semicolons part its fields, give {file.spell('format', 'csv')}."
    return ""


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row[index] for _, row in rows if index < len(row) and row[index].strip()]


def _is_header(file: File, rows: list[Row], indices: list[int]) -> bool | None:
    """Of the first of the `rows`. None if it cannot be told."""
    (_, row), below = rows[0], rows[1:]
    names = {index: row[index] for index in indices if index < len(row) and row[index].strip()}
    headings = [is_heading(name, file.reading.columns) for name in names.values()]
    if len(names) == len(indices) and all(headings):
        return True
    if not names or not all(map(could_be_heading, names.values())):
        return False
    unlike = any(stands_out(name, _column(below, index)) for index, name in names.items())
    above_numbers = len(below) >= _LEAST_EVIDENCE and any(
        not is_id(name) and (fields := _column(below, index)) and all(map(is_id, fields))
        for index, name in enumerate(row)
    )
    if any(headings) and (unlike or above_numbers):
        return True
    if unlike or above_numbers or all(re.fullmatch(r"\w+", name.strip(), re.ASCII) for name in names.values()):
        return None
    return False


def _rows_above(file: File, head: list[Row], indices: list[int]) -> int:
    """How many rows come before the first sentence, where no name was needed to find the columns."""
    if file.reading.header is False:
        return 0
    width, titles = len(head[len(head) // 2][1]), 0
    while width > 1 and titles < min(_MOST_TITLES, len(head) - 1):
        row = head[titles][1]
        if len(row) >= width and (not row[0].strip() or any(map(str.strip, row[1:]))):
            break
        titles += 1
    verdict = _is_header(file, head[titles:], indices) if titles else False
    if verdict or (verdict is None and file.reading.header):
        return titles + 1
    if file.reading.header:
        return max(1, titles)
    if (verdict := _is_header(file, head, indices)) is None:
        number, row = head[0]
        choice = f"{file.spell('header', 'true')} or {file.spell('header', 'false')}"
        raise file.error(number, f"{row!r:.100} may be a header, or the wrong columns. Give {choice}.")
    return int(verdict)


def _check_sentences(file: File, rows: list[Row], index: int) -> None:
    fields = _column(rows, index)
    if len(fields) >= _LEAST_EVIDENCE and all(
        is_id(field) or is_label(field, file.reading.columns) for field in fields
    ):
        number, row = rows[0]
        problem = (
            f"column {index + 1} holds ids or labels, not sentences. Give {file.spell_columns()}, counting from 1."
        )
        raise file.error(number, f"{problem} The line reads {row!r:.200}")


def _check_order(file: File, number: int, header: list[str]) -> None:
    """Numbers that contradict the header would swap the sides."""
    for other in file.reading.columns.keys() - {file.reading.language}:
        if names_for(header, other) == [int(file.column) - 1]:
            problem = f"the header calls column {file.column} {other}, not {file.reading.language}."
            raise file.error(number, f"{problem} Correct the header, or {file.spell('columns')}.")


def _named_columns(file: File, row: list[str]) -> dict[str, list[int]]:
    def named(language: str, column: int | str) -> list[int]:
        if column == language:
            return names_for(row, language)
        return [index for index, name in enumerate(row) if name.strip().casefold() == str(column).casefold()]

    return {language: named(language, column) for language, column in file.reading.columns.items()}


def _by_name(file: File, head: list[Row]) -> tuple[int, int] | None:
    numbers = f"Give the columns by number from 1, as in {file.spell_columns()}."
    for position, (number, row) in enumerate(head):
        if not all((found := _named_columns(file, row)).values()):
            continue
        below = head[position + 1 :]
        for language, indices in found.items():
            if len(indices) > 1:
                raise file.error(number, f"has two columns called `{file.reading.columns[language]}`. {numbers}")
            fields = _column(below, indices[0])
            labels = sum(field == row[indices[0]] or is_label(field, file.reading.columns) for field in fields)
            if 2 * labels > len(fields):
                raise file.error(number, f"is no header, since the rows below have such labels too. {numbers}")
        index = found[file.reading.language][0]
        if file.column == file.reading.language:  # `id` is also Indonesian
            _check_sentences(file, below, index)
        return index, position + 1
    return None


def find_column(file: File, head: list[Row]) -> tuple[int, int]:
    """The index of our column, and how many of the first rows that are not blank come before the first sentence."""
    columns, (number, first) = file.reading.columns, head[0]
    if indices := [column - 1 for column in columns.values() if isinstance(column, int)]:
        if max(indices) >= max(len(row) for _, row in head):
            raise file.error(
                number, f"has no column {max(indices) + 1}. It reads {first!r:.200}.{csv_hint(file, first)}"
            )
        index = int(file.column) - 1
        _check_sentences(file, head, index)
        above = _rows_above(file, head, indices)
        _check_sentences(file, head[above:], index)
        number, row = head[max(0, above - 1)]
        if above:
            _check_order(file, number, row)
        if max(indices) >= len(row) and not above:
            raise file.error(number, f"has no column {max(indices) + 1}. It reads {row!r:.200}.{csv_hint(file, row)}")
        return index, above
    if len(columns) == len(first) == 1 and file.column == file.reading.language and len(head[-1][1]) == 1:
        return 0, _rows_above(file, head, [0])
    if found := _by_name(file, head):
        return found
    wanted = " and ".join(f"`{column}`" for column in columns.values())
    raise InputError(
        f"{file.path}: is a table, and no header has {wanted}. Say where the sentences stand, by name or by number "
        f"from 1, as in {file.spell_columns()}. Line {number} reads {first!r:.200}.{csv_hint(file, first)}"
    )
