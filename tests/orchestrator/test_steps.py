"""What is redone after a change, and what the steps keep apart."""

import gzip
import re
import shutil

import numpy as np
import pytest
from sweeps import entries, markdown_report, results, rewriting, stored, unstarted

from mtsweep.datasets import text
from mtsweep.datasets.bunsetsu.builtin import BuiltinParser
from mtsweep.datasets.errors import InputError
from mtsweep.datasets.ragged import Ragged
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.models.model_folder import load_weights
from mtsweep.orchestrator import api
from mtsweep.orchestrator.metrics import libraries
from mtsweep.orchestrator.results.results import _run
from mtsweep.orchestrator.steps.corpora import Sample
from mtsweep.orchestrator.store.attempt import Attempt
from mtsweep.orchestrator.store.model_folders import local_folder
from mtsweep.orchestrator.store.store import Store


def change_line(path, number, line):
    lines = stored_lines(path)
    lines[number] = line
    write_lines(path, lines)


def trainings(done):
    return [kind for kind in done if kind in ("vocabulary", "pretrain", "train")]


def test_only_what_affects_a_result_redoes_it(run_here, spec):
    assert trainings(run_here()[1]) == ["vocabulary", "pretrain", "train", "train"]
    assert run_here({"name": "other", "resources.cpus": 2, "compare.level": 0.01, "data.parser": "knp"})[1] == []
    assert set(run_here({"decoding.beam": 1})[1]) <= {"translate", "score", "detect", "model"}
    assert trainings(run_here({"sweep.size": [100, 50]})[1]) == ["train", "train"]
    assert trainings(run_here({"sweep.pretrain": ["MASS", "JASS"]})[1]) == ["pretrain", "train"]
    assert run_here({"sweep.pretrain": "BMASS+BRSS.F", "data.max_unparsed": 0.5})[1] == []

    (spec.parent / "moved.ja.gz").write_bytes(
        gzip.compress((spec.parent / "mono.ja").read_bytes().replace(b"\n", b"\r\n"))
    )
    assert run_here({"data.monolingual.ja": "moved.ja.gz"})[1] == []


def test_a_changed_line_redoes_what_depends_on_it(run_here, spec):
    run_here()
    change_line(spec.parent / "test.en", 0, "Zebras quickly vexed the judge.")
    done = run_here()[1]
    assert "score" in done
    assert not {"vocabulary", "pretrain", "train", "translate"} & set(done)
    change_line(spec.parent / "dev.en", 0, "Zebras quickly vexed the jury.")
    assert trainings(run_here()[1]) == ["train", "train"]
    change_line(spec.parent / "mono.en", 0, "Zebras quickly vexed the clerk.")
    assert trainings(run_here()[1]) == ["vocabulary", "pretrain", "train", "train"]


def test_another_sacrebleu_scores_again_and_trains_nothing(run_here, monkeypatch):
    run_here()
    monkeypatch.setattr(libraries, "installed_version", lambda library: "9.9")
    assert set(run_here()[1]) == {"score", "penalty"}


def test_a_row_never_mixes_two_pretrainings(run_here):
    state, _ = run_here()
    (lost,) = entries(state, "pretrain")
    (lost.folder / "weights.npz").write_bytes(b"cut short")
    state, done = run_here()
    assert done == ["pretrain"]  # with the same weights, so its fine-tuning stands

    (rebuilt,) = entries(state, "pretrain")
    with rewriting(state, rebuilt, "weights.npz") as weights:
        np.savez(weights, **{name: array / 2 for name, array in np.load(weights).items()})
    assert trainings(run_here()[1]) == ["train"]


def overwrite_last_byte(path):
    saved = path.read_bytes()
    path.write_bytes(saved[:-1] + bytes([saved[-1] ^ 1]))


def test_no_step_is_made_from_a_file_that_has_changed(run_here):
    overwrite_last_byte(entries(run_here()[0], "pretrain")[0].folder / "weights.npz")
    state, _ = run_here({"training.max_steps": 5})
    assert "weights.npz has changed since it was stored" in results(state)[1]["error"]
    assert not state.get(state.plan.cells[1].training)
    assert run_here()[1] == ["pretrain"]


def test_no_text_is_translated_with_a_stored_model_that_has_changed(run_here, mtsweep):
    model = entries(run_here()[0], "train")[0].folder
    assert local_folder(str(model)) == model
    overwrite_last_byte(model / "pieces.model")
    refusal = mtsweep("translate", model, input="猫\n", status=1)
    assert refusal.stdout == ""
    assert refusal.stderr.endswith("It is set aside, and mtsweep run makes it again.\n")
    assert run_here()[1] == ["train"]


