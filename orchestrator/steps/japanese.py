"""Steps from Japanese text to bunsetsu."""

from ...datasets.bunsetsu import alignment
from ...datasets.bunsetsu.knp_settings import KnpSettings
from ...datasets.bunsetsu.parsers import check_unparsed, parse_from_row, parse_to_row, parser_version, shared_parser
from ...datasets.bunsetsu.spans import spans_to_row
from ...datasets.errors import InputError
from ...datasets.ragged import Ragged, write_ragged
from ...datasets.text import first_line_of
from ...datasets.vocabulary import Vocabulary
from .job import Info, Job

BLOCK_LINES = 2500
TELLING_SENTENCES = 1000
"""A shard with this many sentences shows a high failure rate long before the whole corpus does."""


def parse(job: Job, parser: str, version: str, heads: bool, knp: KnpSettings, max_unparsed: float) -> Info:
    if (found := parser_version(parser, knp)) != version:
        raise InputError(f"data.parser: a worker has {found}, but the sweep was planned with {version}.")
    lines, rows = job.lines("text"), []
    for start in range(0, len(lines), BLOCK_LINES):
        rows += map(parse_to_row, shared_parser(parser, knp).parse(lines[start : start + BLOCK_LINES], heads))
        job.progress(len(rows) / len(lines))
    parsed = [bool(row) for line, row in zip(lines, rows, strict=True) if line.strip()]
    if len(parsed) >= TELLING_SENTENCES:
        check_unparsed(f"{job.step.label}, {job.step.shard}", parsed.count(False), len(parsed), max_unparsed)
    write_ragged(job.out, rows)
    return {"sentences": len(parsed), "unparsed": parsed.count(False)}


def align(job: Job) -> Info:
    assert job.step.shard
    vocabulary, parses, lines = (
        Vocabulary.load(job.inputs["vocabulary"]),
        Ragged(job.inputs["parses"]),
        job.lines("text"),
    )
    encoded = vocabulary.encode([line.strip() for line in lines])
    rows, boundaries, merged = [], 0, 0
    for number, (line, tokens) in enumerate(zip(lines, encoded, strict=True), first_line_of(job.step.shard)):
        found = parse_from_row(parses[number])
        spans = alignment.align(line, found, tokens, vocabulary) if found else []
        rows.append(spans_to_row(spans))
        if found:
            boundaries += len(found.ends) - 1
            merged += len(found.ends) - len(spans)
    write_ragged(job.out, rows)
    return {"boundaries": boundaries, "merged": merged}
