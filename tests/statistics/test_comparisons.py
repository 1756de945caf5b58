"""Marks: what each test counts, against textbook tests where there is one."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mtsweep.orchestrator.statistics.comparisons import judge
from mtsweep.orchestrator.statistics.findings import find
from mtsweep.orchestrator.statistics.questions import Question
from mtsweep.orchestrator.statistics.systems import System
from mtsweep.orchestrator.statistics.variation import measure_variation
from mtsweep.orchestrator.statistics.wording import sentences, what_to_add


def compared(ours, theirs, others=(), test="runs", **fields):
    table = [System("a", "a", theirs), System("b", "b", ours, baselines=[0], **fields), *others]
    return judge(table, test, 0.05)[1].comparisons[0]


def test_where_only_runs_vary_the_test_is_students(run):
    ours, theirs = (21, 22.5, 23), (20, 20.4, 21.5, 19.8)
    found, student = compared(list(map(run, ours)), list(map(run, theirs))), stats.ttest_ind(ours, theirs)
    assert found.p_value == pytest.approx(student.pvalue / 2, rel=1e-3)
    assert found.gain_interval == pytest.approx(list(student.confidence_interval()), rel=1e-3)


def test_runs_with_the_same_seeds_get_the_paired_test(run):
    ours, theirs = (20.9, 23.2, 18.6), (20, 22, 18)
    found = compared(*([run(score, seed=seed) for seed, score in enumerate(side)] for side in (ours, theirs)))
    assert found.p_value == pytest.approx(stats.ttest_rel(ours, theirs).pvalue / 2, rel=1e-3)


def test_three_seeds_that_each_gain_about_one_are_marked_only_if_they_pair(run):
    def found(seeds):
        ours = [run(score, seed=seed, noise=0.3) for seed, score in zip(seeds, (20.9, 22.45, 19.8), strict=True)]
        return compared(ours, [run(score, seed=seed) for seed, score in enumerate((20, 21.5, 18.8))])

    assert found(range(3)).p_value < 0.005
    assert found(range(3, 6)).p_value > 0.2


def test_the_same_runs_in_another_order_are_a_tie(run):
    runs = [run(score) for score in (0.1, 0.2, 0.7, 20.3)]
    assert {compared(list(order), runs).p_value for order in permutations(runs)} == {1}


def test_single_runs_get_a_mark_only_from_the_papers_tests(run):
    ours, theirs = [run(25, noise=0.3)], [run(20)]
    unmeasured = compared(ours, theirs)
    assert (unmeasured.significant, unmeasured.unmeasured, unmeasured.p_holm) == (False, "runs", 1)
    assert "sweep.seed" in what_to_add([None, unmeasured])
    assert "commas" in what_to_add([unmeasured], files=True)
    for test in ("bootstrap", "randomisation"):
        found = compared(ours, theirs, test=test)
        assert (found.test, found.significant, what_to_add([found])) == (test, True, None)


def test_repeats_measure_the_variation_and_leave_the_score_alone(run):
    steady, shaky = (compared([run(22)], [run(20)], repeats=[run(22 + gap), run(22 - gap)]) for gap in (0.2, 2))
    assert (steady.gain, shaky.gain) == pytest.approx((2, 2))
    assert (steady.significant, shaky.significant) == (True, False)


def test_a_pool_without_repeats_is_not_judged_by_another(run):
    other = System("c", "c", [run(30), run(30.1), run(30.2)], pool="1M")
    assert compared([run(25)], [run(20)], [other]).unmeasured == "runs"


def test_pools_that_plainly_differ_keep_their_variances(run):
    table = [
        System((pool, cell), cell, [run(20 + step * deviation) for step in (-1, 0, 1)], pool=pool)
        for pool, deviation in (("3K", 2), ("1M", 0.1))
        for cell in range(6)
    ]
    spreads = measure_variation(table).spreads["none"]
    assert [spreads[pool, None].variance ** 0.5 for pool in ("3K", "1M")] == pytest.approx([2, 0.1], rel=0.15)


def test_one_collapsed_run_is_not_hidden_by_a_steady_pool(run):
    others = [System(cell, cell, [run(20), run(20.2)]) for cell in range(30)]
    assert not compared([run(20), run(20.2)], [run(20), run(5)], others).significant


def test_seeds_on_one_pretraining_earn_no_mark(run):
    def sides(first, second):
        return (
            [run(score + step, pretraining=start) for step in (0, 0.1, 0.2)]
            for score, start in ((22, first), (20, second))
        )

    found = compared(*sides("JASS", "MASS"))
    assert (found.significant, found.unmeasured) == (False, "pretrainings")
    assert "sweep.pretraining.seed" in what_to_add([found])
    assert compared(*sides("MASS", None)).unmeasured == "pretrainings"
    assert compared(*sides("MASS", "MASS")).significant
    assert compared(*sides("JASS", "MASS"), test="bootstrap").significant


def test_many_runs_do_not_make_up_for_pretrainings_that_differ(run):
    def side(name, scores):
        return [run(score + step / 50, pretraining=(name, score)) for score in scores for step in range(6)]

    assert not compared(side("a", (20.5, 23)), side("b", (19.5, 22))).significant
    assert compared(side("a", (21.7, 21.8)), side("b", (20.7, 20.8))).significant


def test_two_decodings_of_the_same_models_leave_out_the_models_luck(run):
    beam = [run(score, model=model) for model, score in enumerate((20, 24, 17))]
    mbr = [run(score, model=model) for model, score in enumerate((21, 25.1, 17.9))]
    table = [System(0, 0, beam[:1], repeats=beam[1:]), System(1, 1, mbr[:1], baselines=[0], repeats=mbr[1:])]
    assert judge(table, "runs", 0.05)[1].comparisons[0].p_value < 0.01


def test_outputs_that_no_seed_changes_need_no_repeats(run):
    table = [System(0, 0, [run(5)], trained=False), System(1, 1, [run(9, noise=1)], baselines=[0], trained=False)]
    assert judge(table, "runs", 0.05)[1].comparisons[0].significant


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_only_the_better_side_is_marked(run, higher_is_better):
    high, low = ([run(score + step, higher_is_better=higher_is_better) for step in (0, 0.1)] for score in (30, 20))
    assert (compared(high, low).significant, compared(low, high).significant) == (
        higher_is_better,
        not higher_is_better,
    )


def test_other_references_and_a_handful_of_lines_are_not_tested(run):
    assert compared([run(25)], [run(20)], basis="other") is None
    assert compared([run(25, lines=9)], [run(20, lines=9)]) is None


def test_holm_counts_the_tests_still_to_come(run):
    found = compared([run(22), run(22.5)], [run(20), run(20.4)], [System("c", "c", [], baselines=[0])])
    assert (found.family, found.p_holm) == (2, pytest.approx(2 * found.p_value))


labels = st.sampled_from([None, 1, 2])
drawn_runs = st.lists(st.tuples(st.sampled_from([0, 20, 20.1, 23]), labels, labels, labels), max_size=3)


@given(
    st.lists(st.tuples(drawn_runs, drawn_runs, labels, st.booleans()), min_size=2, max_size=4),
    st.sampled_from(["runs", "bootstrap"]),
    st.sampled_from([0, 0.3]),
)
def test_any_table_gets_coherent_answers(run, cells, test, noise):
    def made(drawn):
        return [
            run(score, noise=noise, luck=int(score), seed=seed, model=model, pretraining=start)
            for score, seed, model, start in drawn
        ]

    table = [
        System(
            index, index, made(runs), baselines=[0 if index else None], pool=pool, repeats=made(more), trained=trained
        )
        for index, (runs, more, pool, trained) in enumerate(cells)
    ]
    marks = [found for verdict in judge(table, test, 0.05) for found in verdict.comparisons if found]
    findings = find(table, [Question("axis", 1, 0, [(index, 0) for index in range(1, len(table))])], test, 0.05)
    for found in (*marks, *filter(None, findings)):
        assert 0 < found.p_value <= found.p_holm <= 1
        assert found.gain_interval[0] - 1e-9 <= found.gain <= found.gain_interval[1] + 1e-9
    assert not any(found.significant and (found.unmeasured or found.gain <= 0) for found in marks)
    assert "nan" not in "".join(sentences(findings, run(0).scale))
