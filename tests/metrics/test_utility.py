from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from mtsweep.orchestrator.metrics import edits
from mtsweep.orchestrator.metrics.bleu import Bleu
from mtsweep.orchestrator.metrics.choice import decoding_metric
from mtsweep.orchestrator.metrics.chrf import Chrf
from mtsweep.orchestrator.metrics.ribes import Ribes
from mtsweep.orchestrator.metrics.ter import Ter

line = st.lists(st.sampled_from(["a", "A", "b", "ab.", "a a", "猫"]), max_size=6).map(" ".join)
samples = st.lists(line, min_size=1, max_size=4).map(lambda lines: [*lines, lines[0]])


def by_sacrebleu(scorer):
    return lambda output, reference: scorer.sentence_score(output, [reference]).score


def minus_levenshtein(output, reference):
    wanted = reference.lower().split()
    row = list(range(len(wanted) + 1))
    for number, word in enumerate(output.lower().split(), 1):
        above, row = row, [number]
        for column, other in enumerate(wanted):
            row.append(min(above[column] + (word != other), above[column + 1] + 1, row[-1] + 1))
    return -row[-1]


PLAIN = {
    "bleu": (Bleu(), by_sacrebleu(BLEU(smooth_method="add-k", effective_order=True))),
    "chrf": (Chrf(), by_sacrebleu(CHRF())),
    "chrf++": (Chrf(with_words=True, lowercase=True), by_sacrebleu(CHRF(word_order=2, lowercase=True))),
    "ribes": (Ribes(), lambda output, reference: Ribes().measure([output], [[reference]]).score),
    "ter": (Ter(), minus_levenshtein),
}


@pytest.mark.parametrize("name", PLAIN)
@given(samples)
def test_a_utility_is_the_mean_score_against_the_samples_that_are_not_blank(name, samples):
    metric, score = PLAIN[name]
    expected = [fmean([score(sample, other) for other in samples if other] or [0]) for sample in samples]
    assert metric.utility(samples).tolist() == pytest.approx(expected)


def test_distances_do_not_depend_on_how_many_pairs_are_done_at_once(monkeypatch, toy_text):
    lines = [line.split() for line in toy_text["en"][:9]]
    together = edits.pairwise_distances(lines)
    monkeypatch.setattr(edits, "PAIRS_AT_ONCE", 5)
    assert np.array_equal(edits.pairwise_distances(lines), together)


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf++", "ter", "spbleu", "ribes"])
def test_the_main_metric_chooses_the_sample_that_agrees_with_the_others(choose, pieces, name):
    metric = decoding_metric(choose(metric=name, spbleu_model=str(pieces)))
    samples = ["", "A cat sees the red dog.", "The doctor sees the red dog.", "The doctor sees the red car today."]
    assert (metric.scale.name, metric.utility(samples).argmax()) == (name, 2)


def test_chrf_stands_in_for_a_plug_in(choose, tmp_path):
    (tmp_path / "mine.py").write_text("def score(sources, outputs, references): ...")
    assert decoding_metric(choose(metric="mine:score", lowercase=True)) == Chrf(lowercase=True)
