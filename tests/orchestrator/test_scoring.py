from random import Random

import numpy as np
from sweeps import markdown_report, results, rewriting, stored

from mtsweep.datasets.text import write_lines
from mtsweep.orchestrator.metrics.bleu import Bleu
from mtsweep.orchestrator.metrics.off_target import candidates, detect_languages
from mtsweep.orchestrator.reports.markdown import escape


def statistics(hypotheses, references):
    return Bleu().measure(hypotheses, [references]).statistics


def spoilt(lines, share, seed):
    random = Random(seed)
    return [" ".join("x" if random.random() < share else word for word in line.split()) for line in lines]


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
