"""The tests on sentences alone, and `mtsweep compare`."""

import csv
import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.metrics import bleu
from mtsweep.orchestrator.statistics.significance import TESTS, Run, holm, interval


def spoilt(lines, share, seed):
    random = Random(seed)
    return [" ".join("x" if random.random() < share else word for word in line.split()) for line in lines]


def output(hypotheses, references):
    return Run(bleu.Bleu().measure(hypotheses, [references]).statistics.copy, bleu.BLEU, 1000)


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
    printed = mtsweep("compare", *files, "--lang", language, *options, "--test", "bootstrap", "--format", "json").stdout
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
        return api.compare("ref", files, "en", testing={"test": "bootstrap"}, format=format)

    assert json.loads(compared(10, "json"))[1]["p_value"] is not None
    assert json.loads(compared(9, "json"))[1]["p_value"] is None
    assert "under 10 lines gets no significance test" in compared(9, "md")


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
