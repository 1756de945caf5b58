"""Rewrites a line so that Juman++, JUMAN and KNP can read it, remembering where each character came from.

Their formats give meaning to ASCII (`#`, `*`, `+`, `@`, `EOS`, spaces) and their dictionaries are full-width,
so they are sent no ASCII. The rewritten text is only for them: bunsetsu are cut from the original line.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

MAX_BYTES = 4096
"""Juman++ refuses a longer line. JUMAN takes more, but skips a very long line without answering."""

_UNSENT_CATEGORIES = {"Cc", "Cf", "Cs", "Mc", "Me", "Mn", "Zl", "Zp", "Zs"}
_VOICING_MARKS = {"\u3099": "\u3099", "\u309a": "\u309a", "ﾞ": "\u3099", "ﾟ": "\u309a"}


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    """What the analyser is sent."""
    offsets: Sequence[int]
    """`offsets[n]` is where to cut the line when `text` is cut after `n` characters, for `n` from 1."""


def prepare(line: str) -> Sentence | None:
    """None if the line is too long or has nothing to send. What is not sent stays with what precedes it."""
    characters: list[str] = []
    offsets: list[int] = []
    for offset, character in enumerate(line):
        if character in _VOICING_MARKS:
            if characters:
                characters[-1] = unicodedata.normalize("NFC", characters[-1] + _VOICING_MARKS[character])[0]
        elif sent := _sent_as(character):
            characters.append(sent)
            offsets.append(offset)
    text = "".join(characters)
    return Sentence(text, (*offsets, len(line))) if 0 < len(text.encode()) <= MAX_BYTES else None


@cache
def _sent_as(character: str) -> str:
    """One character, or none for spaces, controls and combining marks."""
    if "!" <= character <= "~":
        return chr(ord(character) - ord("!") + ord("！"))
    if "｡" <= character <= "ﾝ":
        return unicodedata.normalize("NFKC", character)
    return "" if unicodedata.category(character) in _UNSENT_CATEGORIES else character
