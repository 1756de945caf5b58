import json
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.bunsetsu.arc_features import Bunsetsu
from mtsweep.datasets.bunsetsu.builtin import BuiltinParser
from mtsweep.datasets.bunsetsu.morphemes import Analyser
from mtsweep.datasets.bunsetsu.parse import Parse
from mtsweep.datasets.bunsetsu.shift_reduce import find_heads
from mtsweep.datasets.bunsetsu.train_builtin import align, main
from mtsweep.datasets.bunsetsu.treebank import Labelled, accuracy, read_treebank


def labelled(text, heads):
    bunsetsu = text.split("|")
    return Labelled("".join(bunsetsu), tuple(accumulate(map(len, bunsetsu))), tuple(heads))


def write(path, sentences):
    rows = (json.dumps({"bunsetsu": text.split("|"), "heads": heads}) + "\n" for text, heads in sentences)
    path.write_text("".join(rows))
    return str(path)


@st.composite
def trees(draw):
    """Head-final, with no crossing arcs: each head is the next bunsetsu or one of its ancestors."""
    size = draw(st.integers(1, 9))
    heads, ancestors = [-1], [size - 1]
    for index in reversed(range(size - 1)):
        ancestors = ancestors[draw(st.integers(0, len(ancestors) - 1)) :]
        heads.insert(0, ancestors[0])
        ancestors.insert(0, index)
    return heads


@given(st.lists(trees(), min_size=1, max_size=5))
def test_right_decisions_rebuild_any_batch_of_trees_in_linear_steps(batch):
    sentences = [labelled("|".join(["猫の"] * len(heads)), heads) for heads in batch]
    morphemes = Analyser().analyse([sentence.text for sentence in sentences])
    starts, gold = align(sentences, morphemes)
    asked = []

    def oracle(dependent, candidate, _atoms):
        asked.extend(dependent)
        return gold[dependent] == candidate

    found = find_heads(Bunsetsu(morphemes, starts), oracle)
    firsts = accumulate(map(len, batch), initial=0)
    expected = [-1 if h < 0 else first + h for heads, first in zip(batch, firsts, strict=False) for h in heads]
    assert found.tolist() == expected
    assert len(asked) < 2 * len(expected)


def test_a_boundary_inside_a_morpheme_merges_its_bunsetsu():
    sentence = labelled("古い|学|校を| 見た", [1, 2, 3, -1])
    morphemes = Analyser().analyse([sentence.text])
    starts, heads = align([sentence], morphemes)
    assert morphemes.start[starts].tolist() == [0, 2, 6]
    assert heads[:-1].tolist() == [1, 2]


def test_a_dependency_counts_only_when_both_spans_match():
    gold = labelled("犬が|白い|骨を|埋めた", [3, 2, 3, -1])
    merged = Parse((2, 6, 9), (2, 2, -1))
    assert accuracy([gold], [merged]) == pytest.approx((100 * 4 / 7, 100 * 2 / 5))
    assert accuracy([gold, gold], [Parse(gold.ends, gold.heads), None]) == pytest.approx((200 / 3, 200 / 3))


def test_training_is_repeatable_and_takes_boundaries_from_the_parser_and_heads_from_the_gold(tmp_path):
    # One to five, as in the shipped training data: against much more gold, a parser's label is taken for a mistake.
    gold = write(tmp_path / "gold.jsonl", [("兄の|古い|鞄だ", [1, 2, -1]), ("東京本社だ", [-1])] * 400)
    parsed = write(tmp_path / "knp.jsonl", [("兄の|古い|鞄だ", [2, 2, -1]), ("東京|本社だ", [1, -1])] * 2000)
    for name in ("first.npz", "second.npz"):
        main([gold, "--parsed", parsed, "--out", str(tmp_path / name)])
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
    assert np.load(tmp_path / "first.npz")["arcs"].dtype == np.int8
    parses = BuiltinParser(tmp_path / "first.npz").parse(["兄の古い鞄だ", "東京本社だ"], heads=True)
    assert parses == [Parse((2, 4, 6), (1, 2, -1)), Parse((2, 5), (1, -1))]


@pytest.mark.parametrize("row", ["犬", "[]", '{"bunsetsu": ["犬"]}', '{"bunsetsu": ["犬"], "heads": [1, -1]}'])
def test_a_bad_row_is_named(tmp_path, row):
    path = tmp_path / "bad.jsonl"
    path.write_text('{"bunsetsu": ["犬"], "heads": [-1]}\n' + row, encoding="utf-8")
    with pytest.raises(ValueError, match=r"bad\.jsonl:2"):
        read_treebank(path)


def test_a_treebank_without_decisions_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([write(tmp_path / "short.jsonl", [("犬だ", [-1])]), "--out", str(tmp_path / "out.npz")])
    assert "nothing to learn" in capsys.readouterr().err
