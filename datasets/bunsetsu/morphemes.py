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
WORD_KINDS = {
    "ある": "ある",
    "する": "する",
    "なる": "なる なれる",
    "できる": "できる",
    "ない": "ない ぬ ん",
    "いい": "いい よい よろしい 宜しい 結構",
    "だめ": "だめ ダメ 駄目 いける いけない しかた 仕方 しょうが しょうがない たまる",
    "可能": "可能 不可能",
    "いただく": "いただく いただける くださる いたす なさる 願う 願える 申し上げる 申しあげる",
    "いる": (
        "いる おる しまう おく みる いく 行く ゆく くる 来る くれる もらう もらえる あげる ほしい まいる いらっしゃる"
    ),
    "込む": (
        "込む こむ 込める 出す だす 上げる 上がる あがる 続ける つづける 始める はじめる 合う あう 合わせる "
        "あわせる 去る 果てる 返す 直す なおす 切る きる 切れる 付ける つける 抜く まくる かける 終わる "
        "終える 尽くす 回る 起こす 慣れる"
    ),
    "しれる": "しれる 知れる わかる 分かる",
    "かぎる": "かぎる 限る すぎる 過ぎる したがう 従う つれる 違い ちがい ふさわしい",
    "こと": "こと",
    "はず": "はず",
    "わけ": "わけ",
    "ため": "ため とき 時 ところ もの まま つもり ほう 方 際 うち 上 うえ たび 度 ほか 他 あと 場合",
    "自身": "自身 全体",
    "予定": "予定 前 中 後 前後 以前 以後 以降 以来 直前 直後 途中",
    "以上": (
        "以上 以下 以内 以外 未満 程度 前半 後半 初頭 半ば 初期 末期 最大 最小 最高 最低 最初 最後 最多 最古 最悪 唯一"
    ),
    "ご覧": "ご覧 御覧 ごらん おいで",
    "是非": (
        "是非 十分 充分 絶対 たくさん 沢山 大変 多数 直接 一切 正直 大概 当然 比較的 実際 若干 随時 別途 "
        "順次 多少 全て すべて 本来 一体 大体 全部 一番 相当 極力 即刻 終始 早速 一部 各々 それぞれ 皆 "
        "みんな いくら 幾ら お互い"
    ),
    "今日": (
        "今日 本日 明日 昨日 先日 今回 前回 次回 毎回 今年 昨年 去年 来年 毎年 今月 先月 来月 毎月 今週 "
        "先週 来週 毎週 毎日 毎朝 今朝 今夜 昨夜 今 いま 只今 ただいま 現在 最近 近年 当時 当初 今後 "
        "今度 普段 日頃 日々 昔 長年 当日 翌日 翌年"
    ),
    "父": (
        "父 母 夫 妻 兄 姉 弟 妹 娘 息子 祖父 祖母 長男 長女 次男 次女 孫 友人 親友 恋人 主人公 歌手 "
        "俳優 女優 作家 画家 詩人 著者 作者 監督 選手 社長 会長 代表 店長 講師 教授 議員 首相 大統領 "
        "大臣 国王 皇帝 武将"
    ),
    "首都": "首都 都市 州都 古都 港町 故郷 地元 本場 聖地 名峰",
    "合計": "合計 累計 計 延べ 国道 図 表 小学 中学 高校 震度",
    "向け": "向け 用 付き つき 入り 済み 済 込み 限り なし 無し 沿い 好き",
    "ます": "ます",
    "た": "た",
    "う": "う",
}
"""Words that bunsetsu boundaries treat alike, as lemmas under the name of one of them."""
PARTICLE_KINDS = {
    **{word: word for word in (*"がはもにとをのでてばか", "かも", "しか", "つつ")},
    **{"ちゃ": "ちゃ", "じゃ": "ちゃ", "だけ": "だけ", "のみ": "だけ", "まで": "まで", "たり": "たり", "だり": "たり"},
}
POS_KINDS = {
    **{"サ変接続": "action", "形容動詞語幹": "quality", "ナイ形容詞語幹": "quality", "副詞可能": "time"},
    **{"数": "number", "人名": "person", "地域": "place", "代名詞": "pronoun", "名詞": "noun"},
    **{"動詞": "verb", "形容詞": "adjective", "助動詞": "auxiliary", "助詞": "particle", "副詞": "adverb"},
    **{"接頭詞": "prefix", "括弧開": "open", "括弧閉": "close", "読点": "comma", "句点": "stop", "記号": "symbol"},
}
KINDS = (
    *dict.fromkeys([*WORD_KINDS, *PARTICLE_KINDS.values(), *POS_KINDS.values()]),
    *("お", "stem", "adverbial", "conditional", "date", "counter", "suffix", "trailer", "other"),
)
"""Each morpheme is of one kind; see `_kind`. A trailer is a symbol that stays with the word before it."""
KIND_NUMBERS = {kind: number for number, kind in enumerate(KINDS, 1)}
TIME_UNITS = re.compile("[かカヵヶ箇]?[年月]間?|[日週時分秒]間?|年[代度]|世紀")
HONORIFIC_STEM = re.compile("お[一-龥].*[いきぎしちびみりえけげせねべめれ]")
"""お with a verb's stem, which IPAdic often lists as one noun (お越し)."""
_KIND_OF_LEMMA = {lemma: kind for kind, lemmas in WORD_KINDS.items() for lemma in lemmas.split()}
FIELDS = (
    *("length", "role", "particle", "kind"),
    *("word", "lemma", "major", "pos", "tag", "form", "gloss", "script", "writing", "first", "last", "tail"),
)
"""`particle` has a bit for each of PARTICLES; `kind` is from KIND_NUMBERS. The rest are hashes; see `_record`."""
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
    if detail == "連語" and word == "っていう":
        first = _record(2, "って", "って", "助詞", "格助詞", "連語", "*")
        return first + _record(2, "いう", "いう", "動詞", "連語", "*", "連体")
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
    writing = "".join(name for name, _ in groupby(map(_script, word)))
    script = f"{writing[-3:]}{min(len(word), 4)}{known}"
    if minor == "数" and word.isascii():
        word = lemma = "0" * len(word)
    particle = 1 << PARTICLES.index(word) if major == "助詞" and word in PARTICLES else 0
    texts = (word, lemma, major, pos, tag, form, gloss, script, writing[-2:], word[0], word[-1], word[-2:])
    role = _role(word, major, minor, inflected_suffix)
    kind = KIND_NUMBERS[_kind(word, lemma, major, minor, detail, form)]
    return struct.pack(f"<{len(FIELDS)}I", length, role, particle, kind, *map(crc32, map(str.encode, texts)))


