"""What every format's reader is given."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from ..errors import InputError
from ..text import MAX_LINE_BYTES, EncodingError, cut_blocks, decode_text, is_overlong, opened, overlong_error

GivenIn = Literal["spec", "options"]
"""Where the user states how a file is read: in a spec, or in the options of `compare`."""

MAX_DOCUMENT_CHARACTERS = 100_000_000
MAX_ROW_CHARACTERS = 1_000_000
"""Of a line with several fields. A longer one is not taken apart: it is an overlong sentence in every language."""
CUT_CHARACTERS = MAX_LINE_BYTES // 4
"""What is kept of an overlong sentence: more than `data.max_characters` can be, so that cleaning drops it."""
_OPTIONS = {"format": "--read-as", "encoding": "--encoding", "columns": "--column", "translator": "--column"}
_LINE_BREAK = re.compile(r"\r*\n")
_SURROGATE = re.compile("[\ud800-\udfff]")


def was_cut(line: str) -> bool:
    return len(line) >= MAX_ROW_CHARACTERS


def spell(given_in: GivenIn | None, setting: str, value: str = "") -> str:
    """A setting for a message, as the user would write it."""
    if given_in != "options":
        return f"`{setting}: {value}`" if value else f"`{setting}`"
    if setting == "header":
        return "`--header`" if value == "true" else "`--no-header`"
    return f"`{_OPTIONS[setting]} {value}`" if value else f"`{_OPTIONS[setting]}`"


@dataclass(frozen=True)
class Reading:
    """How one language's lines are taken from a file. The fields are those of `FormatSettings`, filled in."""

    reader: str = "text"
    encoding: str | None = None
    language: str = ""
    columns: dict[str, int | str] = field(default_factory=dict)
    """Where each language of the corpus stands, so that both sides skip the same rows."""
    header: bool | None = None
    translator: str | None = None
    titles: bool = False
    dates: bool = False
    format: str | None = None
    """As the user stated it, which settles what would otherwise be refused as ambiguous."""
    given_in: GivenIn | None = None
    """None for standard input, which has no settings."""


@dataclass
class File:
    """A file being read, and what its reader has to say of it."""

    path: Path
    reading: Reading
    notes: Counter[str] = field(default_factory=Counter)
    """Everything that was skipped or changed, by a phrase that follows a count."""
    documents: list[str] = field(default_factory=list)
    """A description of each document, which the other side's file must repeat."""
    first_overlong: str | None = None
    """Where the first sentence that was cut stands, as in `line 7`."""

    @property
    def column(self) -> int | str:
        return self.reading.columns[self.reading.language]

    def gap(self, what: str) -> list[str]:
        """What a row without text gives. Alone in its file, a language keeps the row, to match the other's file."""
        if len(self.reading.columns) == 1:
            return [""]
        self.notes[f"{what} skipped"] += 1
        return []

    def spell(self, setting: str, value: str = "") -> str:
        return spell(self.reading.given_in, setting, value)

    def spell_columns(self, each: str = "N") -> str:
        by_language = ", ".join(f"{language}: {each}" for language in self.reading.columns)
        return self.spell("columns", each if self.reading.given_in == "options" else f"{{{by_language}}}")

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with opened(self.path) as stream:
                yield stream
        except EncodingError as error:
            if not self.reading.given_in:
                raise
            fix = f"Or name its encoding, as in {self.spell('encoding', 'utf-16')} for UTF-16, or cp932 or cp1252."
            if self.reading.given_in == "options":
                fix += " Files that differ take one each, as in `--encoding utf-8,utf-16`."
            raise InputError(f"{error} {fix}") from None

    def _blocks(self) -> Iterator[list[str]]:
        with self._opened() as stream:
            yield from cut_blocks(stream, str(self.path), self.reading.encoding or "utf-8", MAX_ROW_CHARACTERS)

    def lines(self) -> Iterator[str]:
        """One that `was_cut` has lost its end."""
        return chain.from_iterable(self._blocks())

    def plain_sentences(self) -> Iterator[str]:
        def blocks() -> Iterator[list[str]]:
            total = 0
            for lines in self._blocks():
                if max(map(len, lines)) > CUT_CHARACTERS:
                    lines = [self.sentence(line, number) for number, line in enumerate(lines, total + 1)]
                total += len(lines)
                yield lines

        return chain.from_iterable(blocks())

    def text(self) -> str:
        """For the formats of test sets, which are small and need not have lines."""
        blocks, size = [], 0
        with self._opened() as stream:
            for block in decode_text(stream, str(self.path), self.reading.encoding or "utf-8"):
                blocks.append(block)
                if (size := size + len(block)) > MAX_DOCUMENT_CHARACTERS:
                    raise InputError(
                        f"{self.path}: over this format's limit of {MAX_DOCUMENT_CHARACTERS:,} characters."
                    )
        return "".join(blocks).removeprefix("\ufeff")

    def error(self, number: int, problem: str, unit: str = "line") -> InputError:
        return InputError(f"{self.path}, {unit} {number}: {problem}")

    def sentence(self, text: str, number: int, unit: str = "line") -> str:
        """A field's text as one line."""
        if _SURROGATE.search(text):
            raise self.error(number, "holds half of a UTF-16 surrogate pair, which is no character.", unit)
        if is_overlong(text):
            if self.reading.given_in != "spec":  # only a sweep can leave a line out
                raise overlong_error(str(self.path), f"{unit} {number}")
            self.first_overlong = self.first_overlong or f"{unit} {number}"
            self.notes[f"overlong lines, measured as {CUT_CHARACTERS:,} characters"] += 1
            return re.sub("[\r\n]", " ", text[:CUT_CHARACTERS])
        if "\n" in text:
            self.notes["sentences had line breaks, now spaces"] += 1
            return _LINE_BREAK.sub(" ", text.strip("\r\n"))
        return text
