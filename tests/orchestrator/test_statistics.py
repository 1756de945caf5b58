"""The tests of significance, RIBES, and `mtsweep compare`."""

import csv
import json
from itertools import permutations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest
from scipy import stats
from simulation import marked_share, outputs

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.metrics import bleu
from mtsweep.orchestrator.metrics.ribes import sentence_ribes
from mtsweep.orchestrator.statistics.comparisons import System, judge
from mtsweep.orchestrator.statistics.seeds import over_seeds
from mtsweep.orchestrator.statistics.significance import TESTS, Run, holm, interval


def spoilt(lines, share, seed):
    random = Random(seed)
    return [" ".join("x" if random.random() < share else word for word in line.split()) for line in lines]


def output(hypotheses, references):
    return Run(bleu.Bleu().statistics(hypotheses, references).copy, bleu.BLEU, 1000)


@pytest.mark.parametrize(("test", "theirs"), [("bootstrap", "bs"), ("randomisation", "ar")])
@pytest.mark.parametrize("share", [0.19, 0.22])
def test_p_values_and_intervals_are_sacrebleus(toy_text, share, test, theirs):
    references = toy_text["en"][:301]
    baseline, system = spoilt(references, 0.2, 1), spoilt(references, share, 2)
    named = [("baseline", baseline), ("system", system)]
    result = PairedTest(named, {"BLEU": BLEU()}, [references], theirs, n_samples=1000)()[1]["BLEU"][1]
    ours = output(system, references)
    assert TESTS[test](ours, output(baseline, references)) == pytest.approx(result.p_value, abs=0.0011)
    if test == "bootstrap":
        assert np.diff(interval(ours.resampled))[0] / 2 == pytest.approx(result.ci, abs=1e-3)


@pytest.mark.parametrize("test", TESTS)
def test_a_tie_has_p_one(toy_text, test):
    run = output(spoilt(toy_text["en"], 0.2, 1), toy_text["en"])
    assert TESTS[test](run, run) == 1


def test_randomisation_finds_nothing_in_one_changed_line(toy_text):
    references = toy_text["en"][:100]
    assert TESTS["randomisation"](output(references, references), output(["x", *references[1:]], references)) == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])
    assert holm([]) == []


def test_holm_counts_both_ways_and_the_tests_still_to_come():
    sentences = np.full(300, 20), np.zeros(300)
    ((a,),), ((b,),) = (
        outputs(np.random.default_rng(seed), sentences, gain=gain) for seed, gain in ((1, 0), (2, 0.14))
    )
    table = [
        System("a", "a", [[a]], baselines=[None, 1]),
        System("b", "b", [[b]], baselines=[0, None]),
        System("c", "c", [], baselines=[0, 1]),
    ]
    first, second, third = (verdict.comparisons for verdict in judge(table, "bootstrap", 0.05))
    assert second[0].p_holm == pytest.approx(4 * second[0].p_value)
    assert (second[0].significant, first[1].significant, third[0]) == (True, False, None)


def test_a_plain_gain_survives_holm_in_a_table_of_132():
    sentences = np.full(300, 20), np.zeros(300)
    first, second = (outputs(np.random.default_rng(1), sentences, gain=gain) for gain in (0, 0.5))
    table = [System(n, n, run, baselines=[0 if n else None]) for n, run in enumerate([first, second, *[[]] * 130])]
    row = judge(table, "bootstrap", 0.05)[1].comparisons[0]
    assert row.p_value == row.p_holm == 1 / 1001


def test_where_only_seeds_vary_the_test_is_welchs():
    def flat(matches):
        return Run(np.array([[20, 20, *[matches] * 4, 20, 19, 18, 17]] * 50).copy, bleu.BLEU, 100)

    system, baseline = [[flat(n) for n in (9, 11, 14)]], [[flat(n) for n in (7, 8, 8, 10)]]
    scores = ([run.score for run in side[0]] for side in (system, baseline))
    welch, found = stats.ttest_ind(*scores, equal_var=False), over_seeds(system, baseline)
    assert found.p_value == pytest.approx(welch.pvalue / 2)
    assert found.interval == pytest.approx(list(welch.confidence_interval()))


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"seeds": 3, "seed_noise": 0.1},
        {"seeds": 2, "pretrainings": 3, "seed_noise": 0.03, "pretraining_noise": 0.1},
    ],
    ids=str,
)
def test_about_one_cell_in_twenty_is_marked_when_nothing_differs(design):
    assert 0.02 < marked_share(400, lines=200, resamples=200, **design) < 0.085


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (2, 5), (1, 2)], ids=str)
def test_few_seeds_give_small_p_values_no_more_often_than_they_should(seeds):
    """Holm's correction for 20 tests rests on p = 0.0025. Sentences move a score by 0.3 here, and seeds by 1."""
    random, resamples = np.random.default_rng(1), stats.norm.ppf(np.linspace(0.01, 0.99, 50)) * 0.3

    def side(count, luck, resampled):
        scores = luck + random.normal(size=count)
        return [[SimpleNamespace(score=score, resampled=score + resampled) for score in scores]]

    gains = (
        over_seeds(side(seeds[0], random.normal(0, 0.3), resamples), side(seeds[1], 0, 0 * resamples))
        for _ in range(4000)
    )
    assert (
        sum(gain.p_value < 0.0025 for gain in gains) <= 2 * 0.0025 * 4000 * 1.5
    )  # both directions, and room for chance