def test_no_p_value_is_worked_out_from_a_file_that_has_changed(run_here):
    state, _ = run_here()
    report = api.report(state.store.out)
    for path in state.store.out.glob("store/tables/statistics/*"):
        overwrite_last_byte(path)
    overwrite_last_byte(stored(state, state.plan.cells[0].evaluations[0].scores["bleu"]).folder / "statistics.npy")
    _run.cache_clear()
    with pytest.raises(OSError, match="has changed since it was stored"):
        api.report(state.store.out)
    assert run_here()[1] == ["score"]
    assert api.report(state.store.out) == report


def test_fine_tuning_starts_from_the_pretrained_weights(run_here):
    state, _ = run_here({"training.learning_rate": 1e-9})
    scratch, tuned = (load_weights(entry.folder) for entry in entries(state, "train"))
    name = "encoder.0.attention.output.weight"
    pretrained = load_weights(entries(state, "pretrain")[0].folder)[name]
    assert scratch[name].abs().max() < 1e-6 < pretrained.abs().max()
    assert tuned[name].allclose(pretrained, atol=1e-6)


def test_test_sentences_are_kept_out_of_training(run_here, spec, toy_text):
    change_line(spec.parent / "train.en", 3, toy_text["en"][320].upper())
    change_line(spec.parent / "mono.ja", 5, toy_text["ja"][300])
    changes = {"sweep": {"task": "ja-en"}}
    state, _ = run_here(changes)
    dropped = {c.place: np.flatnonzero(~state[c.clean].array()).tolist() for c in state.plan.corpora if c.clean}
    assert dropped == {
        "data.parallel.ja-en.train": [3],
        "data.monolingual.en": [],
        "data.monolingual.ja": [5],
    }
    assert results(state)[0]["train_pairs"] == {"ja-en": 299}
    assert re.search(r"\| monolingual.ja +\| 250 +\| 249 +\| 1 in dev or test ", markdown_report(state))
    state, _ = run_here(changes | {"data.keep_overlap": True})
    assert results(state)[0]["train_pairs"] == {"ja-en": 300}
    assert "data.parallel.ja-en.train: 1 lines that are in dev or test were kept" in markdown_report(state)


def test_slices_caps_and_a_vocabulary_of_the_sample(run_here):
    pairs = {"data.parallel.ja-en.slice": [100, 250], "data.parallel.en-it.cap": 20}
    state, _ = run_here(pairs | {"sweep": {"task": "multi", "size": 100, "vocabulary.learn_from": ["all", "sample"]}})
    assert results(state)[0]["train_pairs"] == {"ja-en": 100, "en-ja": 100, "en-it": 20}
    drawn = next(state[ref].lines() for ref in state.plan.all(Sample) if state.plan.label(ref) == "100 pairs of en-ja")
    assert 100 <= drawn.min() < drawn.max() < 250
    assert len({entry.content() for entry in entries(state, "vocabulary")}) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep.size": 301}, "301 is more than the 300 lines of data.parallel.ja-en.train"),
        ({"data.parallel.ja-en.slice": [0, 301]}, "the slice stops at 301"),
        ({"data.parallel.ja-en.dev": ["dev.{lang}", "test.{lang}"]}, "ja-en.dev shares 30 en sentences"),
        ({"data.parallel.ja-en.train": ["a.{lang}", "b.{lang}"]}, "a.en has 20 lines but .*a.ja has 30 lines"),
    ],
)
def test_corpora_that_would_give_a_wrong_number_are_refused(run_here, spec, changes, message):
    for name, original in {"a.en": "dev.en", "a.ja": "test.ja", "b.en": "test.en", "b.ja": "dev.ja"}.items():
        shutil.copy(spec.parent / original, spec.parent / name)
    with pytest.raises(InputError, match=message):
        run_here(changes)


def test_a_failed_pretraining_fails_only_its_own_cells(run_here):
    state, _ = run_here({"pretraining.learning_rate": 1e30})
    assert [(row["status"], row["bleu"] is None) for row in results(state)] == [("done", False), ("failed", True)]
    assert "Failed: pretrain=MASS: pretrain: Diverged" in markdown_report(state)


def test_cells_scored_in_different_ways_are_not_compared(run_here):
    assert results(run_here()[0])[1]["p_value"] is not None
    state, _ = run_here({"overrides": [{"where": {"pretrain": "MASS"}, "set": {"scoring.tokenize": "char"}}]})
    assert results(state)[1]["p_value"] is None
    assert "scoring.tokenize=char in: pretrain=MASS" in markdown_report(state)
    assert "Not tested, since its baseline has other references or scoring: pretrain=MASS" in markdown_report(state)


