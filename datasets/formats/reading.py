"""What every format's reader is given."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..text import decode_text, is_overlong, opened, overlong_error, read_lines

MAX_DOCUMENT_CHARACTERS = 100_000_000
_LINE_BREAK = re.compile(r"\r*\n")
_SURROGATE = re.compile("[\ud800-\udfff]")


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


@dataclass
class File:
    """A file being read, and what its reader has to say of it."""

    path: Path
    reading: Reading
    notes: Counter[str] = field(default_factory=Counter)
    """Everything that was skipped or changed, by a phrase that follows a count."""
    documents: list[str] = field(default_factory=list)
    """A description of each document, which the other side's file must repeat."""

    @property
    def column(self) -> int | str:
        return self.reading.columns[self.reading.language]

    def gap(self, what: str) -> list[str]:
        """What a row without text gives. Alone in its file, a language keeps the row, to match the other's file."""
        if len(self.reading.columns) == 1:
            return [""]
        self.notes[f"{what} skipped"] += 1
        return []

    def lines(self) -> Iterator[str]:
        return read_lines(self.path, self.reading.encoding or "utf-8")

    def text(self) -> str:
        """For the formats of test sets, which are small and need not have lines."""
        blocks, size = [], 0
        with opened(self.path) as stream:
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
            raise overlong_error(str(self.path), f"{unit} {number}")
        if "\n" in text:
            self.notes["sentences had line breaks, now spaces"] += 1
            return _LINE_BREAK.sub(" ", text.strip("\r\n"))
        return text
