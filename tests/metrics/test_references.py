import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.metrics.ribes import Ribes

HYPOTHESES = ["the dog sees a red cat .", "nothing to do with it", "a cat sees the dog ."]
REFERENCES = ["the dog sees the red cat .", " ", "the cat sees the dog ."]


@pytest.fixture(params=["bleu", "chrf", "chrf++", "ter", "spbleu", "ribes"])
def metric(request, choose, pieces):
    return choose(metric=request.param, spbleu_model=str(pieces))[0]


def test_a_line_without_a_reference_counts_for_nothing_and_keeps_its_place(metric):
    found, without = metric.measure(HYPOTHESES, [REFERENCES]), metric.measure(HYPOTHESES[::2], [REFERENCES[::2]])
    assert (found.score, found.signature) == (without.score, without.signature)
    assert found.statistics[::2].tolist() == without.statistics.tolist()
    assert not found.statistics[1].any()


def test_a_blank_reference_is_none(metric):
    found, alone = metric.measure(HYPOTHESES, [["", "", ""], REFERENCES]), metric.measure(HYPOTHESES, [REFERENCES])
    assert (found.score, found.signature) == (alone.score, alone.signature)


def test_any_reference_gives_the_best_score_and_no_output_the_worst(metric):
    scale, references = metric.scale, [REFERENCES, HYPOTHESES]
    best, worst = (scale.highest, scale.lowest) if scale.higher_is_better else (scale.lowest, 100)
    assert metric.measure(HYPOTHESES, references).score == pytest.approx(best)
    assert metric.measure(["", "", ""], [REFERENCES]).score == worst
    assert metric.measure(HYPOTHESES, references).signature.startswith("nrefs:var|")


def test_ribes_takes_each_lines_best_reference():
    found = Ribes().measure(["c d a b", "a b x y"], [["a b c d", "a b c d"], ["d c b a", "y x b a"]])
    assert found.statistics[:, 0].tolist() == pytest.approx([4 / 6, 0.5**0.25])
    assert found.signature.startswith("nrefs:2|case:mixed|tok:13a|alpha:0.25|beta:0.10|")


@pytest.mark.parametrize(
    ("references", "error", "message"),
    [
        (["a", "b"], TypeError, "a list of lines for each reference set"),
        ([["a", "b"], ["a"]], ValueError, "2 hypotheses for 1 references"),
        ([["", " "]], InputError, "no line has a reference"),
        ([], InputError, "no line has a reference"),
    ],
)
def test_references_that_do_not_fit_are_refused(references, error, message):
    with pytest.raises(error, match=message):
        Ribes().measure(["a", "b"], references)
