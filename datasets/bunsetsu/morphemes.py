"""Lines cut into morphemes by MeCab and IPAdic, as columns of integers for a whole batch.

MeCab reads a folded copy of each line, character for character, so full- and half-width text parse alike and
no character can upset it. Spaces, controls and combining marks belong to the morpheme before them.
"""

import re
import struct
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntFlag
from functools import cache, lru_cache
from itertools import groupby
from zlib import crc32

import ipadic
import MeCab
import numpy as np

SPACE, SILENT = " ", "\0"
"""What a character without a place in any morpheme folds to. Only a space parts its neighbours."""
PIECE = 500
"""The most characters MeCab sees at once: its time grows with the square of a run in one script."""
JOINED = re.compile(
    "もう(?=少し|一度|すぐ|一[つ人回])|[こそあ]の(?=間|うえ)|ある(?=程度)|役に(?=[立た])|気が(?=[付つ][かきくけい])"
    "|髪の(?=毛)|(?:遠慮|許可|構い)(?=なく)|数(?=少な)"
)
"""The first bunsetsu of common phrases that IPAdic lists as one word; a space after it makes MeCab cut."""
VOICEABLE = re.compile("[ぁ-ヺ][\u3099\u309a]")


class Role(IntFlag):
    CONTENT = 1
    SYMBOL = 2
    COMMA = 4
    STOP = 8
    OPEN = 16
    CLOSE = 32
    PREDICATE = 64
    PARTICLE = 128
    TOPIC = 256


PARTICLES = ("が", "を", "に", "は", "も", "と", "で", "の", "から", "や")
KANA_STEMS = {
    **{"事": "こと", "為": "ため", "等": "など", "迄": "まで", "又": "また", "御": "ご"},
    **{"頂く": "いただ", "頂ける": "いただ", "戴く": "いただ", "下さる": "くだ", "致す": "いた", "参る": "まい"},
    **{"有る": "あ", "居る": "い", "無い": "な", "良い": "よ", "易い": "やす", "欲しい": "ほ", "貰う": "もら"},
}
"""Grammatical words that are also written with a kanji: the kana for the first character of each lemma."""
SYMBOL_ROLES = {"、": Role.COMMA, "，": Role.COMMA, "。": Role.STOP}
FIELDS = (
    *("length", "role", "particle"),
    *("word", "lemma", "major", "pos", "tag", "form", "gloss", "script", "first", "last", "tail"),
)
"""`particle` is one bit for each of PARTICLES. From `word` on, the fields are hashes; see `_record`."""
RECORD = np.dtype([(field, "<u4") for field in FIELDS])


@dataclass(frozen=True)
class Morphemes:
    """The morphemes of a batch, line after line."""

    records: np.ndarray
    """[morphemes] of RECORD."""
    line: np.ndarray
    """[morphemes] The index of its line."""
    start: np.ndarray
    """[morphemes] Its character offset in that line."""
    spaced: np.ndarray
    """[morphemes] Whether a space comes just before it."""
    opens_line: np.ndarray
    """[morphemes] Whether it is the first of its line."""

    def __len__(self) -> int:
        return len(self.records)

    def has(self, role: Role) -> np.ndarray:
        return self.records["role"] & int(role) != 0


