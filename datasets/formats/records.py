"""JSON, JSON Lines and Parquet, with records such as Hugging Face's `{"translation": {"en": ..., "ja": ...}}`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from .labels import names_for
from .reading import File, was_cut

_BATCH_ROWS = 10_000
_SPACE = re.compile(r"\s*")


def _has(record: Any, place: list[str]) -> bool:
    for key in place:
        if not isinstance(record, dict) or key not in record:
            return False
        record = record[key]
    return True


def _places(file: File, record: Any) -> list[list[str]]:
    """The keys that lead to our language's text; several if that is ambiguous. A dot in `columns` goes down a level."""
    column = str(file.column)
    for place in (["translation", column], [column], column.split(".")):
        if _has(record, place):
            return [place]
    if column != file.reading.language:
        return []
    if isinstance(record, dict):
        for above, fields in ((["translation"], record.get("translation")), ([], record)):
            keys = list(fields) if isinstance(fields, dict) else []
            if found := names_for(keys, column):
                return [[*above, keys[index]] for index in found]
    if len(file.reading.columns) > 1:
        return []
    if isinstance(record, str):
        return [[]]
    return [["text"]] if _has(record, ["text"]) else []


def _place(file: File, record: Any, number: int, unit: str) -> list[str]:
    if len(places := _places(file, record)) == 1:
        return places[0]
    problem = f"has neither `translation.{file.column}` nor `{file.column}`"
    if places:
        problem = f"has {' and '.join(f'`{place[-1]}`' for place in places)}"
    raise file.error(
        number, f"{problem}. Name the field, as in {file.spell_columns('KEY')}. It reads {record!r:.200}", unit
    )


def _records(file: File, value: Any) -> Iterator[Any]:
    """The value itself, or the records that it holds, as a document holds its sentences."""
    lists = [
        key
        for key, inner in (value.items() if isinstance(value, dict) else ())
        if isinstance(inner, list) and inner and isinstance(inner[0], dict)
    ]
    if lists and not _places(file, value):
        lists = [key for key in lists if _places(file, next(_records(file, value[key][0])))]
        if len(lists) > 1:
            raise InputError(f"{file.path}: has sentences under {' and '.join(lists)}. Give each a file of its own.")
        if lists:
            for inner in value[lists[0]]:
                yield from _records(file, inner)
            return
    yield value


def _sentence(file: File, record: Any, place: list[str], number: int, unit: str) -> str:
    try:
        for key in place:
            record = record[key]
    except (KeyError, TypeError):
        raise file.error(number, f"has no `{'.'.join(place)}`.", unit) from None
    if not isinstance(record, str | None):
        raise file.error(number, f"`{'.'.join(place)}` is not text, but {record!r:.80}.", unit)
    return file.sentence(record or "", number, unit)


def read_jsonl(file: File) -> Iterator[str]:
    place = None
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            yield from file.gap("blank rows")
            continue
        if was_cut(line):
            yield file.sentence(line, number)
            continue
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            raise file.error(number, f"not a whole JSON object, as each line must be ({error}).") from None
        for record in _records(file, value):
            place = place or _place(file, record, number, "line")
            yield _sentence(file, record, place, number, "line")


def _json_values(file: File) -> Iterator[Any]:
    """The items of an array, or objects that follow each other on any number of lines."""
    text, decoder, end = file.text(), json.JSONDecoder(strict=False), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise file.error(error.lineno, f"not valid JSON ({error.msg}).") from None
        yield from value if isinstance(value, list) else [value]


def read_json(file: File) -> Iterator[str]:
    place, records = None, (record for value in _json_values(file) for record in _records(file, value))
    for number, record in enumerate(records, 1):
        place = place or _place(file, record, number, "record")
        yield _sentence(file, record, place, number, "record")


def count_parquet(file: File) -> int:
    from pyarrow import parquet

    return parquet.read_metadata(file.path).num_rows


def read_parquet(file: File) -> Iterator[str]:
    from pyarrow import ArrowException, parquet

    place, number = None, 0
    try:
        with parquet.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as table:
            names = table.schema_arrow.names
            wanted = {"translation", *(place[0] for place in _places(file, dict.fromkeys(names)))}
            wanted.add(str(file.column).partition(".")[0])
            if not (columns := [name for name in names if name in wanted]):
                raise InputError(f"{file.path}: has only {', '.join(names)}. Give {file.spell_columns('NAME')}.")
            for batch in table.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
                for record in batch.to_pylist():
                    number += 1
                    place = place or _place(file, record, number, "row")
                    yield _sentence(file, record, place, number, "row")
    except (ArrowException, OSError, OverflowError, UnicodeDecodeError) as error:
        raise InputError(f"{file.path} cannot be read as Parquet after row {number}: {error}") from None
