"""WMT's XML since 2021: each document has its source, its references and perhaps systems' outputs."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from ..errors import InputError
from .labels import closest_codes
from .markup import elements, escape_bare_ampersands, unpadded
from .reading import File


def _segments(file: File, side: Any) -> dict[str, str]:
    found = {}
    for seg in side.iter("seg"):
        if seg.get("id") in found:
            raise file.error(seg.sourceline, f"the document has two segments with the id {seg.get('id')}.")
        found[seg.get("id")] = file.sentence(unpadded("".join(seg.itertext())), seg.sourceline)
    return found


def read_wmt_xml(file: File) -> Iterator[str]:
    """The segments that sacreBLEU takes: those that have a reference, outside the test suites."""
    reading, text = file.reading, escape_bare_ampersands(file.text())
    translators: set[str] = set()
    for document in elements(file, BytesIO(text.encode()), "doc", "utf-8"):
        if (source := document.find("src")) is None:
            raise file.error(
                document.sourceline, "the document has no <src>. Give the file with sources and references."
            )
        if "testsuite" in document.attrib:
            file.notes["test-suite segments skipped"] += len(source.findall(".//seg"))
            continue
        sources, translations, is_source = _segments(file, source), {}, False
        references = [ref for ref in document.findall("ref") if reading.translator in (None, ref.get("translator"))]
        translators.update(str(ref.get("translator")) for ref in document.findall("ref"))
        if len(references) > 1:
            names = ", ".join(str(ref.get("translator")) for ref in references)
            raise file.error(
                document.sourceline, f"has several references. Set {file.spell('translator')} to one of {names}."
            )
        for reference in references:
            translations = _segments(file, reference)
            languages = [str(source.get("lang")), str(reference.get("lang"))]
            sides = {column: closest_codes(languages, str(column)) for column in reading.columns.values()}
            is_source = sides[file.column] == [0]
            if any(len(found) != 1 for found in sides.values()):
                wanted = " and ".join(map(str, reading.columns.values()))
                raise file.error(document.sourceline, f"has {languages[0]} and {languages[1]}, not {wanted}.")
        file.documents.append(f"document {document.get('id')} with {sum(map(bool, translations.values()))} segments")
        for name, sentence in sources.items():
            if not translations.get(name):
                file.notes["segments without a reference skipped"] += 1
            else:
                yield sentence if is_source else translations[name]
    if reading.translator not in (None, *translators):
        raise InputError(f"{file.path}: has no translator {reading.translator}, only {', '.join(sorted(translators))}.")
