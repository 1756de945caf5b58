from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.bunsetsu.alignment import align
from mtsweep.datasets.bunsetsu.builtin import BuiltinParser
from mtsweep.datasets.bunsetsu.spans import OTHER, SUBJECT, TOPIC, Bunsetsu, spans_to_row
from mtsweep.datasets.vocabulary import END, START
from mtsweep.objectives.mixture import OBJECTIVES, Monotext, PretrainingBatches
from mtsweep.objectives.noise import Noise, Sentence
from mtsweep.objectives.reordering import RULES
from mtsweep.objectives.settings import NEEDS, NoiseSettings, japanese_objectives

MASK, PIECES, FIRST = 900, 800, 1000  # a sentence's tokens are FIRST + position, unlike any mask or random piece
rules = st.sampled_from(sorted(RULES))


def noise(seed, rule="reverse"):
    return Noise(NoiseSettings(reorder=rule), Random(seed), MASK, PIECES)


@st.composite
def sentences(draw, fewest=1):
    count, spans, start = draw(st.integers(fewest, 9)), [], 0
    for index in range(count):
        punctuation = start + draw(st.integers(1, 4))
        end = punctuation + draw(st.sampled_from([0, 0, 1, 2]))
        head = draw(st.integers(index + 1, count - 1)) if index < count - 1 else -1
        spans.append(Bunsetsu(start, punctuation, end, head, draw(st.sampled_from([OTHER, OTHER, TOPIC, SUBJECT]))))
        start = end
    return Sentence(list(range(FIRST, FIRST + start)), spans)


@given(st.sampled_from(["MASS", "BMASS"]), sentences(fewest=2), st.integers())
def test_the_decoder_predicts_the_hidden_tokens_from_the_clean_ones_before(name, sentence, seed):
    source, previous, target, positions = OBJECTIVES[name](sentence, noise(seed))
    assert source[-1] == END
    assert target == [FIRST + position for position in positions]
    assert previous == [FIRST + position - 1 if position else START for position in positions]
    for position, (seen, clean) in enumerate(zip(source[:-1], sentence.tokens, strict=True)):
        assert seen == clean or (position in positions and seen <= MASK)


@given(sentences(), st.integers())
def test_mass_hides_one_span_of_half_the_tokens(sentence, seed):
    positions = list(OBJECTIVES["MASS"](sentence, noise(seed)).positions)
    assert positions == list(range(positions[0], positions[-1] + 1))
    assert abs(len(positions) - len(sentence.tokens) / 2) <= 0.5


TEN_BUNSETSU = Sentence(list(range(FIRST, FIRST + 40)), [Bunsetsu(i, i + 4, i + 4, -1, OTHER) for i in range(0, 40, 4)])


@pytest.mark.parametrize("name", ["MASS", "BMASS"])
def test_the_encoder_sees_a_hidden_token_only_by_the_ten_percent_rule(name):
    examples = [OBJECTIVES[name](TEN_BUNSETSU, noise(seed)) for seed in range(1000)]
    seen = [example.source[position] for example in examples for position in example.positions]
    shares = Counter("mask" if token == MASK else "kept" if token >= FIRST else "random" for token in seen)
    assert len(seen) == 20 * 1000
    assert {kind: count / len(seen) for kind, count in shares.items()} == pytest.approx(
        {"mask": 0.8, "kept": 0.1, "random": 0.1}, abs=0.01
    )


def test_a_mass_span_favours_the_two_ends():
    starts = Counter(OBJECTIVES["MASS"](TEN_BUNSETSU, noise(seed)).positions[0] for seed in range(5000))
    assert sorted(starts) == list(range(21))
    assert [starts[0] / 5000, starts[20] / 5000] == pytest.approx([0.2 + 0.6 / 21] * 2, abs=0.02)


@given(sentences(fewest=2), st.integers())
def test_bmass_hides_whole_bunsetsu_never_all_and_never_none(sentence, seed):
    hidden = set(OBJECTIVES["BMASS"](sentence, noise(seed)).positions)
    by_bunsetsu = [{position in hidden for position in range(span.start, span.end)} for span in sentence.bunsetsu]
    assert {frozenset(flags) for flags in by_bunsetsu} == {frozenset([True]), frozenset([False])}


def test_bmass_is_not_limited_to_neighbours():
    assert len({tuple(OBJECTIVES["BMASS"](TEN_BUNSETSU, noise(seed)).positions) for seed in range(200)}) > 100


@given(sentences(), rules)
def test_reordering_permutes_whole_units_and_leaves_the_last_punctuation_last(sentence, rule):
    order = RULES[rule](sentence.bunsetsu)
    assert sorted(order) == list(range(len(sentence.tokens)))
    for span in sentence.bunsetsu:
        for unit in (range(span.start, span.punctuation), range(span.punctuation, span.end)):
            assert not unit or order[order.index(unit[0]) :][: len(unit)] == list(unit)
    last = sentence.bunsetsu[-1]
    assert order[last.punctuation :] == list(range(last.punctuation, last.end))


