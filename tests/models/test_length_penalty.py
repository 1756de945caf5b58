from dataclasses import replace

import pytest

from mtsweep.models.length_penalty import PENALTIES, Choice, DevText, choose_length_penalty
from mtsweep.models.search_cost import in_training_tokens
from mtsweep.models.settings import DecodingSettings
from mtsweep.models.translator import Translator

PLENTY = 1e9


@pytest.fixture
def translator(wavering_model):
    return Translator(wavering_model, DecodingSettings(beam=3, max_length_ratio=0.1))


@pytest.fixture
def lines(toy_text):
    return ["", *toy_text["en"][:24]]


def length(outputs, indices):
    return sum(map(len, outputs))


@pytest.mark.parametrize("wanted", [0.5, 1.25])
def test_the_penalty_that_wrote_the_references_is_found(translator, lines, wanted):
    translator.decoding = replace(translator.decoding, length_penalty=wanted)
    references = translator.translate(lines)
    translator.decoding = replace(translator.decoding, length_penalty=None)

    def matches(outputs, indices):
        return sum(output == references[index] for output, index in zip(outputs, indices, strict=True))

    choice = choose_length_penalty(translator, [DevText(lines, matches)], PLENTY)
    assert (choice.penalty, choice.lines, choice.scores[wanted]) == (wanted, 24, 24)


def test_texts_count_equally_and_a_tie_keeps_the_usual_penalty(translator, lines):
    longer, shorter = DevText(lines, length), DevText(lines, lambda *scored: -length(*scored))
    assert choose_length_penalty(translator, [longer], PLENTY).penalty > 1
    assert choose_length_penalty(translator, [longer, shorter], PLENTY) == Choice(1, 48, dict.fromkeys(PENALTIES, 0))


def test_a_tenth_of_the_training_pays_for_a_fixed_sample_of_each_text(translator, toy_text):
    lines, asked = toy_text["en"], []

    def score(outputs, indices):
        asked.append(tuple(indices))
        return 0

    costs = [in_training_tokens(translator.decoding, len(row)) for row in translator.model.vocabulary.encode(lines)]
    budget, texts = 25 * max(costs), [DevText(lines, score), DevText(lines[:5], score)]
    first, again = (choose_length_penalty(translator, texts, 10 * budget) for _ in range(2))
    of_long, of_short = dict.fromkeys(asked)
    assert first == again and first.lines == len(of_long) + 5
    assert of_short == (0, 1, 2, 3, 4) and max(of_long) > 300
    assert budget - max(costs) < sum(costs[index] for index in of_long + of_short) <= budget


def test_nothing_is_tried_where_nothing_can_be_learnt(translator, lines):
    assert choose_length_penalty(translator, [DevText(lines, length)], 1000) == Choice(1, 0, {})
    assert choose_length_penalty(translator, [DevText(lines[:5], length)], PLENTY) == Choice()
    assert choose_length_penalty(translator, [], PLENTY) == Choice()
    translator.decoding = DecodingSettings(method="mbr")
    assert choose_length_penalty(translator, [DevText(lines, length)], PLENTY) == Choice()


def test_a_score_that_is_no_number_is_refused(translator, lines):
    with pytest.raises(ValueError, match="finite"):
        choose_length_penalty(translator, [DevText(lines, lambda *_: float("nan"))], PLENTY)
