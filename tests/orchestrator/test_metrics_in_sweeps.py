"""Any metric as the main one, several references or none, and decoding that is chosen on dev."""

import json
import sys

import pytest
from sacrebleu import BLEU, CHRF, TER
from sweeps import markdown_report, results, tracked_runs

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.models import length_penalty
from mtsweep.orchestrator import api
from mtsweep.orchestrator.steps.search import Search

PAIR = "data.parallel.ja-en"
ONE_CELL = {"sweep.pretrain": "none", "training.max_steps": 30}
PLUGIN = "def ratio(sources, outputs, references):\n    return [len(o) / len(s) for s, o in zip(sources, outputs)]\n"
LENGTHS = "import sys; [print(len(line) - 1) for line in open(sys.argv[1], encoding='utf-8')]"


def output_of(sweep, row, field="hypotheses"):
    return stored_lines(sweep.store.out / row[field])


def test_more_metrics_score_again_and_train_nothing(run_here, spec):
    run_here(ONE_CELL)
    spec.with_name("mine.py").write_text(PLUGIN)
    command = {"length": {"run": [sys.executable, "-c", LENGTHS, "{outputs}"]}}
    scoring = {"also": ["chrF++", "ter", "mine:ratio", "length"], "commands": command}
    sweep, done = run_here(ONE_CELL | {"scoring": scoring})
    assert set(done) == {"score"}

    (row,), sources = results(sweep), stored_lines(spec.with_name("test.ja"))
    for split, field, scores in (("test", "hypotheses", "scores"), ("dev", "dev_hypotheses", "dev_scores")):
        output, references = output_of(sweep, row, field), [stored_lines(spec.with_name(f"{split}.en"))]
        for name, scorer in {"bleu": BLEU(), "chrf++": CHRF(word_order=2), "ter": TER()}.items():
            assert row[scores][name] == scorer.corpus_score(output, references).score
            assert row["signatures"][name] == str(scorer.get_signature())
    output = output_of(sweep, row)
    assert row["scores"]["length"] == pytest.approx(sum(map(len, output)) / 30)
    assert row["scores"]["mine:ratio"] == pytest.approx(
        sum(len(o) / len(s) for s, o in zip(sources, output, strict=True)) / 30
    )
    assert tracked_runs(sweep)[-1].metrics["chrf_plus_plus"] == row["scores"]["chrf++"]

    spec.with_name("mine.py").write_text("raise SystemExit")
    assert "## mine:ratio" in api.report(sweep.store.out, metrics="mine:ratio")


def test_the_lowest_ter_is_bold_and_marked(run_here):
    sweep, _ = run_here({"sweep": {"task": "ja-en", "training.max_steps": [2, 60]}, "scoring.metric": "TER"})
    worse, better = results(sweep)
    assert (better["metric"], better["score"], better["significant"]) == ("ter", better["scores"]["ter"], True)
    assert better["score"] < worse["score"]
    assert better["bleu"] > worse["bleu"]
    assert f"**{better['score']:.1f}***" in (report := api.report(sweep.store.out))
    assert "60 beats 2, at -" in report
    assert "Lower TER than" in report


@pytest.mark.parametrize(
    ("changes", "measure"), [({"scoring.metric": "ter"}, "TER"), ({"training.select_by": "loss"}, "loss")]
)
def test_a_search_goes_by_the_main_metric_unless_a_measure_is_named(run_here, changes, measure):
    search = {"space": {"training.learning_rate": [1e-6, 0.02]}, "candidates": 2, "rungs": 1}
    sweep, _ = run_here(ONE_CELL | {"search": search, "decoding.length_penalty": 1} | changes)
    (tuned,), (row,) = (sweep[ref] for ref in sweep.plan.all(Search)), results(sweep)
    assert (tuned.measure, tuned.winner) == (measure, {"learning_rate": 0.02})
    assert min(tried["scores"][0] for tried in tuned.candidates) == row["dev_score" if measure == "TER" else "dev_loss"]


def test_several_references(run_here, spec, toy_text):
    first = stored_lines(spec.with_name("test.en"))
    second = [line.replace("the", "a") for line in first[:-1]] + [toy_text["en"][0]]
    write_lines(spec.with_name("other.en"), second)
    changes = ONE_CELL | {f"{PAIR}.test": {"path": "test.{lang}", "references": {"en": "other.en"}}}
    sweep, _ = run_here(changes)
    (row,) = results(sweep)
    assert row["bleu"] == BLEU().corpus_score(output_of(sweep, row), [first, second]).score
    assert row["signature"].startswith("nrefs:2|")
    assert "1 in dev or test" in markdown_report(sweep)

    files = [spec.with_name(name) for name in ("test.en", "other.en")]
    (compared,) = json.loads(api.compare(files, [sweep.store.out / row["hypotheses"]], "en", format="json"))
    assert compared["scores"] == row["scores"]

    write_lines(spec.with_name("other.en"), second[1:])
    with pytest.raises(InputError, match=r"other\.en has 29 lines, but the test set has 30"):
        run_here(changes)