def _kind(word: str, lemma: str, major: str, minor: str, detail: str, form: str) -> str:
    if major == "助詞":
        return "て" if word == "で" and minor == "接続助詞" else PARTICLE_KINDS.get(word, "particle")
    if major == "接頭詞":
        return "お" if word in ("お", "ご") else "prefix"
    if major == "記号":
        return "trailer" if word[0] in "！？♪★☆…‥―‐ー〜～・＝＆→←↑↓" else POS_KINDS.get(minor, "symbol")
    if major == "助動詞" and word in ("で", "に"):
        return word
    if major == "助動詞" and form.startswith("仮定"):
        return "conditional"
    if minor == "接尾" and TIME_UNITS.fullmatch(word):
        return "date"
    if detail == "助数詞":
        return "counter"
    if major == "名詞" and word == "ん":
        return "の"
    if lemma in _KIND_OF_LEMMA:
        return _KIND_OF_LEMMA[lemma]
    if major == "名詞" and HONORIFIC_STEM.fullmatch(word):
        return "ご覧"
    if major == "動詞" and form == "連用形":
        return "stem"
    if major == "形容詞" and form == "連用テ接続":
        return "adverbial"
    if minor == "接尾" and major == "名詞":
        return "suffix"
    return POS_KINDS.get(detail) or POS_KINDS.get(minor) or POS_KINDS.get(major, "other")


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
