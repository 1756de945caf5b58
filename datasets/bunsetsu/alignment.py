"""Maps a parse onto the tokens of the whole sentence.

Encoding each bunsetsu apart would give other tokens than fine-tuning sees, and those would leak the boundaries.
"""

import re
from functools import cache, lru_cache
from itertools import accumulate

import ipadic
import MeCab

from ..vocabulary import Vocabulary
from .parse import Parse
from .spans import OTHER, SUBJECT, TOPIC, Bunsetsu

_PUNCTUATION = "、。，．！？,.!?､｡…‥：；:;"
_CLOSERS = "」』）)】〕》〉”’\"'"
_FIRST_PUNCTUATION = re.compile(f"[{_PUNCTUATION}]")
_ROLES = {"は\t助詞,係助詞": TOPIC, "が\t助詞,格助詞": SUBJECT}


@cache
def _tagger() -> MeCab.Tagger:
    return MeCab.Tagger(ipadic.MECAB_ARGS)


@lru_cache(100_000)
def _particle_role(words: str) -> int:
    """MeCab tells the topic は from that of こんにちは, and the subject が from the が that means "but"."""
    last = _tagger().parse(f"{words}、").split("\n")[-4]  # before the comma, EOS and the final line end
    return next((role for analysis, role in _ROLES.items() if last.startswith(analysis)), OTHER)


def _role(words: str) -> int:
    words = words.rpartition("\0")[2].rstrip()
    return _particle_role(words[-30:]) if words.endswith(("は", "が")) else OTHER


def _without_punctuation(bunsetsu: str) -> str:
    """A closing bracket counts as punctuation only after a mark such as 。"""
    tail = _FIRST_PUNCTUATION.search(bunsetsu, len(bunsetsu.rstrip(f"{_PUNCTUATION}{_CLOSERS} \u3000")))
    return bunsetsu[: tail.start()] if tail else bunsetsu


def align(line: str, parse: Parse, tokens: list[int], vocabulary: Vocabulary) -> list[Bunsetsu]:
    """`tokens` encodes the stripped line. Two bunsetsu become one where a piece straddles their boundary."""
    text = line.strip()
    indent = len(line) - len(line.lstrip())
    sizes = [vocabulary.byte_lengths[token] for token in tokens]
    # The first token may stand for a space that is not in the text.
    token_at_byte = {
        byte: index for index, byte in enumerate(accumulate(sizes, initial=len(text.encode()) - sum(sizes)))
    }
    byte_at = list(accumulate(map(len, map(str.encode, text)), initial=0))

    def token_at(offset: int) -> int | None:
        """A piece takes the space before its word, so a boundary may move left over spaces."""
        while offset and text[offset - 1] == " ":
            offset -= 1
        return token_at_byte.get(byte_at[offset]) if offset else 0

    spans: list[Bunsetsu] = []
    merged_into, start, first_token = [], 0, 0
    for index, offset in enumerate(parse.ends):
        offset = min(max(0, offset - indent), len(text))
        end = token_at(offset)
        merged_into.append(len(spans) - (start == len(text)))  # trailing spaces join the last bunsetsu
        if end is None or end == first_token:
            continue
        words = _without_punctuation(text[start:offset])
        punctuation = token_at(start + len(words))
        head = parse.heads[index] if parse.heads else -1
        spans.append(Bunsetsu(first_token, end if punctuation is None else punctuation, end, head, _role(words)))
        start, first_token = offset, end
    last = len(spans) - 1
    return [
        span._replace(head=merged_into[span.head] if span.head >= 0 and index < last else -1)
        for index, span in enumerate(spans)
    ]
