from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.bunsetsu.alignment import align
from mtsweep.datasets.bunsetsu.parse import Parse
from mtsweep.datasets.bunsetsu.parsers import parse_from_row, parse_to_row
from mtsweep.datasets.bunsetsu.spans import OTHER, SUBJECT, TOPIC


def aligned(vocabulary, marked, heads=None):
    parts = marked.split("|")
    line = "".join(parts)
    (tokens,) = vocabulary.encode([line.strip()])
    return tokens, align(line, Parse(tuple(accumulate(map(len, parts))), heads), tokens, vocabulary)


def units(vocabulary, marked):
    tokens, spans = aligned(vocabulary, marked)
    return [tuple(vocabulary.decode(tokens[a:b]).strip() for a, b in pairwise(span[:3])) for span in spans]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("私は、|本を|買った。", [("私は", "、"), ("本を", ""), ("買った", "。")]),
        ("「もう|行く！」", [("「もう", ""), ("行く", "！」")]),
        ("本（赤）|50％", [("本（赤）", ""), ("50％", "")]),
        ("  Tomは |the dogと|来た？ ", [("Tomは", ""), ("the dogと", ""), ("来た", "？")]),
        ("犬 が |走 る 。", [("犬 が", ""), ("走 る", "。")]),
        ("……。", [("", "……。")]),
    ],
)
def test_trailing_punctuation_is_a_unit_of_its_own(vocabulary, marked, expected):
    assert units(vocabulary, marked) == expected


def test_roles_come_from_the_particle_not_the_letter(vocabulary):
    _, spans = aligned(vocabulary, "こんにちは、|私は|または|あなたが|行ったが、|東京では|犬 は")
    assert [span.role for span in spans] == [OTHER, TOPIC, OTHER, SUBJECT, OTHER, TOPIC, TOPIC]


def test_a_straddling_piece_merges_two_bunsetsu_and_their_heads(vocabulary):
    tokens, spans = aligned(vocabulary, "赤い|先|生は|犬を|見る。", heads=(1, 2, 4, 4, -1))
    assert [vocabulary.decode(tokens[span.start : span.end]) for span in spans] == ["赤い", "先生は", "犬を", "見る。"]
    assert [span.head for span in spans] == [1, 3, 3, -1]


@given(st.lists(st.text("先生は犬が。、」 \u3000dog𠮷▁\0", min_size=1), min_size=1, max_size=8), st.randoms())
def test_spans_tile_the_tokens_and_heads_point_right(vocabulary, parts, random):
    heads = (*(random.randrange(index + 1, len(parts)) for index in range(len(parts) - 1)), -1)
    tokens, spans = aligned(vocabulary, "|".join(parts), heads)
    assert [position for span in spans for position in range(span.start, span.end)] == list(range(len(tokens)))
    assert all(span.start <= span.punctuation <= span.end > span.start for span in spans)
    assert all(index < span.head < len(spans) for index, span in enumerate(spans[:-1]))


@pytest.mark.parametrize("parse", [None, Parse((2, 5), None), Parse((2, 5), (1, -1)), Parse((1,), (-1,))])
def test_a_parse_survives_the_store(parse):
    assert parse_from_row(parse_to_row(parse)) == parse
