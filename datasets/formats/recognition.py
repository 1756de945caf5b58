"""Tells a file's format from its name and its first bytes, and works out how to read it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from ..errors import InputError
from ..settings import FormatSettings
from ..text import opened
from . import READERS, aspec
from .reading import GivenIn, Reading, spell

COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
_SUFFIXES = {
    ".tmx": "tmx",
    ".tsv": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".sgm": "segments",
    ".sgml": "segments",
}
_ROOTS = {"tmx": "tmx", "dataset": "wmt-xml"} | dict.fromkeys(("mteval", "srcset", "refset", "tstset"), "segments")
_ROOT = re.compile(rf"<({'|'.join(_ROOTS)})[\s>]", re.IGNORECASE)
_HEAD_BYTES = 1 << 18
_HEAD_LINES = 200
_STAND_INS = {
    b"version https://git-lfs.github.com/spec/": "a Git LFS pointer, not the file itself. Run `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer, not the file itself. Run `git annex get`",
    b"<!doctype html": "a web page, not a corpus. Download the raw file",
    b"<html": "a web page, not a corpus. Download the raw file",
}
_FAIRSEQ_LINE = re.compile(r"([STHDP])-(\d+)\t")
_NUMBERED_LINE = re.compile(r"\s*[\[(]?(\d{1,18})[\]).:,;| ]")
_JSON_DOCUMENT = re.compile(r'\[\s*\{\s*"|[\[{]\s*\n\s*"')


def _is_json_object(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(record := json.loads(line, strict=False), dict) and bool(record)
    return False


def _check_is_the_file(path: Path, start: bytes) -> None:
    if start.startswith(b"PK\x03\x04") or start[257:263] in (b"ustar\0", b"ustar "):
        raise InputError(f"{path} is an archive or a workbook. Unpack it, or save it as CSV, and name the files.")
    for opening, what in _STAND_INS.items():
        if start[:100].lstrip(b"\xef\xbb\xbf \r\n").lower().startswith(opening):
            raise InputError(f"{path} is {what}.")


def _check_fairseq_order(path: Path, lines: list[str]) -> None:
    """fairseq prints sentences in the order of its batches, so no column of its log matches the references."""
    marks = [mark for line in lines if (mark := _FAIRSEQ_LINE.match(line))]
    if 2 * len(marks) > len(lines) and [int(mark[2]) for mark in marks] != list(range(len(lines))):
        raise InputError(
            f"{path} is fairseq's log, not a translation on each line in order. "
            "Take them out with: grep ^D- FILE | sort -t- -k2,2n | cut -f3"
        )


def _check_plain(path: Path, lines: list[str], given_in: GivenIn) -> None:
    numbers = [int(number[1]) for line in lines if (number := _NUMBERED_LINE.match(line))]
    counts_up = len(numbers) >= max(3, len(lines) - 1) and all(b - a == 1 for a, b in pairwise(numbers))
    if counts_up or 2 * sum(" ||| " in line for line in lines) > len(lines):
        what = "are numbered" if counts_up else "have fields between ` ||| `"
        raise InputError(
            f"{path}: its lines {what}, as in {lines[-1]!r:.80}. Leave only the sentences, or give "
            f"{spell(given_in, 'format', 'text')} if all of it is text."
        )


def recognise(
    path: Path, settings: FormatSettings, encoding: str | None, languages: int, given_in: GivenIn = "spec"
) -> str:
    """The name of the reader for a file that should hold this many languages."""
    with opened(path) as stream:
        start = stream.read(_HEAD_BYTES)
    if settings.format == "verbatim":
        return "text"
    _check_is_the_file(path, start)
    head = start.decode(encoding or "utf-8", errors="ignore").replace("\0", "").lstrip("\ufeff \t\r\n")
    lines = [line for line in head.split("\n", _HEAD_LINES)[:_HEAD_LINES] if line.strip()]
    first = head.partition("\n")[0]
    _check_fairseq_order(path, lines)
    root = _ROOT.search(head) if head.startswith(("<?xml", "<!")) else _ROOT.match(head)
    by_root = root and _ROOTS[root[1].lower()]
    suffix = Path(path.stem if path.suffix in COMPRESSED else path.name).suffix.lower()

    if settings.format == "iwslt":
        return "segments" if by_root or "<seg " in head else "talks"
    if settings.format == "wmt":
        return "wmt-xml" if by_root == "wmt-xml" else "segments"
    if not settings.format and suffix == ".csv" and re.match(r"\d+\t[a-z]{3}\t", first):
        return "tsv"  # Tatoeba's list of sentences
    known = settings.format or by_root or _SUFFIXES.get(suffix)
    if known in ("json", "jsonl") or (not known and (suffix == ".json" or _JSON_DOCUMENT.match(head))):
        is_document = head.startswith("[") or first.strip() == "{" or (known != "jsonl" and len(lines) == 1)
        return "json" if is_document else "jsonl"
    if known:
        return known
    if head.startswith("<") and re.search(r"(?i)<seg[ >]", head) and not head.startswith("<?xml"):
        return "segments"
    if head.startswith(("<doc docid=", "<url>http")) or ("train.tags." in path.name and "<talkid>" in head):
        return "talks"
    if suffix == ".xml" and not head:
        raise InputError(f"{path} is empty.")
    if head.startswith("<?xml") or suffix == ".xml":
        fix = f"If it is, state its {spell(given_in, 'format')} or {spell(given_in, 'encoding')}."
        raise InputError(f"{path}: this XML is not TMX, IWSLT's or WMT's. {fix}")
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if aspec.FIRST_LINE.match(first):
        return "aspec"
    if _is_json_object(first) or (first == head and len(start) == _HEAD_BYTES and first.startswith('{"')):
        return "jsonl"
    has_fields = 2 * sum("\t" in line.strip() for line in lines) > len(lines)
    if settings.columns or settings.header or has_fields or ("\t" in first and languages > 1):
        return "tsv"
    _check_plain(path, lines, given_in)
    return "text"


def reading_for(
    path: Path, settings: FormatSettings, language: str, held: Sequence[str], given_in: GivenIn, shared_columns: bool
) -> Reading:
    """How to read a `language` from a file that should have the `held` ones.

    With `shared_columns`, `columns` and `header` were given for several files, and do not make a table of plain text.
    """
    encoding = settings.encoding.get(language) if isinstance(settings.encoding, dict) else settings.encoding
    evidence = replace(settings, columns=None, header=None) if shared_columns else settings
    reader = recognise(path, evidence, encoding, len(held), given_in)
    titles = reader == "talks" and bool(settings.titles)
    reading = Reading(reader, encoding, titles=titles, format=settings.format, given_in=given_in)
    if READERS[reader].one_language:  # so the step is the same in every pair that the file serves
        return reading
    columns: dict[str, int | str] = {code: (settings.columns or {}).get(code, code) for code in held}
    if shared_columns and reader not in ("tsv", "csv") and isinstance(columns[language], int):
        columns = {code: code for code in held}
    return replace(reading, language=language, columns=columns, header=settings.header, translator=settings.translator)
