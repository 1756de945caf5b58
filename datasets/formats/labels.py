"""Tells the names, codes and ids that stand among a file's sentences from the sentences."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from ..language import parse_language

_HEADING_WORDS = {
    *("source", "target", "src", "tgt", "trg", "text", "sentence", "sentences", "segment", "reference", "ref"),
    *("translation", "original", "translated", "hypothesis", "prediction", "output", "input", "language"),
    *("原文", "訳文"),
}
_NAMES = {
    **{"english": "en", "英語": "en", "japanese": "ja", "日本語": "ja", "chinese": "zh", "中文": "zh"},
    **{"korean": "ko", "한국어": "ko", "german": "de", "deutsch": "de", "french": "fr", "français": "fr"},
    **{"spanish": "es", "español": "es", "italian": "it", "italiano": "it", "dutch": "nl", "nederlands": "nl"},
    **{"romanian": "ro", "română": "ro", "russian": "ru", "русский": "ru", "portuguese": "pt", "português": "pt"},
    **{"czech": "cs", "polish": "pl", "ukrainian": "uk", "turkish": "tr", "arabic": "ar", "hindi": "hi"},
    **{"thai": "th", "vietnamese": "vi", "indonesian": "id"},
}
"""A header with other names is told by its shape."""
_ANY_CODE = re.compile(r"(?i)[a-z]{2,3}([-_][a-z0-9]+)*")
_CODE_IN_A_NAME = re.compile(r"(?i:[a-z]{2,3})([-_]([A-Z][a-z]{3}|[A-Z]{2}|\d{3})|-[a-z]{2})*")
"""Stricter, so that `en_speaker` and `en_id` are no codes."""
_ID = re.compile(r"(?=.*\d)[\w.:/#+-]+", re.ASCII)
_SENTENCE_END = re.compile(r"""[.!?…。．！？।؟۔።։។။]["'”’»」』]?$""")
_LONGEST_HEADING = 40


def _regions(code: str) -> set[str]:
    """All that follows the language, but for a script."""
    return {part for part in re.split("[-_]", code.lower())[1:] if len(part) != 4}


@lru_cache(1024)
def _stands_for(found: str, code: str) -> bool:
    if not (_ANY_CODE.fullmatch(found) and _ANY_CODE.fullmatch(code)):
        return False
    if code.isalpha():
        return parse_language(found).name == parse_language(code).name
    other_region = _regions(found) and _regions(code) and _regions(found) != _regions(code)
    return parse_language(found).label == parse_language(code).label and not other_region


def closest_codes(found: Sequence[str], code: str) -> list[int]:
    """Which of a file's codes mean `code`: those spelt alike, or else `eng` for `en`, or else `en-US`."""

    def spelling(written: str) -> str:
        return written.lower().replace("_", "-")

    if alike := [index for index, written in enumerate(found) if spelling(written) == spelling(code)]:
        return alike
    same = [index for index, written in enumerate(found) if _stands_for(written, code)]
    return [index for index in same if _regions(found[index]) == _regions(code)] or same


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name)


def _code_in(name: str) -> str:
    """`en` of `English`, `en_sentence` or `Text (en)`. Empty if the name says anything else."""
    rest = re.sub(r"[^\W\d_]+", lambda word: "" if word[0].lower() in _HEADING_WORDS else word[0], name)
    rest = rest.strip(" _-.:()[]")
    return rest if _CODE_IN_A_NAME.fullmatch(rest) else _NAMES.get(rest.lower(), "")


def names_for(names: Sequence[str], language: str) -> list[int]:
    """Which of a header's names, or of a record's keys, stand for a language."""
    exact = [index for index, name in enumerate(names) if name.strip().casefold() == language.casefold()]
    return exact or closest_codes([_code_in(name) for name in names], language)


def is_label(field: str, languages: Collection[str]) -> bool:
    """Whether a field is nothing but the code of one of these languages."""
    field = field.strip()
    return bool(_CODE_IN_A_NAME.fullmatch(field)) and any(_stands_for(field, code) for code in languages)


def is_id(field: str) -> bool:
    return bool(_ID.fullmatch(field.strip()))


def is_heading(field: str, languages: Collection[str]) -> bool:
    """Whether a field has only the words of a column's name, as `Source text` and `en-US` do."""
    if len(field) > _LONGEST_HEADING or _SENTENCE_END.search(field.strip()) or not (words := _words(field)):
        return False
    return is_label(_code_in(field), languages) or all(
        word.lower() in _HEADING_WORDS or word.lower() in _NAMES or is_label(word, languages) for word in words
    )


def could_be_heading(field: str) -> bool:
    field = field.strip()
    return len(field) <= _LONGEST_HEADING and len(field.split()) <= 4 and not _SENTENCE_END.search(field)


def stands_out(field: str, below: Sequence[str]) -> bool:
    """Whether a field is unlike most of those below it, in the ways that a column's name is."""
    field = field.strip()

    def differs(sentence: str) -> bool:
        return (
            bool(_SENTENCE_END.search(sentence))
            or (sentence.islower() and field[:1].isupper())
            or len(sentence) > 3 * len(field)
        )

    return 2 * sum(differs(sentence.strip()) for sentence in below) > len(below)
