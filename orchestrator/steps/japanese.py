"""Steps from Japanese text to bunsetsu."""

from dataclasses import dataclass
from typing import Self

from ...datasets.bunsetsu import alignment
from ...datasets.bunsetsu.knp_settings import KnpSettings
from ...datasets.bunsetsu.parsers import (
    check_unparsed,
    described,
    parse_from_row,
    parse_to_row,
    parser_version,
    shared_parser,
)
from ...datasets.bunsetsu.spans import spans_to_row
from ...datasets.errors import InputError
from ...datasets.ragged import write_ragged
from ...datasets.settings import DataSettings
from ...datasets.text import first_line_of
from ..graph.job import Job
from ..graph.outputs import Ref
from ..graph.step import Estimate, unkeyed
from .outputs import Pieces, Rows, Text
from .sharded import ByShard

BLOCK_LINES = 2500
TELLING_SENTENCES = 1000
"""A shard with this many sentences shows a high failure rate long before the whole corpus does."""
_CHARACTERS_A_SECOND = {("knp", True): 3800, ("knp", False): 17_000, ("builtin", True): 130_000}
_CHARACTERS_A_SECOND["builtin", False] = 170_000
"""By the parser, and whether it finds heads: as measured in docs/knp.md and docs/builtin-parser.md."""
_BYTES_A_CHARACTER = 3


@dataclass(frozen=True, kw_only=True)
class Parses(Rows):
    """Character offsets, so that they outlive a change of vocabulary."""

    sentences: int
    unparsed: int
    parser: str
    """With its version."""


@dataclass(frozen=True, kw_only=True)
class Parse(ByShard[Parses]):
    kind, output = "parse", Parses

    parser: str
    parser_version: str
    heads: bool
    knp: KnpSettings = unkeyed(KnpSettings)
    max_unparsed: float = unkeyed(1.0)

    @classmethod
    def of(cls, text: Ref[Text], label: str, data: DataSettings, heads: bool, text_bytes: float) -> Self:
        """Refuses a parser that does not work."""
        return cls(
            label=f"{label} ({data.parser})",
            estimate=Estimate(seconds=text_bytes / _BYTES_A_CHARACTER / _CHARACTERS_A_SECOND[data.parser, heads]),
            text=text,
            parser=data.parser,
            parser_version=parser_version(data.parser, data.knp),
            heads=heads,
            knp=data.knp,
            max_unparsed=data.max_unparsed,
        )

    def run_shard(self, job: Job) -> Parses:
        if (found := parser_version(self.parser, self.knp)) != self.parser_version:
            raise InputError(
                f"data.parser: a worker has {found}, but the sweep was planned with {self.parser_version}."
            )
        lines, parser, rows = list(job[self.text]), shared_parser(self.parser, self.knp), []
        for start in range(0, len(lines), BLOCK_LINES):
            rows += map(parse_to_row, parser.parse(lines[start : start + BLOCK_LINES], self.heads))
            job.progress(len(rows) / len(lines))
        parsed = [bool(row) for line, row in zip(lines, rows, strict=True) if line.strip()]
        if len(parsed) >= TELLING_SENTENCES:
            place = ", ".join(filter(None, (self.label, self.text.file)))
            check_unparsed(place, parsed.count(False), len(parsed), self.max_unparsed)
        write_ragged(job.out, rows)
        return Parses(sentences=len(parsed), unparsed=parsed.count(False), parser=described(self.parser, found))


@dataclass(frozen=True, kw_only=True)
class Bunsetsu(Rows):
    """As spans of tokens."""

    boundaries: int
    merged: int
    """The boundaries that a piece straddles."""


@dataclass(frozen=True, kw_only=True)
class Align(ByShard[Bunsetsu]):
    kind, output = "align", Bunsetsu

    parses: Ref[Parses]
    vocabulary: Ref[Pieces]

    def run_shard(self, job: Job) -> Bunsetsu:
        vocabulary, parses, lines = job[self.vocabulary].vocabulary(), job[self.parses].ragged(), list(job[self.text])
        encoded = vocabulary.encode([line.strip() for line in lines])
        first = first_line_of(self.text.file) if self.text.file else 0
        rows, boundaries, merged = [], 0, 0
        for number, (line, tokens) in enumerate(zip(lines, encoded, strict=True), first):
            found = parse_from_row(parses[number])
            spans = alignment.align(line, found, tokens, vocabulary) if found else []
            rows.append(spans_to_row(spans))
            if found:
                boundaries += len(found.ends) - 1
                merged += len(found.ends) - len(spans)
        write_ragged(job.out, rows)
        return Bunsetsu(boundaries=boundaries, merged=merged)
