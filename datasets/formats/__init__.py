"""The corpus formats. A reader gives one language's sentences, and notes all that it skips or changes."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from ..errors import InputError
from ..text import opened
from ..traits import Traits, count_traits, is_quoted, pieces
from .aspec import read_aspec
from .delimited import read_csv, read_tsv
from .reading import CUT_CHARACTERS, File
from .records import count_parquet, read_json, read_jsonl, read_parquet
from .segments import read_segments
from .talks import read_talks
from .tmx import read_tmx
from .wmt_xml import read_wmt_xml

_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 500
_QUOTED_SHARE = {"tsv": 0, "text": 0.1}
"""Of the lines. Published plain text, such as one of WMT22's outputs, has a few, and is scored with them."""


class Reader(NamedTuple):
    read: Callable[[File], Iterator[str]]
    one_language: bool = False
    """Each side has a file of its own."""
    ending: bytes = b"\n"
    """Comes once for each sentence."""


READERS = {
    "text": Reader(File.plain_sentences, one_language=True),
    "talks": Reader(read_talks, one_language=True),
    "segments": Reader(read_segments, one_language=True, ending=b"</seg>"),
    "aspec": Reader(read_aspec),
    "wmt-xml": Reader(read_wmt_xml),
    "tmx": Reader(read_tmx, ending=b"</tu>"),
    "tsv": Reader(read_tsv),
    "csv": Reader(read_csv),
    "json": Reader(read_json),
    "jsonl": Reader(read_jsonl),
    "parquet": Reader(read_parquet),
}


def sentences(file: File) -> Iterator[str]:
    return READERS[file.reading.reader].read(file)


def check_traits(file: File, traits: Traits) -> None:
    """Refuses sentences that still have another tool's marks."""
    reading = file.reading
    if reading.format == "verbatim":
        return
    if problem := pieces(traits):
        way_out = file.spell("format", "verbatim")
        raise InputError(f"{file.path} {problem}. If the marks are real text, give plain lines with {way_out}.")
    if reading.reader in _QUOTED_SHARE and not reading.format and is_quoted(traits, _QUOTED_SHARE[reading.reader]):
        raise InputError(
            f"{file.path}: its sentences are quoted as a spreadsheet quotes them. Give {file.spell('format', 'csv')} "
            f"to undo that, or {file.spell('format', reading.reader)} if the quotation marks are text."
        )


def check_documents(what: str, documents: Mapping[str, Sequence[str]]) -> None:
    """Refuses files, given by name, whose documents differ. A format without documents matches any."""
    for found in zip_longest(*documents.values(), fillvalue="nothing") if all(documents.values()) else ():
        if len(set(found)) > 1:
            sides = ", ".join(f"{name} has {document}" for name, document in zip(documents, found, strict=True))
            raise InputError(f"{what} do not match. Where {sides}.")


def first_sentences(file: File, count: int | None) -> list[str]:
    """So many, or all. Refuses a file in which they are wrong."""
    try:
        head = list(islice(sentences(file), count))
    except InputError as error:
        if len(file.reading.columns) != 1:
            raise
        plain = file.spell("format", "text")
        raise InputError(f"{error} It was read as {file.reading.reader}; plain lines need {plain}.") from None
    check_traits(file, count_traits(head))
    return head


def estimate_size(file: File) -> tuple[float, float]:
    """Roughly how many sentences a file has, and how many bytes each. It refuses a file whose start is wrong."""
    head = first_sentences(file, _SAMPLE_LINES)
    sizes = [len(line.encode()) + 1 for line in head if len(line) < CUT_CHARACTERS]
    each = sum(sizes) / max(1, len(sizes))
    if len(head) < _SAMPLE_LINES:
        return len(head), each
    if file.reading.reader == "parquet":
        return count_parquet(file), each
    if file.reading.reader == "json":
        return sum(1 for _ in sentences(file)), each
    with opened(file.path) as stream, file.path.open("rb") as raw:
        sample = stream.read(_SAMPLE_BYTES)
        on_disk = len(sample if sample.startswith(raw.read(8)) else zlib.compress(sample))
    lines = sample.replace(b"\0", b"").count(READERS[file.reading.reader].ending)
    return max(len(head), lines * file.path.stat().st_size / on_disk), each
