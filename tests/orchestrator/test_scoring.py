from pathlib import Path
from random import Random
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF
from views import markdown_report

from mtsweep.datasets.text import read_lines, write_lines
from mtsweep.orchestrator.evidence.off_target import candidates, detect_languages
from mtsweep.orchestrator.evidence.results import results
from mtsweep.orchestrator.evidence.scoring import score_lines
from mtsweep.orchestrator.evidence.significance import bleu
from mtsweep.orchestrator.reports.markdown import escape
from mtsweep.orchestrator.spec import ScoringSettings, Tokeniser

sentences = st.lists(st.sampled_from("abc"), max_size=7).map(" ".join)


def statistics(hypotheses, references):
    return score_lines(hypotheses, references, "13a", False)[1]


def spoilt(lines, share, seed):
    random = Random(seed)
    return [" ".join("x" if random.random() < share else word for word in line.split()) for line in lines]


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_the_bootstraps_bleu_is_sacrebleus(pairs):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    assert bleu(statistics(hypotheses, references).sum(0)) == pytest.approx(
        BLEU().corpus_score(hypotheses, [references]).score
    )


awkward = st.lists(
    st.sampled_from([*"aAa  .,-1(猫がΣİ\t\r\xa0\u3000\u2028", "&amp;", "&lt;", "<skipped>", "a b a b "]), max_size=12
).map("".join)


@pytest.mark.parametrize("tokenize", get_args(Tokeniser))
@given(st.lists(st.tuples(awkward, awkward), min_size=1, max_size=5), st.booleans())
def test_scores_and_statistics_are_sacrebleus(tokenize, pairs, lowercase):
    hypotheses, references = map(list, zip(*pairs, strict=True))
    scores, counts = score_lines(hypotheses, references, tokenize, lowercase)
    metrics = {"bleu": BLEU(lowercase, tokenize=tokenize), "chrf": CHRF(lowercase=lowercase)}
    assert counts.tolist() == metrics["bleu"]._extract_corpus_statistics(hypotheses, [references])
    for name, metric in metrics.items():
        assert scores[name] == metric.corpus_score(hypotheses, [references]).score
    assert [scores["signature"], scores["chrf_signature"]] == [str(own.get_signature()) for own in metrics.values()]


def test_only_a_better_system_is_marked(run_here, spec, toy_text, rewriting):
    state, _ = run_here({"sweep.pretrain": ["none", "MASS", "JASS"], "training.max_steps": 60})
    assert len({state[cell.evaluations[0].score].key for cell in state.plan.cells}) == 3
    references = toy_text["en"][320:350]
    for cell, share in zip(state.plan.cells, (0.3, 0, 0.7), strict=True):
        with rewriting(state[cell.evaluations[0].score], "bleu_statistics.npy") as path:
            np.save(path, statistics(spoilt(references, share, 0), references))
    rows = results(state)
    assert [row["significant"] for row in rows] == [None, True, False]
    assert rows[2]["p_value"] < 0.01


@pytest.mark.parametrize(("direction", "tokenize"), [("ja-en", "13a"), ("en-ja", "ja-mecab")])
def test_scores_of_real_outputs_are_sacrebleus(shared_data, direction, tokenize):
    stem = str(shared_data / "wmt22-outputs" / f"generaltest2022.{direction}.{{}}.{direction[3:]}.gz")
    hypotheses, references = (list(read_lines(Path(stem.format(name)))) for name in ("hyp.NT5", "ref.A"))
    scores = score_lines(hypotheses, references, ScoringSettings().tokeniser(direction[3:]), False)[0]
    assert scores["bleu"] == BLEU(tokenize=tokenize).corpus_score(hypotheses, [references]).score
    assert scores["chrf"] == CHRF().corpus_score(hypotheses, [references]).score
    if direction == "en-ja":  # as WMT22 published it
        assert score_lines(hypotheses, references, "char", False)[0]["bleu"] == pytest.approx(42.54, abs=0.005)


def test_detection_is_repeatable_limited_and_survives_any_line():
    lines = [
        "Il medico vede il cane rosso.",
        "The doctor sees the red dog.",
        "123 !",
        "",
        "Der Arzt sieht den roten Hund.",
    ]
    assert detect_languages(lines, ["en", "it"])[:4] == ["it", "en", "unknown", "unknown"]
    assert detect_languages(lines, ["en", "it"])[4] in ("en", "it")
    everything = candidates("it", None)
    assert detect_languages(lines, everything)[4] == "de"
    doubtful = ["ok", "la", "no no", "a b", "radio", "taxi", "hotel", "pasta"]
    assert len({tuple(detect_languages(doubtful, everything)) for _ in range(5)}) == 1


def test_a_language_that_langdetect_lacks_changes_no_other_rate():
    assert candidates("it", ["ain", "en", "it"]) == ["en", "it"]
    assert candidates("it", ["ain", "it"]) == candidates("it", None)
    assert candidates("ain", ["ain", "en", "it"]) == []


def test_the_references_own_off_target_rate_is_shown(run_here, spec, toy_text):
    write_lines(spec.parent / "test.en", toy_text["en"][320:347] + toy_text["ja"][347:350])
    state, _ = run_here()
    assert results(state)[0]["reference_off_target"] == 10
    assert "(10.0) |" in markdown_report(state)


def test_names_stay_text_in_markdown():
    assert escape("a|b <i>*c*\nmax_steps _x_") == r"a\|b \<i\>\*c\* max_steps \_x\_"