@given(sentences(), rules)
def test_brss_r_inverts_brss_f(sentence, rule):
    forward, backward = (OBJECTIVES[name](sentence, noise(0, rule)) for name in ("BRSS.F", "BRSS.R"))
    assert (forward.source, forward.target) == (backward.target, backward.source)
    assert forward.target == [*sentence.tokens, END]
    assert forward.previous == [START, *sentence.tokens]


@given(sentences(fewest=2), rules, st.integers())
def test_bmrss_is_bmass_then_reordering(sentence, rule, seed):
    both, masked = (OBJECTIVES[name](sentence, noise(seed, rule)) for name in ("BMRSS", "BMASS"))
    assert both.source == OBJECTIVES["BRSS.F"](replace(sentence, tokens=masked.source[:-1]), noise(0, rule)).source
    assert both.target == [*sentence.tokens, END]


@pytest.fixture(scope="module")
def parsed(vocabulary):
    parser = BuiltinParser()

    def sentence(line):
        (tokens,), (parse,) = vocabulary.encode([line]), parser.parse([line], heads=True)
        return Sentence(tokens, align(line, parse, tokens, vocabulary))

    return sentence


@pytest.mark.parametrize(
    ("rule", "line", "expected"),
    [
        ("reverse", "私は、駅の近くで本を買った。", "私は、買った本を近くで駅の。"),
        ("dependency", "私は、駅の近くで本を買った。", "私は、買った本を近くで駅の。"),
        ("reverse", "姉が父の傘を買った。", "買った傘を父の姉が。"),
        ("dependency", "姉が父の傘を買った。", "姉が買った傘を父の。"),
        ("reverse", "兄は肉を食べるが、妹は魚を食べる。", "兄は食べるが肉を、妹は食べる魚を。"),
        ("reverse", "TomはPythonでコードを書く", "Tomは書くコードをPythonで"),
        ("reverse", "彼は「雨だ」と言った。", "彼は言った「雨だ」と。"),
        ("dependency", "ありがとう。", "ありがとう。"),
    ],
)
def test_reordering_real_sentences(vocabulary, parsed, rule, line, expected):
    assert vocabulary.decode(OBJECTIVES["BRSS.R"](parsed(line), noise(0, rule)).target[:-1]) == expected


def test_combinations():
    assert japanese_objectives("JASS") == japanese_objectives("BRSS.F+BMASS") == ["BMASS", "BRSS.F"]
    assert japanese_objectives("MASS+JASS") == ["BMASS", "BRSS.F", "MASS"]
    assert OBJECTIVES.keys() == NEEDS.keys()


@pytest.fixture
def batches(toy_text, vocabulary, parsed, ragged):
    """The last two Japanese lines have one bunsetsu, and no parse."""
    japanese = [*map(parsed, [*toy_text["ja"][:198], "はい。"]), Sentence(parsed("犬を見る。").tokens)]
    tokens, spans = ragged([s.tokens for s in japanese]), ragged([spans_to_row(s.bunsetsu) for s in japanese])
    english = Monotext("en", ragged(vocabulary.encode(toy_text["en"])), None, np.arange(600), ["MASS"])

    def make(pretrain):
        texts = [english, Monotext("ja", tokens, spans, np.arange(200), japanese_objectives(pretrain))]
        return PretrainingBatches(texts, vocabulary, NoiseSettings(), 300, seed=1)

    return make


def test_objectives_take_equal_turns_on_japanese(batches, vocabulary):
    mixture = batches("MASS+JASS")
    tags = Counter(" ".join(map(vocabulary.name, mixture(step)[-1].source[:2])) for step in range(24))
    assert tags == {"<pre:en> <pre:MASS>": 12} | {f"<pre:ja> <pre:{name}>": 4 for name in ("MASS", "BMASS", "BRSS.F")}
    left_out = {name: seen["left_out"] for name, seen in mixture.seen.items()}
    assert left_out == {"en MASS": 0, "ja MASS": 0, "ja BRSS.F": 1, "ja BMASS": 2}


def test_every_combination_sees_as_much_text(batches, toy_text, vocabulary):
    mass, brss = batches("MASS"), batches("BRSS.F")
    assert [mass(step) for step in range(0, 32, 2)] == [brss(step) for step in range(0, 32, 2)]
    examples = [[example for step in range(1, 32, 2) for example in batches(step)] for batches in (mass, brss)]
    assert sum(len(e.source) for e in examples[1]) == pytest.approx(sum(len(e.source) for e in examples[0]), rel=0.02)
    assert brss.seen["ja BRSS.F"]["predicted_tokens"] > 1.9 * mass.seen["ja MASS"]["predicted_tokens"]
    as_in_fine_tuning = vocabulary.encode([*toy_text["ja"], "はい。"])
    assert all(example.target[:-1] in as_in_fine_tuning for example in examples[1])


def test_noise_is_fresh_each_epoch_and_fixed_by_the_step(batches):
    mixture = batches("BMASS")
    sources = [tuple(example.source) for step in range(1, 120, 2) for example in mixture(step)]
    assert len(set(sources)) > 4 * 200
    assert batches("BMASS")(77) == mixture(77)
