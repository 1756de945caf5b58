"""TMX translation memories. The file's XML declaration gives its encoding."""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..language import parse_language
from ..text import opened
from .labels import closest_codes
from .markup import elements
from .reading import File

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_BREAK, _PLACEHOLDER = "\0", "\1"  # no XML holds these
_BREAK_TYPE = re.compile(r"(?i)(x-)?(lb|pb|cb|br|tab|(line|page|column)?[-_]?break)")
_BREAK_CODE = re.compile(r"(?i)<[/\w:]*?\b(br|hr|p|div|li|td|th|tr|h\d|tab)\b|\\(n|t|line|par|tab)\b|^\s+$")
_SOFT_HYPHEN = re.compile(r"(?i)shy|soft[-_]?hyphen")


def _is_code(element: Any) -> bool:
    return not isinstance(element.tag, str) or element.tag.rpartition("}")[2] in ("bpt", "ept", "it", "ph", "ut")


def _stand_in(code: Any) -> str:
    """A code such as bold type may stand within a word. One that stands alone, or breaks the line, parts two."""
    if not isinstance(code.tag, str):
        return ""
    kind, content = code.get("type") or "", "".join(code.itertext())
    if _BREAK_TYPE.fullmatch(kind) or _BREAK_CODE.search(content):
        return _BREAK
    return _PLACEHOLDER if code.tag.endswith("ph") and not _SOFT_HYPHEN.search(kind + content) else ""


def _text(element: Any) -> str:
    """With stand-ins for the inline elements that hold the original document's formatting codes."""
    inner = ((_stand_in(child) if _is_code(child) else _text(child)) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def _without_codes(text: str, language: str) -> str:
    if parse_language(language).spaces_its_words:
        text = re.sub(f"(?<=[\\w.,;:!?]){_PLACEHOLDER}+(?=\\w)", " ", text)
    return re.sub(f" *{_BREAK}[ {_BREAK}]*", " ", text.replace(_PLACEHOLDER, ""))


def read_tmx(file: File) -> Iterator[str]:
    """`en` takes `eng` and `EN-us` too, where a unit has no plain `en`."""
    wanted, seen, used = {str(column) for column in file.reading.columns.values()}, set(), False
    with opened(file.path) as stream:
        for unit in elements(file, stream, "tu", file.reading.encoding):
            variants = list(unit.iterchildren("{*}tuv"))
            codes = [str(variant.get(_LANG) or variant.get("lang")).lower() for variant in variants]
            seen.update(codes)
            chosen = {}
            for language in wanted:
                if len(found := closest_codes(codes, language)) > 1:
                    several = " and ".join(codes[index] for index in found)
                    raise file.error(unit.sourceline, f"the unit has {several}. Choose with {file.spell('columns')}.")
                if found:
                    chosen[language] = found[0]
            if len(set(chosen.values())) < len(wanted):
                yield from file.gap("units that lack a language")
                continue
            used = True
            variant = variants[chosen[str(file.column)]]
            text = "".join(map(_text, variant.iterchildren("{*}seg")))
            if any(map(_is_code, variant.iter())):
                file.notes["sentences had formatting codes, now removed"] += 1
                text = _without_codes(text, file.reading.language)
            yield file.sentence(text.strip(" \t\n"), unit.sourceline)
    if seen and not used:
        raise InputError(
            f"{file.path}: no unit has {' and '.join(sorted(wanted))}; its languages are {', '.join(sorted(seen))}. "
            f"Name them with {file.spell('columns')}."
        )