def test_a_test_set_with_only_a_source_is_translated_and_not_scored(run_here):
    changes = {f"{PAIR}.test": {"scored": "test.{lang}", "blind": {"ja": "test.ja"}}, "compare.test": "runs"}
    sweep, _ = run_here(changes)
    scored, blind = results(sweep)[2:]
    assert (blind["status"], blind["score"], blind["p_value"]) == ("done", None, None)
    assert output_of(sweep, blind) == output_of(sweep, scored)
    for format in ("md", "latex", "html"):
        assert "has no references" in api.report(sweep.store.out, format)
    assert "bleu/ja-en/blind" not in tracked_runs(sweep)[-1].metrics
    assert run_here(ONE_CELL | {f"{PAIR}.test": {"ja": "test.ja"}})[0].plan.cells[0].evaluations[0].scores == {}
    with pytest.raises(InputError, match="has no en text, which en-ja would translate"):
        run_here({f"{PAIR}.test": {"ja": "test.ja"}, "sweep.task": "en-ja"})


def test_the_length_penalty_is_chosen_on_dev_and_travels_with_the_model(run_here, spec, monkeypatch):
    monkeypatch.setattr(length_penalty, "SHARE_OF_TRAINING", 100)
    monkeypatch.setattr(length_penalty, "PENALTIES", (0, 6))  # so that the usual one cannot win
    changes = ONE_CELL | {"training.max_steps": 12, "scoring.metric": "chrf", "decoding.beam": 4}
    sweep, _ = run_here(changes)
    (row,), penalty = results(sweep), sweep[sweep.plan.cells[0].penalty]
    assert row["dev_score"] == dict(penalty.scores)[row["length_penalty"]] > min(dict(penalty.scores).values())
    translator = api.Translator(sweep.store.out / row["model"])
    assert translator.translate(stored_lines(spec.with_name("test.ja"))) == output_of(sweep, row)

    write_lines(spec.with_name("test.en"), [f"Zebra {number}." for number in range(30)])
    assert "penalty" not in run_here(changes)[1]


def test_mbr_goes_by_the_main_metric_in_the_sweep_and_outside_it(run_here, spec, mtsweep):
    changes, written = ONE_CELL | {"decoding": {"method": "mbr", "samples": 8}}, []
    for metric in ("ter", "chrf++"):
        sweep, _ = run_here(changes | {"scoring.metric": metric})
        (row,), source = results(sweep), spec.with_name("test.ja")
        written.append(output_of(sweep, row))
        assert api.Translator(sweep.store.out / row["model"]).translate(stored_lines(source)) == written[-1]
    assert written[0] != written[1]
    printed = mtsweep("translate", sweep.store.out / row["model"], "--n-best", 2, input=source.read_text("utf-8"))
    lists = list(map(json.loads, printed.stdout.splitlines()))
    assert [best[0]["text"] for best in lists] == written[1]
    assert all(best[0]["score"] >= best[-1]["score"] for best in lists)


def test_compare_takes_any_metric(spec, mtsweep, monkeypatch):
    monkeypatch.chdir(spec.parent)
    spec.with_name("mine.py").write_text(PLUGIN)
    write_lines(spec.with_name("worse"), [line[5:] for line in stored_lines(spec.with_name("test.en"))])
    command = ["compare", "test.en", "worse", "test.en", "--lang", "en", "--metric", "ter", "--also", "mine:ratio"]
    assert "--source" in mtsweep(*command, status=2).stderr
    printed = mtsweep(*command, "--source", "test.ja", "--test", "bootstrap").stdout
    assert printed.startswith("# Comparison\n\n- system: test.en beats worse, at -")
    assert "**0.00***" in printed


def test_each_signature_names_the_rows_that_it_covers(run_here):
    tasks = {"task": ["ja-en", "en-ja"], "scoring.lowercase": [False, True]}
    report = markdown_report(run_here({"sweep": tasks})[0])
    assert "- chrF for scoring.lowercase=True: `nrefs:1|case:lc|" in report
    assert "- BLEU for scoring.lowercase=False direction=en-ja: `nrefs:1|case:mixed|eff:no|tok:ja-mecab" in report
    report = markdown_report(run_here({"sweep": {"task": tasks["task"]}})[0])
    assert "- BLEU for ja-en: `nrefs:1|case:mixed|eff:no|tok:13a" in report
