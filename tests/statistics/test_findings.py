"""Findings, the questions that they answer, and their sentences."""

from dataclasses import replace

import pytest
from scipy import stats

from mtsweep.orchestrator.metrics.metric import Scale
from mtsweep.orchestrator.statistics.comparisons import judge
from mtsweep.orchestrator.statistics.findings import Finding, Remedy, find
from mtsweep.orchestrator.statistics.questions import Question, ask
from mtsweep.orchestrator.statistics.systems import System
from mtsweep.orchestrator.statistics.wording import marks, sentence, sentences

CHRF = Scale("chrf++", "chrF++", "")


def finding(columns, test="runs"):
    """Each column has the runs of the system, and those of its baseline."""
    sides = [side for column in columns for side in column]
    table = [System(index, index, runs) for index, runs in enumerate(sides)]
    pairs = [(index, index + 1) for index in range(0, len(table), 2)]
    return find(table, [Question("pretrain", "JASS", "MASS", pairs)], test, 0.05)[0]


def test_each_value_meets_the_baseline_where_nothing_else_differs():
    places = [{"method": method, "layers": layers} for method in ("beam", "mbr") for layers in ([1], [2])]
    assert ask(places, [{"method": "beam", "layers": [1]}]) == [
        Question("method", "mbr", "beam", [(2, 0), (3, 1)]),
        Question("layers", [2], [1], [(1, 0), (3, 2)]),
    ]
    assert ask(places[1:], [{"method": "beam"}]) == [Question("method", "mbr", "beam", [(2, 0)])]
    assert ask(places, [{"size": "3K"}]) == []


def test_two_baselines_meet_once():
    places = [{"pretrain": name} for name in ("none", "MASS", "JASS")]
    met = [(question.value, question.baseline) for question in ask(places, places[:2])]
    assert met == [("MASS", "none"), ("JASS", "none"), ("JASS", "MASS")]


def test_columns_together_decide_what_none_does_alone(run):
    columns = [([run(level + 0.7), run(level + 1.3)], [run(level - 0.3), run(level + 0.3)]) for level in (10, 20, 30)]
    assert finding(columns[:1]).verdict == "undecided"
    found = finding(columns)
    assert (found.verdict, found.cells, found.ahead, found.gain) == ("better", 3, 3, pytest.approx(1))
    error = (0.18 / 3) ** 0.5  # each cell's variance is 0.18, with one degree of freedom
    assert found.gain_interval == pytest.approx(stats.t.interval(0.95, 6, 1, error), rel=1e-3)
    assert finding([column[::-1] for column in columns]).verdict == "worse"


def test_a_lower_score_wins_where_lower_is_better(run):
    found = finding([[[run(score + step, higher_is_better=False) for step in (0, 0.1)] for score in (60, 65)]])
    assert (found.verdict, found.ahead, found.gain) == ("better", 1, pytest.approx(-5))


def test_one_model_in_six_directions_counts_once(run):
    def width(directions):
        sides = [[(score + step, (score, step)) for step in (0, 0.5, 1)] for score in (21, 20)]
        runs = [[run(score, model=model) for score, model in side] for side in sides]
        table = [System((pool, side), side, runs[side], pool=pool) for pool in range(directions) for side in (0, 1)]
        pairs = [(2 * pool, 2 * pool + 1) for pool in range(directions)]
        low, high = find(table, [Question("tags", 1, 0, pairs)], "runs", 0.05)[0].gain_interval
        return high - low

    assert width(6) == pytest.approx(width(1), rel=0.1)


def test_the_runs_that_a_finding_asks_for_decide_it_and_half_of_them_do_not(run):
    def with_seeds(count):
        steps = stats.zscore(range(count), ddof=1)
        return finding([[[run(score + step) for step in steps] for score in (20.7, 20)]])

    remedy = with_seeds(3).remedy
    assert (remedy.runs, remedy.pretrainings) == (2 * remedy.seeds, 0)
    assert with_seeds(3 + remedy.seeds).verdict == "better"
    assert with_seeds(3 + remedy.seeds // 2).verdict == "undecided"


def test_runs_cannot_make_up_for_a_small_test_set(run):
    found = finding([([run(20.3, noise=1), run(20.4, noise=1)], [run(20), run(20.1)])])
    assert (found.remedy, found.test_set_too_small) == (None, True)


def test_single_runs_decide_a_finding_only_by_the_papers_test(run):
    columns = [([run(25, noise=0.3)], [run(20)])]
    assert sentence(finding(columns), CHRF) == (
        "pretrain: JASS against MASS is undecided, at +5.0 chrF++. It is unknown how much runs vary."
    )
    assert finding(columns, "bootstrap").verdict == "better"
    assert "only the test sentences" in sentence(finding(columns, "bootstrap"), CHRF)
    assert not set(marks("runs")) & set(marks("bootstrap"))


def test_a_question_with_no_finished_pair_has_no_answer_yet(run):
    assert finding([([], [run(20)])]) is None


def test_sentences():
    won = Finding(Question("pretrain", "JASS", "MASS", []), "runs", 12, 11, 0.62, [0.03, 1.21], 0.04, 0.04, 1, "better")
    undecided = replace(won, gain=0.9, gain_interval=[0.1, 1.7], p_holm=0.12, family=3, verdict="undecided")
    lost = replace(won, cells=1, gain=-2, gain_interval=[-3, -1], verdict="worse")
    assert sentences([replace(undecided, remedy=Remedy(2, 144, 4)), None, lost, won], CHRF) == [
        "pretrain: JASS beats MASS, at +0.62 chrF++ on average over 12 cells "
        "(ahead in 11; 95% interval +0.03 to +1.21).",
        "pretrain: JASS loses to MASS, at -2.0 chrF++ (95% interval -3.0 to -1.0).",
        "pretrain: JASS against MASS is undecided, at +0.9 chrF++ on average over 12 cells (ahead in 11; 95% interval "
        "+0.1 to +1.7; but p = 0.12 after correcting for 3 findings). If that difference holds, about 140 more runs "
        "on 4 new pre-trainings would decide it (2 more values of pretraining.seed).",
    ]


def test_holm_counts_each_question_about_distinct_experiments_once(run):
    baseline, better = System("a", "a", [run(20), run(21)]), System("b", "b", [run(23), run(24)])
    table = [baseline, better, better, baseline, System("c", "c", [])]
    questions = [Question("size", index, 0, [(index, 0)]) for index in range(1, 5)]
    found, again, of_one_experiment, unfinished = find(table, questions, "runs", 0.05)
    assert (of_one_experiment, unfinished) == (None, None)
    assert (found.family, found.p_holm, again.p_holm) == (2, 2 * found.p_value, 2 * found.p_value)


@pytest.mark.parametrize("test", ["bootstrap", "randomisation"])
def test_a_finding_of_one_pair_has_the_tables_interval_and_is_decided_only_if_that_excludes_zero(run, test):
    verdicts = set()
    for hundredths in range(150, 250, 2):
        ours, theirs = [run(20 + hundredths / 100, noise=1, luck=hundredths)], [run(20)]
        (in_table,) = judge([System(0, 0, ours, baselines=[1]), System(1, 1, theirs)], test, 0.05)[0].comparisons
        found = finding([(ours, theirs)], test)
        assert found.gain_interval == in_table.gain_interval
        assert found.verdict == "undecided" or found.gain_interval[0] > 0
        verdicts.add(found.verdict)
    assert verdicts == {"undecided", "better"}
