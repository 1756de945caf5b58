"""ASPEC-JE: [score ||| ] document ||| number ||| Japanese ||| English."""

import re
from collections.abc import Iterator

from ..errors import InputError
from ..language import parse_language
from .reading import File, was_cut

FIRST_LINE = re.compile(r"(\S+ \|\|\| )?\S+ \|\|\| \d+ \|\|\| .* \|\|\|")
_FINAL_DATE = re.compile(r"(?<=.)［[０-９．]+］$")


def read_aspec(file: File) -> Iterator[str]:
    """As in WAT's recipe, a Japanese sentence loses the date at its end, unless `dates` keeps it."""
    if {parse_language(code).label for code in file.reading.columns} - {"ja", "en"}:
        raise InputError(f"{file.path}: ASPEC-JE has ja and en, not {' and '.join(file.reading.columns)}.")
    japanese, width = parse_language(file.reading.language).is_japanese, 0
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            yield from file.gap("blank rows")
            continue
        if was_cut(line):
            yield file.sentence(line, number)
            continue
        fields = (f"{line} " if line.endswith(" |||") else line).split(" ||| ")
        width = width or (len(fields) if FIRST_LINE.match(line) else 0)
        if len(fields) != width or width not in (4, 5):
            expected = width if width in (4, 5) else "[score,] document, number, Japanese and English"
            raise file.error(number, f"has {len(fields)} fields between ` ||| `, and should have {expected}.")
        sentence = fields[-2 if japanese else -1]
        if japanese and not file.reading.dates and (date := _FINAL_DATE.search(sentence.rstrip(" "))):
            sentence = sentence[: date.start()]
            file.notes["final dates removed"] += 1
        yield file.sentence(sentence, number)