def test_a_real_gain_is_found_and_one_seed_is_fooled_by_seeds():
    size = {"lines": 200, "resamples": 200, "seed_noise": 0.1}
    assert marked_share(50, seeds=3, gain=0.5, **size) > 0.9
    assert marked_share(200, **size) > 0.15


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("a b c d", "a b c d", 1),
        ("d c b a", "a b c d", 0),
        ("c d a b", "a b c d", 2 / 6),
        ("a b x y", "a b c d", 0.5**0.25),
        ("a b", "a b c d", np.exp(-0.1)),
        ("the b the a", "the a the b", 2 / 6),
        ("a", "a", 1),
        ("a", "a b", 0),
        ("", "a", 0),
    ],
)
def test_ribes(hypothesis, reference, expected):
    assert sentence_ribes(hypothesis.split(), reference.split()) == pytest.approx(expected)


words = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9)


@given(words, words)
def test_ribes_is_a_share_and_one_for_the_reference(hypothesis, reference):
    assert 0 <= sentence_ribes(hypothesis, reference) <= 1
    assert sentence_ribes([*reference, "."], [*reference, "."]) == 1


@pytest.mark.parametrize(
    ("pair", "options", "ribes"), [("ja-en", [], 0.741241), ("en-ja", ["--tokenize", "char"], 0.798027)]
)
def test_compare_gives_wmt22s_published_scores(shared_data, mtsweep, pair, options, ribes):
    """`ribes` is NT5's by NTT's RIBES.py, with -c, on the same tokens."""
    folder, language = shared_data / "wmt22-outputs", pair[3:]
    with (folder / "published-scores.tsv").open() as file:
        published = [row for row in csv.DictReader(file, delimiter="\t") if row["pair"] == pair]
    names = list(dict.fromkeys(row["system"] for row in published))
    files = [
        folder / f"generaltest2022.{pair}.{kind}.{language}.gz" for kind in ("ref.A", *(f"hyp.{n}" for n in names))
    ]
    printed = mtsweep("compare", *files, "--lang", language, *options, "--format", "json").stdout
    found = dict(zip(names, json.loads(printed), strict=True))
    for row in published:
        assert found[row["system"]][row["metric"][:4]] == pytest.approx(float(row["score"]), abs=1e-9)
    assert [run["significant"] for run in found.values()] == [None, False, True, True, False]
    assert found["NT5"]["ribes"] == pytest.approx(ribes, abs=1e-6)


@pytest.fixture
def systems(toy_text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "ref", references := toy_text["en"][:200])
    write_lines(tmp_path / "ja", toy_text["ja"][:200])
    write_lines(tmp_path / "pieces", [line.replace("e", "e@@ ") for line in references])
    write_lines(tmp_path / "short", references[1:])
    for name, share in (("a", 0.4), ("b", 0.25), ("c", 0.1)):
        for seed in (1, 2, 3):
            write_lines(tmp_path / f"{name}{seed}", spoilt(references, share, f"{name}{seed}"))


def test_compare_takes_seeds_and_several_baselines(systems, mtsweep):
    command = ["compare", "ref", "a1,a2,a3", "b1,b2,b3", "c1,c2", "--lang", "en", "--baselines", "2"]
    a, b, c = json.loads(mtsweep(*command, "--format", "json").stdout)
    single = json.loads(api.compare("ref", ["c1", "c2"], "en", format="json"))
    assert c["bleu"] == pytest.approx(np.mean([run["bleu"] for run in single]))
    assert c["bleu_deviation"] == pytest.approx(np.std([run["bleu"] for run in single], ddof=1))
    assert [test and test["significant"] for run in (a, b, c) for test in run["comparisons"]] == [
        *(None, False),
        *(True, None),
        *(True, True),
    ]
    assert f"**{c['bleu']:.2f}**†‡ ±" in mtsweep(*command).stdout


@pytest.mark.parametrize("files", [["a1", "c1"], [["a1", "a2"], ["c1", "c2"]]])
def test_a_handful_of_lines_is_not_tested(systems, files):
    def compared(count, format):
        for file in map(Path, ["ref", "a1", "a2", "c1", "c2"]):
            write_lines(file, stored_lines(file)[:count])
        return api.compare("ref", files, "en", format=format)

    assert json.loads(compared(10, "json"))[1]["p_value"] is not None
    assert json.loads(compared(9, "json"))[1]["p_value"] is None
    assert "under 10 lines gets no significance test" in compared(9, "md")


def test_the_same_seeds_in_another_order_are_a_tie():
    (runs,) = outputs(np.random.default_rng(1), resamples=100, seeds=5, seed_noise=0.1)
    assert {over_seeds([list(order)], [runs]).p_value for order in permutations(runs)} == {1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ref", ["a1", "short"], "en"), "short has 199 lines, but ref has 200"),
        (("ref", ["a1", "nothing"], "en"), "nothing: no such file"),
        (("ref", [["a1", "a1"], "b1"], "en"), "need different outputs"),
        (("ja", ["ja"], "en"), "no spaces between its words"),
        (("ref", ["a1"], "ja"), "has spaces between its words"),
        (("ref", ["pieces"], "en"), "still in subword pieces"),
        (("ref", ["a1"], "ja-en"), "no language code"),
    ],
)
def test_compare_refuses(systems, arguments, message):
    with pytest.raises(InputError, match=message):
        api.compare(*arguments)
