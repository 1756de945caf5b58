"""The papers' specs, shrunk, on toy text in each corpus's native layout."""

import shlex
import sys
from itertools import permutations
from pathlib import Path

import pytest
from sweeps import markdown_report, results, run_in_process, unstarted

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator.planning.planner import plan_sweep

ROOT = Path(__file__).parents[2]
TRAIN, DEV, DEV2, TEST, MONO = slice(0, 200), slice(200, 210), slice(210, 216), slice(220, 232), slice(300, 400)
SHRUNK = {
    "model": {"width": 16, "feed_forward": 16, "encoder_layers": 1, "decoder_layers": 1},
    "vocabulary.size": 900,
    "pretraining": {"max_steps": 4, "batch_tokens": 100},
    "training.max_steps": 2,
    "training.batch_tokens": 100,
    "decoding": {"beam": 1, "max_length_ratio": 0.1},
}


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_lines(path, lines)


def write_iwslt(root, text):
    def xml(lines):
        segments = (f'<seg id="{number}">  {line}  </seg>' for number, line in enumerate(lines, 1))
        return ['<?xml version="1.0"?>', '<mteval><srcset><doc docid="9">', *segments, "</doc></srcset></mteval>"]

    for source, target in permutations(("en", "it", "nl", "ro"), 2):
        pair, folder = f"{source}-{target}", root / "DeEnItNlRo-DeEnItNlRo"
        save(root / pair / f"IWSLT17.TED.tst2017.mltlng.{pair}.{source}.xml", xml(text[source][TEST]))
        for language in (source, target):
            tags = ['<doc docid="1">', "<talkid>1</talkid>", f"<title>{language}</title>"]
            save(folder / f"train.tags.{pair}.{language}", [*tags, *text[language][TRAIN], "</doc>"])
            for name, lines in (("dev2010", DEV), ("tst2010", DEV2)):
                save(folder / f"IWSLT17.TED.{name}.{pair}.{language}.xml", xml(text[language][lines]))


def write_japanese(root, text):
    for name, lines, score in (("train/train-1", TRAIN, "0.9 ||| "), ("dev/dev", DEV, ""), ("test/test", TEST, "")):
        pairs = zip(text["ja"][lines], text["en"][lines], strict=True)
        save(root / f"ASPEC-JE/{name}.txt", (f"{score}A-1 ||| 0 ||| {ja}［１９９９．１］ ||| {en}" for ja, en in pairs))
    for language in ("ja", "en", "ru"):
        save(root / "mono" / language / "crawl", text[language][MONO])
        for pair in (pair for pair in ("ja-ru", "en-ja", "en-ru") if language in pair):
            for split, lines in (("train", TRAIN), ("dev", DEV), ("test", TEST)):
                save(root / "JaRuNC" / pair / f"{split}.{language}", text[language][lines])


@pytest.fixture(scope="module")
def root(tmp_path_factory, toy_text):
    folder = tmp_path_factory.mktemp("データ")
    cyrillic = str.maketrans("abcdefghilmnopqrstuvz", "абцдефгхилмнопкрстувз")
    text = toy_text | {"ru": [line.lower().translate(cyrillic) for line in toy_text["it"]]}
    write_iwslt(folder, text)
    write_japanese(folder, text)
    return folder


@pytest.fixture
def paper(root, tmp_path):
    """Plans a paper's spec, with only its root set, or with more changes."""
    toy = [sys.executable, "-S", str(ROOT / "tests" / "datasets" / "knp_toy.py")]
    knp = {f"data.knp.{name}_command": shlex.join([*toy, name, str(tmp_path)]) for name in ("juman", "knp")}
    return lambda name, changes=None: plan_sweep(
        ROOT / "experiments" / f"{name}.yaml", tmp_path / "out", {"data.root": root} | knp | (changes or {})
    )


def published(rows, **wanted):
    return [row["published_bleu"] for row in rows if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    ("name", "cells", "pretrainings", "scores", "daggers"),
    [
        ("tags-three-directions", 4, 0, 12, 0),
        ("tags-six-directions", 3, 0, 36, 0),
        ("jass-aspec", 132, 10, 132, 22),
        ("jass-jarunc", 18, 5, 24, 6),
    ],
)
def test_each_score_of_the_papers_has_its_cell(paper, name, cells, pretrainings, scores, daggers):
    state = unstarted(paper(name))
    rows = results(state)
    assert len(state.plan.cells) == cells
    assert len({cell.pretraining for cell in state.plan.cells} - {None}) == pretrainings
    assert len(rows) == scores
    assert None not in published(rows)
    assert sum(row["published_significant"] for row in rows) == daggers


