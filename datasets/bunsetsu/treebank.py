"""Sentences labelled with bunsetsu and heads, and a parser's accuracy on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from xopen import xopen

from .parse import Parse


@dataclass(frozen=True)
class Labelled:
    text: str
    ends: tuple[int, ...]
    heads: tuple[int, ...]
    """As in `Parse`, except that a treebank's heads may point anywhere in the sentence."""


def read_treebank(path: Path) -> list[Labelled]:
    """JSON Lines, compressed or not, each with the lists `bunsetsu` and `heads`.

    A head outside the sentence, which real treebanks do contain, is read as no head.
    """
    sentences = []
    with xopen(path, encoding="utf-8", threads=0) as file:
        for number, row in enumerate(file, 1):
            try:
                record = json.loads(row)
                bunsetsu = record["bunsetsu"]
                heads = tuple(head if 0 <= head < len(bunsetsu) else -1 for head in record["heads"])
                if not heads or len(heads) != len(bunsetsu):
                    raise ValueError("each bunsetsu needs one head")
                sentences.append(Labelled("".join(bunsetsu), tuple(accumulate(map(len, bunsetsu))), heads))
            except (KeyError, TypeError, ValueError) as error:
                raise ValueError(f"{path}:{number}: not a labelled sentence: {error!r}") from error
    if not sentences:
        raise ValueError(f"{path} has no sentences")
    return sentences


def accuracy(gold: Sequence[Labelled], parses: Sequence[Parse | None]) -> tuple[float, float]:
    """Span F1 and dependency F1, in percent. A dependency needs both spans right; the root is not one."""
    matched, total = [0, 0], [0, 0]
    for sentence, parse in zip(gold, parses, strict=True):
        expected = _spans_and_arcs(sentence.ends, sentence.heads)
        found = _spans_and_arcs(parse.ends, parse.heads or ()) if parse else (set(), set())
        for kind in range(2):
            matched[kind] += len(expected[kind] & found[kind])
            total[kind] += len(expected[kind]) + len(found[kind])
    return 200 * matched[0] / max(total[0], 1), 200 * matched[1] / max(total[1], 1)


def _spans_and_arcs(ends: Sequence[int], heads: Sequence[int]) -> tuple[set[object], set[object]]:
    spans = list(pairwise((0, *ends)))
    return set(spans), {(spans[index], spans[head]) for index, head in enumerate(heads) if head >= 0}
