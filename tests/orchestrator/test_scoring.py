from pathlib import Path
from random import Random
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF
from sweeps import markdown_report, results, rewriting, stored

from mtsweep.datasets.text import read_lines, write_lines
from mtsweep.orchestrator.metrics.bleu import Bleu
from mtsweep.orchestrator.metrics.chrf import Chrf
from mtsweep.orchestrator.metrics.formulas import bleu
from mtsweep.orchestrator.metrics.off_target import candidates, detect_languages
from mtsweep.orchestrator.reports.markdown import escape
from mtsweep.orchestrator.spec.settings import ScoringSettings, Tokeniser

sentences = st.lists(st.sampled_from("abc"), max_size=7).map(" ".join)


def statistics(hypotheses, references):
    return Bleu().statistics(hypotheses, references)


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
    ours = [Bleu(tokenize=tokenize, lowercase=lowercase), Chrf(lowercase=lowercase)]
    for metric, theirs in zip(ours, (BLEU(lowercase, tokenize=tokenize), CHRF(lowercase=lowercase)), strict=True):
        found = metric.measure(hypotheses, references)
        assert found.statistics.tolist() == theirs._extract_corpus_statistics(hypotheses, [references])
        assert found.score == theirs.corpus_score(hypotheses, [references]).score
        assert found.signature == str(theirs.get_signature())


def test_only_a_better_system_is_marked(run_here, spec, toy_text):
    state, _ = run_here({"sweep.pretrain": ["none", "MASS", "JASS"], "training.max_steps": 60})
    assert len({stored(state, cell.evaluations[0].scores["bleu"]).key for cell in state.plan.cells}) == 3
    references = toy_text["en"][320:350]
    for cell, share in zip(state.plan.cells, (0.3, 0, 0.7), strict=True):
        with rewriting(state, stored(state, cell.evaluations[0].scores["bleu"]), "statistics.npy") as path:
            np.save(path, statistics(spoilt(references, share, 0), references))
    rows = results(state)
    assert [row["significant"] for row in rows] == [None, True, False]
    assert rows[2]["p_value"] < 0.01


@pytest.mark.parametrize(("direction", "tokenize"), [("ja-en", "13a"), ("en-ja", "ja-mecab")])
def test_scores_of_real_outputs_are_sacrebleus(shared_data, direction, tokenize):
    stem = str(shared_data / "wmt22-outputs" / f"generaltest2022.{direction}.{{}}.{direction[3:]}.gz")
    hypotheses, references = (list(read_lines(Path(stem.format(name)))) for name in ("hyp.NT5", "ref.A"))
    ours = Bleu(tokenize=ScoringSettings().tokeniser(direction[3:])).measure(hypotheses, references)
    assert ours.score == BLEU(tokenize=tokenize).corpus_score(hypotheses, [references]).score
    assert Chrf().measure(hypotheses, references).score == CHRF().corpus_score(hypotheses, [references]).score
    if direction == "en-ja":  # as WMT22 published it
        assert Bleu(tokenize="char").measure(hypotheses, references).score == pytest.approx(42.54, abs=0.005)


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