def test_three_directions(paper):
    state = run_in_process(paper("tags-three-directions", SHRUNK))
    rows = results(state)
    assert {row["status"] for row in rows} == {"done"}
    assert rows[0]["train_pairs"] == {"en-it": 201, "en-nl": 201, "en-ro": 201}
    means = [sum(published(rows, tags=tags)) / 3 for tags in ("Target", "Tsim", "TsimNoTarget", "Typ-insert")]
    assert means == pytest.approx([25.7, 25.8, 27.2, 24.8], abs=0.05)
    report = markdown_report(state)
    assert " [30.8] " in report
    assert "- In square brackets: Hirano" in report
    assert "does not name its BLEU tokeniser" in report
    assert "The spec was changed with " in report
    assert "training.max_steps=2" in report


def test_six_directions(paper, toy_text):
    state = run_in_process(paper("tags-six-directions", SHRUNK))
    rows = results(state)
    assert {row["status"] for row in rows} == {"done"}
    for evaluation in state.plan.cells[0].evaluations:
        assert list(state[evaluation.references[0]]) == toy_text[evaluation.direction[3:]][TEST]
    for tags, bleu, off_target in (("Target", 6.4, 32.6), ("Tsim", 8.8, 12.9), ("TsimNoTarget", 8.9, 12.3)):
        unseen = [row for row in rows if row["tags"] == tags and row["zero_shot"]]
        assert sum(published(unseen)) / 6 == pytest.approx(bleu, abs=0.05)
        assert sum(row["published_off_target"] for row in unseen) / 6 == pytest.approx(off_target, abs=0.05)
    assert " [66.4] " in markdown_report(state)


def test_aspec(paper, toy_text):
    state = run_in_process(paper("jass-aspec", SHRUNK | {"sweep.size": [150]}))
    rows = results(state)
    assert [row["status"] for row in rows] == ["done"] * 22
    assert len(stored_lines(state.store.out / rows[0]["hypotheses"])) == 12
    into_english, into_japanese = (cell.evaluations[0] for cell in state.plan.cells[:2])
    assert list(state[into_english.source]) == [f"{line}［１９９９．１］" for line in toy_text["ja"][TEST]]
    assert list(state[into_japanese.references[0]]) == toy_text["ja"][TEST]
    assert "data.parallel.ja-en.train, ja: 200 final dates removed." in markdown_report(state)
    rows = results(unstarted(paper("jass-aspec")))
    assert published(rows, pretrain="MASS+JASS", task="ja-en") == [10.7, 16.1, 19.3, 23.2, 27.1, 29.5]


def test_jarunc(paper):
    state = run_in_process(paper("jass-jarunc", SHRUNK))
    rows = results(state)
    assert {row["status"] for row in rows} == {"done"}
    assert len(rows[2]["train_pairs"]) == 6
    assert published(rows, pretrain="none") == [0.5, 0.72, 1.7, 4.49]
    assert " [0.50] " in markdown_report(state)
    assert " [3.45†] " in markdown_report(state)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([{"where": {"pretrain": ["none", "MASS"]}, "bleu": [1]}], "has 1 scores for 2 values"),
        ([{"where": {"size": [1, 2], "seed": [1, 2]}, "bleu": 1}], "only one value may be a list"),
        ([{"where": {}, "bleu": "1,5"}], "'1,5' is not a score"),
        ([{"where": {}, "bleu": 1}, {"where": {"pretrain": "mass"}, "bleu": 2}], "two scores for pretrain=MASS"),
    ],
)
def test_published_scores_that_could_land_in_the_wrong_cell_are_refused(planned, scores, message):
    with pytest.raises(InputError, match=message):
        planned({"published": {"source": "a paper", "scores": scores}})


def test_published_scores_stand_only_beside_the_papers_test_set(planned, caplog):
    scores = [{"where": {"pretrain": "none"}, "bleu": 9}, {"where": {"direction": "ja_en"}, "bleu": 1}]
    changes = {"published": {"source": "a paper", "scores": scores}}
    changes["data.parallel.ja-en.test"] = {"2019": "test.{lang}", "own": "test.{lang}"}
    with pytest.raises(InputError, match="say which test set of ja-en"):
        planned(changes)
    assert published(results(unstarted(planned(changes | {"published.test_set": 2019})))) == [9, None, None, None]
    assert "1 match no cell" in caplog.text
    changed = planned(changes | {"published.test_set": "own", "sweep.size": 7})
    assert "--set sweep.size=7" in markdown_report(unstarted(changed))
