import pickle
from pathlib import Path

import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.metrics.metric import Scale

HEAD = "from mtsweep.orchestrator.metrics.plugins import metric\n"
SOURCES, OUTPUTS, REFERENCES = ["s", "ss", "sss"], ["a", "bb", "cccc"], ["aaa", "", "c"]


@pytest.fixture
def plugin(choose, tmp_path):
    def plugin(result, decorator=""):
        imports = "import numpy as np\n" if "np." in result else ""
        code = f"{HEAD}{imports}{decorator}\ndef Score(sources, outputs, references):\n    return {result}\n"
        (tmp_path / "mine.py").write_text(code)
        return choose(metric="mine:Score")[0]

    return plugin


@pytest.mark.parametrize("form", ["list({})", "np.array(list({}), np.float32)", "({})"])
def test_a_plain_function_is_given_the_three_texts_and_averaged(plugin, tmp_path, form):
    metric = plugin(form.format("100 * len(s) + 10 * len(o) + len(r) for s, o, r in zip(sources, outputs, references)"))
    (tmp_path / "mine.py").unlink()
    found = pickle.loads(pickle.dumps(metric)).measure(OUTPUTS, [REFERENCES], SOURCES)
    assert (found.score, found.statistics.tolist()) == (227, [[113, 1], [0, 0], [341, 1]])
    assert metric.scale == Scale("mine:Score", "mine:Score", "mean", True, None, None, 3)


@pytest.mark.parametrize(("lower_is_better", "expected"), [(True, [0, 1, 2]), (False, [2, 1, 3])])
def test_the_best_reference_counts(plugin, lower_is_better, expected):
    metric = plugin(
        "[abs(len(output) - len(reference)) for output, reference in zip(outputs, references)]",
        f"@metric(lower_is_better={lower_is_better}, lowest=0, decimals=1, needs_sources=False)",
    )
    assert metric.measure(OUTPUTS, [REFERENCES, ["a", "b", "cc"]]).statistics[:, 0].tolist() == expected
    assert metric.scale == Scale("mine:Score", "mine:Score", "mean", not lower_is_better, 0, None, 1)


def test_an_edit_changes_the_signature_and_the_score(plugin):
    first, second = (plugin(f"[{n}] * len(outputs)").measure(OUTPUTS, [REFERENCES], SOURCES) for n in (1, 2))
    assert (first.score, second.score) == (1, 2)
    assert first.signature != second.signature


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("0.5", "gave 0.5. It must give a list"),
        ("{0: 1, 1: 1}", "It must give a list"),
        ("[1]", "gave 1 scores for 2 segments"),
        ("[1, float('nan')]", "gave nan for line 3"),
        ("[None, 1]", "gave None for line 1"),
        ("np.ones((2, 1))", r"gave \[1.0\] for line 1"),
        ("[1, 1.5]", "declares 1 as its `highest`"),
        ("[-1, 1]", "declares 0 as its `lowest`"),
        ("(1 / 0 for _ in outputs)", "mine:Score, line 4: ZeroDivisionError"),
    ],
)
def test_what_is_no_score_is_refused(plugin, result, message):
    with pytest.raises(InputError, match=message):
        plugin(result, "@metric(lowest=0, highest=1)").measure(OUTPUTS, [REFERENCES], SOURCES)


def test_a_plug_in_asks_for_the_sources(plugin):
    with pytest.raises(InputError, match="needs the source text"):
        plugin("[]", "@metric").measure(OUTPUTS, [REFERENCES])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("score = 3", "is no function"),
        ("def other(): ...", "has no `score`"),
        ("def score(outputs, references): ...", "must take three lists"),
        ("@metric(lower_is_better='no')\ndef score(s, o, r): ...", "are True or False"),
    ],
)
def test_a_wrong_plug_in_is_refused_when_it_is_declared(choose, tmp_path, code, message):
    (tmp_path / "mine.py").write_text(HEAD + code)
    with pytest.raises(InputError, match=message):
        choose(also="mine:score")


def test_the_manuals_example_runs(choose, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text("utf-8")
    (tmp_path / "mine.py").write_text(page.split("```python\n")[1].split("```")[0])
    assert (
        choose(metric="mine:copied")[0].measure(["uno two", ""], [["one two", "three"]], ["uno dos", "tres"]).score
        == 25
    )
