"""TSV, in which a quotation mark is text, and CSV, in which it quotes a field."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from ..errors import InputError
from .header import Row, csv_hint, find_column
from .reading import MAX_ROW_CHARACTERS, File, was_cut

_HEAD_ROWS = 50
_CARRIAGE_RETURN = "\ud800"  # stands for one while the csv module, which would end the row there, reads


def _whole(line: str) -> str:
    """A line that was cut becomes a single field, since its other fields and its closing quote are lost."""
    return re.sub(r'[\s,;"]', "_", line) if was_cut(line) else line


def _is_cut(row: list[str]) -> bool:
    return len(row) == 1 and was_cut(row[0])


def _read_rows(file: File, rows: Iterable[Row]) -> Iterator[str]:
    def is_blank(row: Row) -> bool:
        return not any(map(str.strip, row[1]))

    rows, head = iter(rows), []
    for row in rows:
        head.append(row)
        if len(head) >= _HEAD_ROWS and not is_blank(row):
            break
    filled = [row for row in head if not is_blank(row) and not _is_cut(row[1])]
    column, skipped = find_column(file, filled) if filled else (0, 0)
    model_number, model = filled[max(0, skipped - 1)] if filled else (0, [])
    if skipped and len(model) <= column:  # a title, and no header below it
        model = filled[skipped][1]
    header = filled[skipped - 1][1] if skipped else None
    for number, row in chain(head, rows):
        if _is_cut(row):
            yield file.sentence(row[0], number)
        elif skipped and (number <= model_number or row == header):  # files that were joined repeat their header
            file.notes["header rows skipped"] += 1
        elif is_blank((number, row)):
            yield from file.gap("blank rows")
        elif len(row) != len(model):  # a separator inside a sentence would shift the columns
            problem = f"has {len(row)} fields, but line {model_number} has {len(model)}."
            raise file.error(number, problem + csv_hint(file, row, model))
        else:
            yield file.sentence(row[column], number)


def read_tsv(file: File) -> Iterator[str]:
    return _read_rows(file, enumerate((_whole(line).split("\t") for line in file.lines()), 1))


def _csv_rows(file: File, lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    hidden = (_whole(line).replace("\r", _CARRIAGE_RETURN) + "\n" for line in lines)
    reader, number = csv.reader(hidden, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            yield number, [field.replace(_CARRIAGE_RETURN, "\r") for field in row]
            number = reader.line_num + 1
    except csv.Error as error:
        raise file.error(number, f"not valid CSV ({error}). Look for a stray quotation mark.") from None


def read_csv(file: File) -> Iterator[str]:
    """The separator is whichever of tab, comma and semicolon cuts the most of the first rows into equal parts."""
    head = list(islice(file.lines(), _HEAD_ROWS))

    def regular_rows(separator: str) -> int:
        widths = []
        with suppress(InputError):
            widths.extend(len(row) for _, row in _csv_rows(file, head, separator) if len(row) > 1)
        return max(map(widths.count, widths), default=0)

    scores = {separator: regular_rows(separator) for separator in "\t,;"}
    separator = max(scores, key=scores.__getitem__) if any(scores.values()) else ","
    if separator == "," and scores[","] == scores[";"] > 0:
        raise InputError(
            f"{file.path}: commas and semicolons cut it equally well. Give it a header, or quote its fields."
        )
    return _read_rows(file, _csv_rows(file, file.lines(), separator))
