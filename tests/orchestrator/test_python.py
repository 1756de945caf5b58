"""The examples of docs/python.md: the API in a real notebook, and plug-ins on Ray's workers."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator import api

NOTEBOOK, PLUGIN = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8"), re.S
)
SWEEP = {"task": "multi", "size": 50, "pretrain": "MASS+mine:shuffle", "tags": "mine:family"}


def test_the_api_runs_a_plug_in_from_a_notebook(spec):
    assert len(PLUGIN.splitlines()) < 30
    spec.with_name("mine.py").write_text(PLUGIN)
    spec.write_text(spec.read_text().replace("[none, MASS]", '"mine:shuffle"\n  tags: "mine:family"'))
    sources = (NOTEBOOK, "results[['pretrain', 'tags', 'status']].values.tolist()")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": spec.parent}}).execute()
    assert "[1/1] task=ja-en: BLEU" in "".join(output.get("text", "") for output in notebook.cells[0].outputs)
    assert notebook.cells[1].outputs[0].data["text/plain"] == "[['mine:shuffle', 'mine:family', 'done']]"
    assert re.search(r"\| ja mine:shuffle +\| [1-9]", api.report(spec.with_name("runs") / "first", metrics="all"))


def test_a_plug_ins_source_is_part_of_its_key(spec, run_here):
    spec.with_name("mine.py").write_text(PLUGIN)
    state, _ = run_here({"sweep": SWEEP})
    assert state[state.plan.cells[0].pretraining].seen.keys() == {"en MASS", "ja MASS", "ja mine:shuffle"}
    shown = api.preview(spec, state.store.out, changes={"sweep": SWEEP})
    assert "encoder  <pre:ja> <spare:7> " in shown
    assert "encoder  <2it> <spare:2> " in shown
    assert run_here({"sweep": SWEEP})[1] == []
    spec.with_name("mine.py").write_text(PLUGIN.replace("noise.random.shuffle(units)", "units.reverse()"))
    assert run_here({"sweep": SWEEP})[1][:2] == ["pretrain", "train"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@objective(bunsetsu=2)", "", "is no objective"),
        ("def family", "def other", "has no `family`"),
        ('"ja": "japonic"', "", r"mine:family, line \d+: KeyError: 'ja'"),
        ("bunsetsu=2", 'languages="ru"', r"needs data\.monolingual\.ru"),
        ('[f"<2{target}>", f"<{FAMILIES[target]}>"]', '["<same>"]', "the same tags"),
        ('[f"<2{target}>", f"<{FAMILIES[target]}>"]', '[f"<{target}{n}>" for n in range(3)]', "ids for 7"),
        ('f"<2{target}>",', "2,", "each tag must be a text"),
        ("bunsetsu=2", "languages=[]", "needs a language"),
        ("def shuffle(", "def shuffle((", "SyntaxError"),
    ],
)
def test_a_wrong_plug_in_is_refused_before_any_work(spec, planned, old, new, message):
    with pytest.raises(InputError, match="there is no"):
        planned({"sweep": SWEEP})
    spec.with_name("mine.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(InputError, match=message):
        planned({"sweep": SWEEP})
