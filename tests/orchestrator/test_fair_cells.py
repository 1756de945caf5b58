"""A cell's score depends on what the cell uses, and cells that are compared start level."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.language import parse_language
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.spec.file import parse_yaml, with_changes


def rows_of(state):
    return json.loads(api.report(state.store.out, "json"))


def described(state):
    return [json.loads((state.store.out / row["model"] / "model.json").read_bytes()) for row in rows_of(state)]


def test_cells_into_one_language_write_the_same_pieces_whatever_their_size_or_pretraining(run_here):
    layers = [model["writes"] for model in described(run_here({"sweep.size": [10, "all"]})[0])]
    assert len(layers) == 4
    assert all(layer == layers[0] for layer in layers)
    assert 20 < len(layers[0]) < 400


@pytest.mark.parametrize(
    "axis", [{"task": ["en-ja", "multi"]}, {"task": "ja-en", "training.recipe": ["fast", "paper"]}]
)
def test_a_cell_beside_one_that_writes_every_piece_does_too(run_here, axis):
    assert {model["writes"] for model in described(run_here({"sweep": axis})[0])} == {None}


@pytest.mark.parametrize(
    ("changes", "default"),
    [({}, "counted"), ({"sweep.task": "multi"}, "random"), ({"training.recipe": "paper"}, "random")],
)
def test_first_embeddings_are_counted_by_default_only_one_way_and_in_the_fast_recipe(run_here, changes, default):
    def weights(setting):
        state = run_here(changes | {"sweep.pretrain": "none", "training.first_embeddings": setting})[0]
        return (state.store.out / rows_of(state)[0]["model"] / "weights.npz").read_bytes()

    chosen = {setting: weights(setting) for setting in ("counted", "random")}
    assert chosen["counted"] != chosen["random"]
    assert weights(None) == chosen[default]


def test_a_pretraining_hands_on_its_own_embeddings(run_here):
    run_here({"training.first_embeddings": "random"})
    assert run_here({"training.first_embeddings": "counted"})[1].count("train") == 1


def test_dev_text_shapes_no_weight_and_no_output_layer(run_here, spec):
    def weights(state):
        return [(state.store.out / row["model"] / "weights.npz").read_bytes() for row in rows_of(state)]

    before = run_here()[0]
    models, trained = described(before), weights(before)
    write_lines(spec.with_name("dev.en"), ["Quixotic ☃ zebras.", *stored_lines(spec.with_name("dev.en"))[1:]])
    after, done = run_here()
    assert done.count("train") == 2
    assert (described(after), weights(after)) == (models, trained)
    assert all(0 < row["dev_loss"] < 20 for row in rows_of(after))


def test_text_that_no_task_uses_changes_nothing(run_here, spec, toy_text):
    run_here({"data.parallel.en-it": {}, "data.parallel.ja-it": {}, "tasks": {}})
    for language in ("en", "nl"):
        write_lines(spec.with_name(f"other.{language}"), toy_text[language][:40])
    assert run_here({"data.parallel.en-nl": {"train": "other.{lang}", "test": "other.{lang}"}})[1] == []
    zero_shot = {"sweep": {"task": "multi"}}
    run_here(zero_shot)
    assert run_here(zero_shot | {"data.parallel.ja-it.train": "mono.{lang}"})[1] == []


def test_any_spelling_of_the_codes_gives_the_same_table(run_here, spec):
    grid = {"sweep.pretrain": "JASS", "sweep.task": "en-ja", "tasks": {}}
    (plain,) = rows_of(run_here(grid)[0])
    files = {split: {"jpn_Jpan": f"{split}.ja", "en-GB": f"{split}.en"} for split in ("train", "dev", "test")}
    respelt = {"data.parallel": {}, "data.parallel.jpn_Jpan-en-GB": files, "sweep.task": "en-GB-jpn_Jpan"}
    respelt |= {"data.monolingual": {}, "data.monolingual.jpn_Jpan": "mono.ja", "data.monolingual.en-GB": "mono.en"}
    state = run_here(grid | respelt)[0]
    (row,) = rows_of(state)
    for name in ("signature", "chrf_signature", "reference_off_target", "detected_among"):
        assert row[name] == plain[name]
    assert "jpn_Jpan BMASS" in api.report(state.store.out, metrics="all")


def test_test_sentences_leave_monolingual_text_under_another_spelling_of_its_code(run_here, spec, toy_text):
    write_lines(spec.with_name("mono.en"), [toy_text["en"][320], *toy_text["en"][350:]])
    state = run_here({"data.monolingual": {}, "data.monolingual.eng": "mono.en", "sweep.pretrain": "MASS"})[0]
    assert "1 in dev or test" in api.report(state.store.out, metrics="all")


@pytest.mark.parametrize(
    ("codes", "label", "tokeniser"),
    [
        ("de deu ger deu_Latn de-AT de_DE", "de", "13a"),
        ("ja jpn jpn_Jpan ja-JP jp", "ja", "ja-mecab"),
        ("ko kor kor_Hang", "ko", "ko-mecab"),
        ("zh zho cmn zho_Hans zh-CN", "zh", "zh"),
        ("zh_TW zho_Hant", "zh-Hant", "zh"),
        ("th tha tha_Thai", "th", "char"),
        ("km khm_Khmr", "km", "char"),
        ("shn", "shn", "char"),
        ("ja_Latn", "ja-Latn", "13a"),
        ("hch hch_old", "hch", "13a"),
        ("xx", "xx", "13a"),
    ],
)
def test_a_language_is_the_same_however_it_is_spelt(codes, label, tokeniser):
    assert {(language.label, language.tokeniser) for language in map(parse_language, codes.split())} == {
        (label, tokeniser)
    }


def test_each_recipe_is_tuned_for_itself(planned):
    search = {"search.space": {"training.learning_rate": [0.001, 0.01]}}
    by_axis = {"sweep.training.recipe": ["fast", "paper"]}
    by_override = {"overrides": [{"where": {"pretrain": "MASS"}, "set": {"training.recipe": "paper"}}]}
    for changes in (by_axis, by_override):
        plan = planned(search | changes).plan
        pairs = {(cell.settings["training.recipe"], cell.search) for cell in plan.cells}
        assert len(pairs) == len({tuned for _, tuned in pairs}) == 2


def test_a_mapping_on_the_command_line_changes_only_what_it_names(planned):
    (cell, _) = planned({"model": {"norm": "post"}, "data": {"parallel": {"ja-en": {"cap": 50}}}}).plan.cells
    assert (cell.settings["model.norm"], cell.settings["model.width"]) == ("post", 32)
    assert cell.settings["data.parallel.ja-en.train"] == "train.{lang}"
    written = {"compare": {"against": {"tags": "Target"}, "level": 0.1}, "model": {"width": 8}}
    changes = {"compare": {"against": {"size": 1}}, "model": {}}
    assert with_changes(written, changes) == {"compare": {"against": {"size": 1}, "level": 0.1}, "model": {}}


@pytest.mark.parametrize(
    "text", ["size: [1,200]", "size: [500, 10,000]", "size: [1,5K]", "penalty: [0,6, 1,0]", "a: {b: 1,500}"]
)
def test_a_comma_that_may_be_within_a_number_is_refused(text):
    with pytest.raises(InputError, match=r"line 1: `\d+,\d+K?` may be one number or two"):
        parse_yaml(text, "spec")


@given(st.lists(st.integers(0, 10**6), max_size=6))
def test_a_list_with_spaces_is_never_refused(numbers):
    assert parse_yaml(f"a: {numbers}\nb: [1,2,3]\nc: 'x 1,200'", "spec") == {
        "a": numbers,
        "b": [1, 2, 3],
        "c": "x 1,200",
    }
