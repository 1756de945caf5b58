"""What is sent to the analyser, and how KNP's answer is mapped back onto the line."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.bunsetsu.knp_output import WrongAnswer, read
from mtsweep.datasets.bunsetsu.knp_text import prepare
from mtsweep.datasets.bunsetsu.parse import Parse


def prepared(line):
    sentence = prepare(line)
    assert sentence is not None
    return sentence


def table(*units):
    return "".join(f"* {head}D\n{text} {text} {text} 名詞 6 普通名詞 1 * 0 * 0 NIL\n" for text, head in units)


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        ("#1 C++ *EOS*~", "＃１Ｃ＋＋＊ＥＯＳ＊～"),
        ("ﾊﾟﾝとﾋﾞｰﾙ｡", "パンとビール。"),
        ("ふ\u3099た", "ぶた"),
        ("ﾞ猫ﾞ", "猫"),
        ("\ufeff犬\tと\u3000猫\x00\r\n\u2028\ud800", "犬と猫"),
        ("①㈱…𩸽", "①㈱…𩸽"),
    ],
)
def test_sent_text(line, sent):
    assert prepared(line).text == sent


def test_blank_and_overlong_lines_are_not_sent():
    assert [prepare(line) for line in ("", " \u3000\t", "\u200b", "a" * 1366)] == [None] * 4
    assert prepare("a" * 1365) is not None


@given(st.text(st.characters() | st.sampled_from("ﾊﾞﾟ \u3099か"), max_size=30))
def test_every_cut_of_the_sent_text_is_the_same_cut_of_the_line(tail):
    line = f"猫{tail}"
    sentence = prepared(line)
    assert not any(character.isascii() or character.isspace() for character in sentence.text)
    pieces = [line[start:end] for start, end in pairwise((0, *sentence.offsets[1:]))]
    assert "".join(pieces) == line
    assert [prepared(piece).text for piece in pieces] == list(sentence.text)


def test_unsent_characters_stay_with_the_bunsetsu_before_them():
    line = " ﾊﾞｽが  来た。\r"
    parse = read(table(("バスが", 1), ("来た。", -1)), prepared(line), True)
    assert parse is not None and parse.bunsetsu(line) == [" ﾊﾞｽが  ", "来た。\r"]


@pytest.mark.parametrize("heads", [(0, 2, -1), (2, 0, -1), (-1, 2, -1), (1, 2, 1), (7, 2, -1)])
def test_heads_must_point_right(heads):
    answer = table(*zip(("犬が", "猫を", "見た"), heads, strict=True))
    assert read(answer, prepared("犬が猫を見た"), True) is None


def test_an_error_voids_the_parse_but_a_warning_does_not():
    sentence, body = prepared("犬が来た"), table(("犬が", 1), ("来た", -1))
    assert read(f"# S-ID:1 ERROR:Cannot detect dependency structure\n{body}", sentence, True) is None
    assert read(f"# S-ID:1 WARNING:Fell back\n{body}", sentence, True) == Parse((2, 4), (1, -1))


@pytest.mark.parametrize("answer", [table(("犬が", -1)), table(("猫が来た", -1)), "*\n" + table(("犬が来た", -1))])
def test_other_text_or_an_empty_bunsetsu_is_a_wrong_answer(answer):
    with pytest.raises(WrongAnswer):
        read(answer, prepared("犬が来た"), False)