def test_the_report_says_what_its_headings_hide(run_here, spec, toy_text):
    change_line(spec.parent / "dev.en", 0, toy_text["en"][320])
    grid = {"task": ["ja-en", "multi"], "pretrain": ["none", "MASS"], "tags": "Target", "size": [100, 200]}
    exclude = [{"task": "multi", "pretrain": "none"}, {"task": "ja-en", "pretrain": "MASS"}]
    caps = {"data.parallel.ja-en.cap": 50, "data.parallel.en-it.cap": 150}
    report = markdown_report(run_here({"sweep": grid, "exclude": exclude} | caps)[0])
    assert re.search(r"## BLEU\n\n.*\n.*\n\| none ", report)
    assert re.search(r"## BLEU, task multi\n\n.*\n.*\n\| MASS ", report)
    assert "Size 200 is 50 pairs of ja-en, 150 pairs of en-it, 50 pairs of en-ja." in report
    assert (
        "One and the same experiment: pretrain=none task=ja-en size=100; pretrain=none task=ja-en size=200." in report
    )
    assert "share 1 en sentences" in report
    assert "a detector learnt from the training text chose among en, it, ja." in report


def test_shards_give_the_same_arrays_and_are_kept(run_here, spec, monkeypatch):
    def rows(state, kind):
        return [[array[i] for i in range(len(array))] for array in (Ragged(e.folder) for e in entries(state, kind))]

    changes = {"sweep.pretrain": "JASS", "pretraining.reorder": "dependency"}
    state, _ = run_here(changes)
    whole = [rows(state, kind) for kind in ("encode", "parse", "align")]
    shutil.rmtree(state.store.out)
    monkeypatch.setattr(text, "SHARD_LINES", 60)
    state, _ = run_here(changes)
    assert [rows(state, kind) for kind in ("encode", "parse", "align")] == whole

    change_line(spec.parent / "mono.ja", 70, "これは新しい文です。")
    parsed, parse = [], BuiltinParser.parse
    monkeypatch.setattr(
        BuiltinParser, "parse", lambda self, lines, heads: parsed.extend(lines) or parse(self, lines, heads)
    )
    run_here(changes)
    assert parsed == stored_lines(spec.parent / "mono.ja")[60:120]


def test_unparsed_sentences_are_counted_left_out_and_limited(run_here, monkeypatch):
    parse = BuiltinParser.parse
    monkeypatch.setattr(BuiltinParser, "parse", lambda self, lines, heads: [None] * 20 + parse(self, lines[20:], heads))
    changes = {"sweep.pretrain": "MASS+BRSS.F"}
    state, _ = run_here(changes | {"data.max_unparsed": 0.1})
    seen = entries(state, "pretrain")[0].manifest.info["seen"]
    assert (seen["ja BRSS.F"]["left_out"], seen["ja MASS"]["left_out"]) == (20, 0)
    assert "20 of 250 sentences could not be parsed" in markdown_report(state)
    with pytest.raises(InputError, match="20 of 250 sentences could not be parsed"):
        run_here(changes)


def test_parsing_counts_in_the_estimate(spec):
    def parsing(copies):
        write_lines(spec.with_name("much.ja"), stored_lines(spec.with_name("mono.ja")) * copies)
        changes = {"sweep.pretrain": "JASS", "data.monolingual.ja": "much.ja"}
        return int(re.search(r"Parsing left: about (\d+) s", api.plan(spec, spec.with_name("out"), changes=changes))[1])

    assert parsing(800) == pytest.approx(4 * parsing(200), abs=3)
    assert parsing(200) > 2


def test_one_writer_at_a_time_and_no_newer_store(tmp_path):
    store = Store(tmp_path)
    with store.writing():
        assert Store(tmp_path).is_being_written()
        unfinished = Attempt(store, "train", "key", 1, dict).__enter__()
        with pytest.raises(InputError, match="another mtsweep is working"), Store(tmp_path).writing():
            pass
    assert not store.is_being_written()
    assert not unfinished.folder.exists()
    store.write_json("store/store.json", {"format": 3})
    with pytest.raises(InputError, match="newer mtsweep"):
        Store(tmp_path)


def test_reporting_an_unstarted_sweep_looks_each_step_up_once(planned, monkeypatch):
    state = unstarted(planned({"sweep": {"task": "multi", "pretrain": ["none", "MASS", "JASS"], "size": [10, 20, 30]}}))
    looked_up = []
    monkeypatch.setattr(Store, "manifest", lambda self, kind, key: looked_up.append(key))
    assert {row["status"] for row in results(state)} == {"missing"}
    assert len(looked_up) == len(set(looked_up)) > 0
