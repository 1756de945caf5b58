"""Which neighbours form a compound, by the conventions that KNP documents. The chunker weighs their verdict.

A rule covers words that training never met side by side, which is most pairs of nouns in a new domain.
"""

import numpy as np

from .linear import Atoms
from .morphemes import Morphemes
from .words import Bond

JOIN, SPLIT, UNSURE, BOUND = range(4)

_SUFFIXES = Bond.SUFFIX | Bond.KANA_SUFFIX | Bond.TIME_SUFFIX | Bond.ADVERB_SUFFIX | Bond.COUNTER
_OPENERS = Bond.OPEN | Bond.PREFIX | Bond.KANA_PREFIX
_MARKS = Bond.CLOSE | Bond.DOT | Bond.TRAILER | Bond.SYMBOL
_NOUNS = Bond.NOUN | Bond.QUALITY | Bond.NUMBER | Bond.TIME | Bond.PERIOD | Bond.MAYBE_ADVERB | Bond.KANJI_ADVERB
_PARTS = _NOUNS | _SUFFIXES & ~Bond.KANA_SUFFIX | Bond.PREFIX


def compound_atoms(morphemes: Morphemes, bound: np.ndarray) -> Atoms:
    """Atoms of the decision before each morpheme; `bound` says where a construction overrides the rules.

    `before` is the word on the left, past any marks; `after` is that on the right, past brackets and prefixes.
    """
    records, kind = morphemes.records, morphemes.of_kind
    bonds = records["bond"].copy()  # contiguous, so faster to test

    def right(bond: Bond) -> np.ndarray:
        return bonds & int(bond) != 0

    def left(bond: Bond) -> np.ndarray:
        return np.roll(right(bond), 1)

    before, after = morphemes.previous(~right(_MARKS)), morphemes.onwards(~right(_OPENERS))
    light_verb = kind("する", "できる", "いただく")
    ends_clause = light_verb | kind("可能", "予定", "comma", "stop")
    verbal = (
        kind("action", "ご覧", "stem") & morphemes.followed_by(ends_clause)
        | right(Bond.NOUN) & morphemes.followed_by(light_verb)
    )[after]
    adjectival = right(Bond.QUALITY) & morphemes.followed_by(kind("auxiliary", "に", "で", "の"))
    titled = right(Bond.NOUN | Bond.DOT) & kind("様")[morphemes.onwards(~right(Bond.NOUN | Bond.DOT))]
    named = titled + 2 * kind("person")[after]
    outside = ~right(_PARTS | Bond.DOT | Bond.SYMBOL)
    quoted = right(Bond.OPEN)[morphemes.previous(outside)] & right(Bond.CLOSE)[morphemes.onwards(outside)]

    rules = [  # the first that applies decides
        (JOIN, right(Bond.FUNCTION | Bond.PAUSE | Bond.CLOSE | Bond.DOT | Bond.TRAILER)),
        (JOIN, left(_OPENERS)),
        (UNSURE, right(_SUFFIXES) & ~right(_PARTS | Bond.PREDICATE)[before]),  # often mistagged: その結果|国の
        (JOIN, right(_SUFFIXES)),
        (SPLIT, left(Bond.PAUSE | Bond.FUNCTION)),
        (JOIN, left(Bond.DOT)),  # 夜間・週末
        (SPLIT, left(Bond.CLOSE | Bond.TRAILER) & ~right(_PARTS)[before]),  # 「送る」|ボタン
        (SPLIT, right(Bond.OPEN)),
        (JOIN, quoted),  # 「一日署長」
        (SPLIT, right(Bond.KANA_PREFIX)),  # 三種類|ご用意
        (SPLIT, right(Bond.LONER)),
        (JOIN, left(_PARTS | Bond.CLOSE) & light_verb),
        (SPLIT, left(Bond.LONER | Bond.KANA_SUFFIX)),
        (SPLIT, left(Bond.PREDICATE)),
        (SPLIT, right(Bond.PREDICATE)),
        (JOIN, left(Bond.NUMBER)),
        (SPLIT, left(Bond.TIME | Bond.TIME_SUFFIX)),  # 五日|発売の
        (SPLIT, left(Bond.KANJI_ADVERB)),  # 多少|問題が
        (SPLIT, left(Bond.COUNTER | Bond.ADVERB_SUFFIX | Bond.PERIOD) & verbal),  # 二回|挑戦した
        (SPLIT, left(Bond.ADVERB_SUFFIX)),  # 事実上|無料の
        (SPLIT, right(Bond.NUMBER)[after] & ~left(Bond.SYMBOL)),  # 卵|三個
        (SPLIT, np.roll(records["human"] > 0, 1) & (named > 0)),  # 店長|山田さん
        (UNSURE, adjectival),  # 経験|豊富な
        (UNSURE, left(Bond.MAYBE_ADVERB)),
        (JOIN, left(Bond.COUNTER | Bond.PERIOD)),  # 二階席, 長期計画
        (JOIN, np.ones(len(morphemes), bool)),
    ]
    rule = np.stack([applies for _, applies in rules]).argmax(0)
    return {
        "rule": rule,
        "verdict": np.where(bound, BOUND, np.array([verdict for verdict, _ in rules])[rule]),
        "verbal": verbal,
        "named": named,
        "quoted": quoted,
        **{f"before.{field}": records[field][before] for field in ("kind", "bond", "role", "form")},
        **{f"after.{field}": records[field][after] for field in ("kind", "bond")},
    }