class Analyser:
    def __init__(self) -> None:
        self._tagger = MeCab.Tagger(ipadic.MECAB_ARGS)

    def analyse(self, lines: Sequence[str]) -> Morphemes:
        folded = [_fold(line) for line in lines]
        packed = [self._records(line) for line in folded]
        records = np.frombuffer(b"".join(packed), RECORD)
        line = np.repeat(np.arange(len(lines)), [len(block) // RECORD.itemsize for block in packed])

        # The morphemes tile the characters that are neither SPACE nor SILENT.
        characters = np.frombuffer("".join(folded).encode("utf-32-le"), "<u4")
        lengths = records["length"].astype(np.int64)
        start = np.flatnonzero(characters > ord(SPACE))[np.cumsum(lengths) - lengths]
        opens_line = np.diff(line, prepend=-1) != 0
        spaced = (characters[start - 1] == ord(SPACE)) & ~opens_line
        line_start = np.cumsum([0, *map(len, lines)])
        return Morphemes(records, line, start - line_start[line], spaced, opens_line)

    def _records(self, folded: str) -> bytes:
        rows: list[str] = []
        for piece in _pieces(JOINED.sub(r"\g<0> ", folded.replace(SILENT, ""))):
            rows += self._tagger.parse(piece).split("\n")[:-2]  # less "EOS" and what follows its newline
        return b"".join(map(_read_row, rows))


class _Folding(dict[int, str]):
    """A table for `str.translate` that maps each character to exactly one, filled as they are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        narrow = unicodedata.normalize("NFKC", character)
        category = unicodedata.category(character)
        if character.isspace():
            folded = SPACE
        elif narrow in ("\u3099", "\u309a"):  # voicing marks, which _fold joins to their kana
            folded = narrow
        elif category in ("Cc", "Cf", "Mn", "Me") or 0x1F3FB <= code <= 0x1F3FF:  # the last are skin tones
            folded = SILENT
        elif category == "Cs" or code >= 0xFFFF:  # beyond MeCab's table of scripts
            folded = "丼" if category == "Lo" else "★"
        elif len(narrow) != 1:
            folded = character
        elif "!" <= narrow <= "~" and not narrow.isalnum():  # IPAdic lists punctuation in full width only
            folded = chr(ord(narrow) + 0xFEE0)
        else:
            folded = narrow
        self[code] = folded
        return folded


_FOLDING = _Folding()


def _fold(line: str) -> str:
    folded = line.translate(_FOLDING)
    if "\u3099" in folded or "\u309a" in folded:
        folded = VOICEABLE.sub(lambda kana: unicodedata.normalize("NFC", kana[0]).ljust(2, SILENT), folded)
        folded = folded.replace("\u3099", SILENT).replace("\u309a", SILENT)
    return folded


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PIECE:
        limit = start + PIECE
        end = max(text.rfind(mark, start + PIECE // 2, limit) for mark in "。、 ") + 1 or limit
        yield text[start:end]
        start = end
    yield text[start:]


@lru_cache(maxsize=1 << 17)
def _read_row(row: str) -> bytes:
    """The records for one row of MeCab's output."""
    word, _, columns = row.partition("\t")
    major, minor, detail, _, _, form, lemma = columns.split(",")[:7]
    length = len(word)
    if detail == "連語" and word[0] in "にとを" and len(word) > 2:
        # IPAdic's compound particles (に|よって, と|いう) straddle a bunsetsu boundary.
        particle, verb = word[0], word[1:]
        form = "連体" if verb[-1] in "るうた" else "連用"
        first = _record(1, particle, particle, "助詞", "格助詞", "一般", "*")
        return first + _record(length - 1, verb, verb, "動詞", "連語", "*", form)
    if lemma in KANA_STEMS:
        word, lemma = KANA_STEMS[lemma] + word[1:], KANA_STEMS[lemma] + lemma[1:]
    elif lemma == "出来る":
        word, lemma = "でき" + word[2:], "できる"
    if not any(map(str.isalnum, word)) and major != "記号" and minor != "接尾":
        major, minor, detail = "記号", "一般", "*"
    return _record(length, word, lemma, major, minor, detail, form)


def _record(length: int, word: str, lemma: str, major: str, minor: str, detail: str, form: str) -> bytes:
    """`tag` is the full part of speech with the inflection; `gloss` adds the lemma of a grammatical word."""
    known = lemma != "*"
    lemma = lemma if known else word
    pos = f"{major},{minor}"
    tag = f"{pos},{detail},{form}"
    closed_class = major in ("助詞", "助動詞", "記号", "接頭詞") or minor in ("非自立", "連語", "特殊")
    inflected_suffix = minor == "接尾" and form != "*"
    light_verb = major == "動詞" and lemma in ("する", "なる", "ある", "できる", "いう")
    gloss = tag + lemma if closed_class or inflected_suffix or light_verb or lemma == "ない" else tag
    script = "".join(name for name, _ in groupby(map(_script, word)))[-3:] + f"{min(len(word), 4)}{known}"
    if minor == "数" and word.isascii():
        word = lemma = "0" * len(word)
    particle = 1 << PARTICLES.index(word) if major == "助詞" and word in PARTICLES else 0
    texts = (word, lemma, major, pos, tag, form, gloss, script, word[0], word[-1], word[-2:])
    role = _role(word, major, minor, inflected_suffix)
    return struct.pack(f"<{len(FIELDS)}I", length, role, particle, *map(crc32, map(str.encode, texts)))


def _role(word: str, major: str, minor: str, inflected_suffix: bool) -> Role:
    if major == "記号" and minor != "アルファベット":
        bracket = {"括弧開": Role.OPEN, "括弧閉": Role.CLOSE}.get(minor, Role.SYMBOL)
        return Role.SYMBOL | SYMBOL_ROLES.get(word, bracket)
    if major == "助詞":
        return Role.PARTICLE | Role.TOPIC if word == "は" else Role.PARTICLE
    if major in ("動詞", "形容詞"):
        return Role.PREDICATE if minor == "非自立" or inflected_suffix else Role.PREDICATE | Role.CONTENT
    if major == "助動詞":
        return Role.PREDICATE
    if minor in ("非自立", "特殊") and word in ("の", "ん", "よう", "そう", "みたい"):
        return Role.PARTICLE
    return Role.CONTENT


@cache
def _script(character: str) -> str:
    if character.isdigit():
        return "0"
    if "ぁ" <= character <= "ゖ":
        return "あ"
    if "ァ" <= character <= "ヺ" or character == "ー":
        return "ア"
    if character.isalpha():
        return "漢" if character >= "々" else "a"
    return "."
