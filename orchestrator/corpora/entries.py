"""The ways of writing a corpus in a spec, brought to one form."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from ...datasets.errors import InputError
from ...datasets.settings import Files, FormatSettings, Source
from ...datasets.text import check_encoding
from ..spec.file import check
from ..spec.settings import as_list

_SOURCE_KEYS = {field.name for field in fields(Source)}


@dataclass(frozen=True, kw_only=True)
class Entry(Source):
    """A source, filled in with its pair's settings."""

    shared_columns: bool = False
    """It has a file for each language, to which the pair's `columns` and `header` apply only if that is a table."""


def languages_given(written: Files, languages: Collection[str]) -> list[str]:
    """Of a test set: one, if it names a file for only one, as `{ja: test.ja}` does."""
    paths = written.get("path", written) if isinstance(written, dict) else None
    if isinstance(paths, dict) and len(paths) == 1:
        ((language, path),) = paths.items()
        if language in languages and isinstance(path, str) and "{lang}" not in path:
            return [language]
    return list(languages)


def named_sets(place: str, written: Files, languages: Collection[str]) -> dict[str | None, Files]:
    """What `test` holds: one set without a name, or several by name."""
    if (
        not isinstance(written, dict)
        or "path" in written
        or written.keys() <= _SOURCE_KEYS
        or written.keys() == set(languages)
        or languages_given(written, languages) != list(languages)
    ):
        return {None: written}
    for name in written:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
            raise InputError(
                f"{place}: name a test set with up to 40 of A-Z, a-z, 0-9, `_`, `.` and `-`, not {name!r}."
            )
    return {name: files for name, files in written.items()}  # noqa: C416


def for_language(value: Any, language: str) -> Any:
    return value.get(language) if isinstance(value, dict) else value


def _check_source(place: str, source: Source, languages: Collection[str]) -> None:
    for name in ("path", "columns", "encoding", "sha256"):
        value = getattr(source, name)
        if isinstance(value, dict) and name != "encoding" and (lacking := set(languages) - value.keys()):
            raise InputError(f"{place}.{name}: has nothing for {min(lacking)}.")
        if isinstance(value, dict) and name == "encoding" and not value.keys() <= set(languages):
            raise InputError(f"{place}.encoding: this corpus has only {' and '.join(languages)}.")
    columns = [source.columns[language] for language in languages] if source.columns else []
    numbers = [column for column in columns if isinstance(column, int)]
    if numbers and (min(numbers) < 1 or len(numbers) < len(columns)):
        raise InputError(f"{place}.columns: give them all by name, or all by number, counting from 1.")
    for encoding in filter(None, (for_language(source.encoding, language) for language in languages)):
        check_encoding(encoding, f"{place}.encoding")


def sources(place: str, written: Files, languages: Collection[str], defaults: FormatSettings) -> list[Entry]:
    """Each has one `path`, or one for each language. `defaults` are the pair's format settings."""
    found = []
    for item in as_list(written):
        bare = not isinstance(item, dict) or item.keys() == set(languages)
        source = check(Source, {"path": item} if bare else item, f"{place}.")
        unset = {field.name for field in fields(FormatSettings) if getattr(source, field.name) is None}
        apart = isinstance(source.path, dict) or "{lang}" in str(source.path)
        shared_columns = apart and not (source.columns or source.header)
        source = replace(source, **{name: getattr(defaults, name) for name in unset})
        _check_source(place, source, languages)
        found += [
            Entry(**asdict(source) | {"path": path}, shared_columns=shared_columns) for path in as_list(source.path)
        ]
    if not found:
        raise InputError(f"{place}: names no file.")
    return found
