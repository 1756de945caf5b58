"""Marks that other tools leave in text, and that would change a score without a word: subword pieces, a
spreadsheet's quoting, Unicode normalisation, Moses's escapes and tokenisation.

Each is counted by lines, so that the counts of a corpus's blocks and files add up.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

Traits = Mapping[str, int]

PIECES_SHARE = 0.01
"""Of the lines. A large vocabulary leaves most short sentences whole."""
_PIECES = {
    "@@": (re.compile(r"@@(?<=[^\s@]@@)(?: |$)"), "sed -E 's/@@( |$)//g'"),
    "▁": (re.compile("▁"), "sed 's/ //g; s/▁/ /g; s/^ //'"),
    "##": (re.compile(r" ##[^\s#]"), "sed 's/ ##//g'"),
    "￭": (re.compile(" ￭|￭ "), "sed -E 's/ ?￭ ?//g'"),
    "</w>": (re.compile(r"</w>(?: |$)"), "sed 's/ //g; s|</w>| |g'"),
    "Ġ": (re.compile(r" Ġ\S* Ġ\S* Ġ"), "the tokeniser that made them"),  # one alone begins a Maltese name
}
_PATTERNS = {
    "escaped": re.compile(r"&(?:apos|quot|#39|#x27);"),
    "unescaped": re.compile("['\"’]"),
    "split hyphens": re.compile(" @-@ "),
    "hyphens": re.compile(r"-(?<=\w-)\w"),
    "tokenised": re.compile(r" (?:, |\.$)"),
    "untokenised": re.compile(r"[,.](?<=\w.)(?:(?<=,) |$)"),
    "special tokens": re.compile(r"</?s>|<pad>|^(?:__\w{2,8}__|<2\w{2,8}>|>>\w{2,8}<<|[a-z]{3}_[A-Z][a-z]{3}\b)"),
}
_QUOTED = re.compile('"(?:[^"]|"")+"')


class Contrast(NamedTuple):
    """Two ways of writing the same thing. A text may keep to either, but those that are compared must agree."""

    marked: str
    plain: str
    share: float
    """Of the marked way, above which a text clashes with one that hardly has it."""
    description: str
    fix: str


SPELLINGS = [
    Contrast("decomposed", "composed", 1 / 3, "has its accents and marks apart (NFD)", "Normalise both to Unicode NFC"),
    Contrast("escaped", "unescaped", 1 / 3, "has escapes such as &apos;", "Detokenise and unescape it"),
    Contrast("split hyphens", "hyphens", 1 / 3, "has Moses's @-@ for hyphens", "Detokenise it"),
]
TOKENISATION = Contrast(
    "tokenised", "untokenised", 2 / 3, "is tokenised, with spaces before its stops", "Detokenise it"
)
SPECIAL_TOKENS = Contrast("special tokens", "lines", 1 / 3, "has a model's tags, such as </s> or <2en>", "Remove them")


def _quoting(line: str) -> str | None:
    if '"' not in line:
        return "bare comma" if "," in line else None
    if not _QUOTED.fullmatch(line):
        return "stray quotes"
    if '""' in line[1:-1]:
        return "doubled quotes"
    return "quoted separator" if re.search("[,;]", line) else "needless quotes"


def count_traits(lines: Sequence[str]) -> Counter[str]:
    lines = [line for line in map(str.strip, lines) if line]
    traits = Counter[str](kind for line in lines if (kind := _quoting(line)))
    traits["lines"] = len(lines)
    for name, pattern in (_PATTERNS | {mark: pattern for mark, (pattern, _) in _PIECES.items()}).items():
        traits[name] = sum(1 for line in lines if pattern.search(line))
    for line in lines:
        if not line.isascii():
            traits["decomposed"] += len(normalize("NFC", line)) < len(line)
            traits["composed"] += len(normalize("NFD", line)) > len(line)
    return +traits


def pieces(traits: Traits) -> str | None:
    """What to tell the user of a text that is in subword pieces."""
    for mark, (_, command) in _PIECES.items():
        found, lines = traits.get(mark, 0), traits.get("lines", 0)
        if found > PIECES_SHARE * lines and (found > 1 or lines < 10):
            return f"is still in subword pieces (`{mark}`), which would be scored as words. Join them, with {command}"
    return None


def is_quoted(traits: Traits, share: float) -> bool:
    """Whether over a `share` of the lines are quoted, and just where a spreadsheet or a CSV library would do so."""
    traits = Counter(traits)
    if traits["doubled quotes"] + traits["quoted separator"] + traits["needless quotes"] <= share * traits["lines"]:
        return False
    if traits["doubled quotes"] or traits["stray quotes"]:
        return traits["doubled quotes"] > traits["stray quotes"]
    if traits["needless quotes"]:
        return traits["needless quotes"] + traits["quoted separator"] == traits["lines"] > 1
    return bool(traits["quoted separator"]) and not traits["bare comma"]


def _marked_share(traits: Traits, contrast: Contrast) -> float | None:
    """None for a text in which neither way is common enough to matter."""
    marked, plain = traits.get(contrast.marked, 0), traits.get(contrast.plain, 0)
    return marked / (marked + plain) if max(marked, plain) > traits.get("lines", 0) / 50 else None


def mismatch(texts: Sequence[tuple[str, Traits]], contrasts: Sequence[Contrast]) -> str | None:
    """What to tell the user of two texts, each with its name, that are written in different ways."""
    for contrast in contrasts:
        shares = [(share, name) for name, traits in texts if (share := _marked_share(traits, contrast)) is not None]
        if len(shares) == 2:
            (low, plain), (high, marked) = sorted(shares)
            if high > contrast.share and low < high / 5:
                return (
                    f"{marked} {contrast.description}, unlike {plain}, so equal words would not match. {contrast.fix}"
                )
    return None
