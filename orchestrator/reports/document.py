"""A report before it has a format. Every `str` here is plain text, which a format must escape."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Value:
    """A table's figure. It never holds a user's text."""

    text: str
    marks: str = ""
    after: str = ""
    best: bool = False

    def __str__(self) -> str:
        return f"{self.text}{self.marks} {self.after}".rstrip()


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Value]]
    languages: Sequence[str] = ()
    """Of each column, if the table holds sentences."""


@dataclass(frozen=True)
class Note:
    text: str
    code: str = ""
    """Follows the text, to be copied as it stands."""


@dataclass(frozen=True)
class Picture:
    title: str
    svg: bytes


@dataclass(frozen=True)
class Document:
    title: str
    tables: list[Table]
    notes: list[Note] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """Sentences that come before the tables."""
