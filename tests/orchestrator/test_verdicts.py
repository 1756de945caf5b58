"""Repeats, marks and findings in a sweep."""

import re
from statistics import fmean

import pytest
from sweeps import markdown_report, results, tracked_runs

from mtsweep.orchestrator import api

RUNS = {"compare.test": "runs", "decoding.beam": 1, "scoring.metric": "chrf"}
STEPS = {"sweep.pretrain": "none", "sweep.size": [100, 200], "sweep.training.max_steps": [2, 60]}


def test_a_sweep_without_seeds_repeats_a_few_trainings_and_opens_with_its_finding(run_here, spec):
    out = spec.with_name("out")
    assert "3 of the trainings are repeats" in api.plan(spec, out, changes=RUNS | STEPS)
    sweep, done = run_here(RUNS | STEPS)
    rows = results(sweep)
    assert (len(rows), done.count("train")) == (4, 7)
    assert [row["significant"] for row in rows] == [None, True, None, True]
    assert [row["score"] for row in rows] == [
        row["score"] for row in results(run_here(RUNS | STEPS | {"sweep.seed": 1})[0])
    ]

    report = api.report(out, table=1)
    gain = fmean(rows[index + 1]["chrf"] - rows[index]["chrf"] for index in (0, 2))
    assert report.startswith(f"# toy\n\n- training.max_steps: 60 beats 2, at {gain:+.1f} chrF on average over 2 cells")
    assert re.findall("^## (.*)", report, re.M) == ["chrF"]
    assert report.count("†") == 3  # two cells, and its note
    assert "measured on 3 repeated trainings" in report
    assert "It counts the luck of the test sentences and of a run." in report
    assert tracked_runs(sweep)[-1].shared["p_value"] == rows[-1]["p_value"]


def test_one_named_seed_gets_no_mark_and_a_line_on_what_to_add(run_here):
    sweep, done = run_here(RUNS | STEPS | {"sweep.seed": 1})
    assert done.count("train") == 4
    assert not any(row["significant"] for row in results(sweep))
    tables, _, notes = api.report(sweep.store.out).rpartition(" |\n")
    assert "†" not in tables
    assert "is undecided" in tables
    assert "give sweep.seed two values or more" in notes
    assert "p_value" not in tracked_runs(sweep)[-1].shared

    out = run_here(RUNS | STEPS | {"sweep.seed": 1, "compare.test": "bootstrap"})[0].store.out
    assert re.search(r"\| 60 +\| \*\*[\d.]+\*\*\* ", api.report(out))


def test_the_line_on_what_to_add_names_all_that_a_test_between_pretrainings_needs(run_here):
    assert "give both sweep.seed and sweep.pretraining.seed two" in markdown_report(
        run_here(RUNS | {"sweep.seed": 1})[0]
    )
    report = markdown_report(run_here(RUNS | {"sweep.seed": [1, 2], "sweep.pretraining.seed": [1, 2]})[0])
    assert "it is unknown" not in report.lower()
    assert "of a run and of a pre-training." in report


def test_compared_pretrainings_are_repeated_too(planned):
    cells = planned({"compare.test": "runs", "sweep.pretrain": ["none", "MASS", "JASS"]}).plan.cells
    anew = [(cell, repeat) for cell in cells for repeat in cell.repeats if repeat.pretraining != cell.pretraining]
    assert len({repeat.pretraining for _, repeat in anew}) == 1
    for cell in cells:
        seeds = [cell.axes["seed"], *(repeat.seed for repeat in cell.repeats)]
        assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize("changes", [{"sweep.seed": [1, 2]}, {"sweep.pretraining.seed": 1}, {"compare.against": {}}])
def test_named_seeds_and_tables_without_tests_get_no_repeats(planned, changes):
    assert not any(cell.repeats for cell in planned({"compare.test": "runs"} | changes).plan.cells)


def test_each_seeds_row_knows_how_much_runs_vary(run_here):
    rows = results(run_here(RUNS | STEPS | {"sweep.size": 100, "sweep.seed": [1, 2, 3]})[0])
    tests = [row["comparisons"][0] for row in rows if row["training.max_steps"] == 60]
    assert [(test["test"], test["significant"]) for test in tests] == [("runs", True)] * 3
