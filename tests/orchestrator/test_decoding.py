"""A cell's decoding: what tells two cells apart, and how its model translates outside the sweep."""

from dataclasses import fields, replace

import pytest
from sweeps import markdown_report, results

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines
from mtsweep.models.decoding_file import in_effect
from mtsweep.models.settings import DecodingSettings
from mtsweep.orchestrator import api
from mtsweep.orchestrator.results.results import Results

ONE_MODEL = {"sweep.pretrain": "none", "training.max_steps": 12, "scoring.metric": "chrf"}
METHODS = {"sweep.decoding.method": ["beam", "mbr"], "decoding": {}}
OTHER_VALUES = {"beam": 2, "length_penalty": 6, "max_length_ratio": 0.1, "samples": 2}
OTHER_VALUES |= {"temperature": 3, "top_k": 2, "epsilon": 0.5, "seed": 2}


def test_a_setting_that_is_not_in_effect_changes_no_translation(run_here, spec):
    assert {*OTHER_VALUES, "method"} == {declared.name for declared in fields(DecodingSettings)}
    sweep, _ = run_here(ONE_MODEL)
    translator = api.Translator(sweep.store.out / results(sweep)[0]["model"])
    lines = stored_lines(spec.with_name("test.ja"))

    def written(decoding):
        translator.decoding = decoding
        return translator.translate(lines)

    for usual in ({"beam": 1}, {"beam": 4}, {"method": "sample"}, {"method": "mbr"}):
        decoding = DecodingSettings(samples=4, **usual)
        before = written(decoding)
        for name, value in OTHER_VALUES.items():
            changed = replace(decoding, **{name: value})
            if in_effect(changed) == in_effect(decoding):
                assert written(changed) == before, (usual, name)


@pytest.mark.parametrize(
    ("decoding", "counted"),
    [
        ({}, {"beam", "length_penalty"}),
        ({"beam": 1}, {"beam"}),
        ({"method": "sample"}, {"temperature", "top_k", "epsilon", "seed"}),
        ({"method": "mbr"}, {"samples", "temperature", "top_k", "epsilon", "seed"}),
    ],
)
def test_only_a_methods_own_settings_are_in_its_keys(planned, decoding, counted):
    def steps(**changed):
        return planned(ONE_MODEL | {"decoding": {"beam": 4} | decoding | changed}).plan.cells[0].judgements

    usual = steps()
    assert {name for name, value in OTHER_VALUES.items() if steps(**{name: value}) != usual} == {
        *counted,
        "max_length_ratio",
    }


def test_a_search_is_not_done_again_for_a_setting_of_sampling(planned):
    search = {"search": {"space": {"training.learning_rate": [1e-6, 0.02]}, "candidates": 2, "rungs": 1}}
    one, other = (planned(ONE_MODEL | search | {"decoding.samples": count}).plan.cells[0] for count in (2, 3))
    assert one.search.id == other.search.id


def test_cells_that_differ_in_an_ignored_setting_count_once(run_here):
    sweep, _ = run_here(ONE_MODEL | METHODS | {"sweep.decoding.beam": [1, 3], "decoding.samples": 2})
    greedy, beam, _, _ = rows = results(sweep)
    finding = next(found for found in Results(sweep).findings if found.question.axis == "decoding.beam")
    assert (finding.cells, finding.gain) == (1, pytest.approx(beam["score"] - greedy["score"]))
    assert beam["score"] != greedy["score"]
    assert [row["comparisons"][0]["family"] for row in rows[1:]] == [2, 2, 2]
    assert "One and the same experiment" in markdown_report(sweep)


@pytest.mark.parametrize("scoring", [{"metric": "ter"}, {"metric": "bleu"}, {"metric": "bleu", "tokenize": "char"}])
def test_a_beam_cells_model_does_mbr_as_the_mbr_cell_did(run_here, spec, scoring):
    sweep, _ = run_here(ONE_MODEL | METHODS | {"decoding.samples": 6, "scoring": scoring})
    beam, mbr = results(sweep)
    translator = api.Translator(sweep.store.out / beam["model"])
    translator.decoding = replace(translator.decoding, method="mbr")
    written = translator.translate(stored_lines(spec.with_name("test.ja")))
    assert written == stored_lines(sweep.store.out / mbr["hypotheses"])


def test_translate_refuses_an_option_that_its_method_ignores(run_here, mtsweep):
    sweep, _ = run_here(ONE_MODEL | {"decoding": {"method": "mbr", "samples": 2}})
    command = ["translate", sweep.store.out / results(sweep)[0]["model"], "--beam", 1]
    assert "mbr has no use for --beam" in mtsweep(*command, input="犬\n", status=2).stderr
    assert mtsweep(*command, "--method", "beam", input="犬\n").stdout.strip()


def test_a_translator_takes_any_spelling_of_its_languages_and_warns_of_another_source(run_here, caplog):
    sweep, _ = run_here(ONE_MODEL | {"sweep.task": "multi", "sweep.tags": "S-ENC-T-ENC"})
    translator, lines = api.Translator(sweep.store.out / results(sweep)[0]["model"]), ["The dog sees."]
    for target, spelling in (("ja", "jpn_Jpan"), ("it", "ita")):
        assert translator.n_best(lines, 1, spelling, "eng") == translator.n_best(lines, 1, target, "en")
    with pytest.raises(InputError, match="not trained to write 'deu'"):
        translator.translate(lines, "deu", "en")
    assert "not trained to read" not in caplog.text

    sweep, _ = run_here(ONE_MODEL)
    translator = api.Translator(sweep.store.out / results(sweep)[0]["model"])
    for _ in range(2):
        translator.translate(lines, source="fr")
    assert caplog.text.count("not trained to read 'fr', only ja.") == 1
