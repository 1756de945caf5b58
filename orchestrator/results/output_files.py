"""Reads the files of `compare`, with a sweep's readers and checks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from ...datasets.errors import InputError
from ...datasets.formats import check_documents, first_sentences
from ...datasets.formats.reading import File, spell
from ...datasets.formats.recognition import reading_for
from ...datasets.settings import Format, FormatSettings
from ...datasets.text import check_counts, check_encoding, read_lines
from ...datasets.traits import SPECIAL_TOKENS, SPELLINGS, TOKENISATION, count_traits, mismatch
from ..metrics.references import check_blanks

_SETTINGS = {"format": "format", "encoding": "encoding", "column": "columns", "header": "header"}


def _for_each_file(key: str, value: Any, files: int) -> list[Any]:
    values = value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, files):
        option = spell("options", _SETTINGS[key])
        raise InputError(f"{option} takes one value, or one for each of the {files} files, not {len(values)}.")
    return [None if item == "" else item for item in values] * (files // len(values))


def _file(path: Path, language: str, stated: Mapping[str, Any]) -> File:
    format, encoding, column, header = map(stated.get, _SETTINGS)
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    if format not in (None, *get_args(Format)):
        raise InputError(f"--read-as takes one of {', '.join(get_args(Format))}, not '{format}'.")
    if encoding:
        check_encoding(encoding, "--encoding")
    if isinstance(column, str) and column.removeprefix("-").isdecimal():
        column = int(column)
    if isinstance(column, int) and column < 1:
        raise InputError("--column takes a name, or a number from 1.")
    columns = None if column is None else {language: column}
    settings = FormatSettings(format=format, encoding=encoding, columns=columns, header=header)
    reading = reading_for(path, settings, language, [language], "options", shared_columns=True)
    if reading.reader == "wmt-xml" and isinstance(column, str):
        reading = replace(reading, columns={language: language}, translator=column)
    return File(path, reading)


def _check_output(output: File, lines: list[str], reference: File, references: list[str]) -> None:
    check_counts(output.path, lines, reference.path, references)
    check_documents("the files", {str(file.path): file.documents for file in (reference, output)})
    found_by_language = output.reading.columns and output.column == output.reading.language
    if found_by_language and output.path != reference.path and lines == references:
        raise InputError(f"{output.path}: its {output.column} field holds the references. Give `--column`.")
    if "verbatim" not in (output.reading.format, reference.reading.format):
        texts = [(str(reference.path), count_traits(references)), (str(output.path), count_traits(lines))]
        if problem := mismatch(texts, [*SPELLINGS, TOKENISATION, SPECIAL_TOKENS]):
            raise InputError(f"{problem}. To score plain lines as they are, give `--read-as verbatim`.")


def read_source(path: Path, reference: str | Path, references: list[str]) -> list[str]:
    """Plain lines, in UTF-8."""
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    check_counts(path, lines := list(read_lines(path)), Path(reference), references)
    return lines


def read_outputs(paths: Sequence[str | Path], language: str, reading: Mapping[str, Any]) -> list[list[str]]:
    """The sentences of each file. The first holds the references.

    `reading` may have `format`, `encoding`, `column` and `header`. Each is one value for all the files, or one for
    each, in a list or between commas. `column` and `header` leave plain text as it is.
    """
    if unknown := reading.keys() - _SETTINGS.keys():
        raise InputError(f"reading.{min(unknown)}: no such setting. There are {', '.join(_SETTINGS)}.")
    stated = {key: _for_each_file(key, value, len(paths)) for key, value in reading.items()}
    files = [
        _file(Path(path), language, {key: values[index] for key, values in stated.items()})
        for index, path in enumerate(paths)
    ]
    if wrapped := [file.path for file in files[1:] if file.reading.reader == "wmt-xml"]:
        raise InputError(f"{wrapped[0]}: WMT's XML gives its references. Unwrap the system's output into plain lines.")
    if (reading.get("column") or reading.get("header")) and not any(file.reading.columns for file in files):
        raise InputError("`--column` and `--header` are for tables. To read plain lines as one, give `--read-as tsv`.")
    texts = [first_sentences(file, None) for file in files]
    for file, lines in zip(files, texts, strict=True):
        _check_output(file, lines, files[0], texts[0])
    check_blanks(str(paths[0]), sum(not line.strip() for line in texts[0]), len(texts[0]))
    return texts
