"""A folder that d7fbe07 wrote, with two sweeps on synthetic text, their specs, and the reports that it gave."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from processes import background, free_port
from sweeps import results, run_in_process, shown, tracked_runs

import mtsweep
from mtsweep.datasets.text import stored_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.planning.planner import plan_sweep
from mtsweep.orchestrator.results.history import History


@pytest.fixture
def out(tmp_path):
    with tarfile.open(Path(__file__).with_name("stores") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "out"


def within(then, now):
    """Today's value, without the fields that have been added since, or the rounding of a mean."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(value, now[name]) for name, value in then.items()}
    if isinstance(then, list) and isinstance(now, list):
        return [within(*pair) for pair in zip(then, now, strict=True)]
    return then if isinstance(now, float) and now == pytest.approx(then, abs=1e-9) else now


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def tables(markdown):
    return sorted(re.findall(r"## .*\n\n(?:\|.*\n)+", markdown))


def check_both_tables(out, rows):
    """The test between means over seeds has changed, and that on sentences alone has another mark."""
    for number, name in enumerate(("tags", "jass"), 1):
        now, then = api.report(out, metrics="all", table=number), out.with_name(f"{name}.md").read_text("utf-8")
        kept = [table for table in tables(then) if name == "tags" or not re.match("## (p |Gain|95%)", table)]
        assert len(kept) > 6
        assert {table.replace("†", "*") for table in kept} <= {table.replace("†", "*") for table in tables(now)}
    rows = [row | {"over_seeds": {"bleu": row["over_seeds"]["bleu"]}} for row in rows]
    for number, then in enumerate((json.loads(out.with_name("tags.json").read_bytes()), rows), 1):
        assert within(then, json.loads(api.report(out, "json", table=number))) == then


def test_it_opens_whole_and_reading_changes_nothing(out):
    before, rows = contents(out), json.loads((out / "results.json").read_bytes())
    check_both_tables(out, rows)
    assert list(mtsweep.load_results(out).bleu) == [row["bleu"] for row in rows]
    assert "4 of 4 cells done" in api.status(out)
    assert "step 150/150" in api.logs(out)
    assert "<img" in api.report(out, "html")
    assert "line" in api.examples(out, {"pretrain": "JASS", "seed": 2})
    assert tracked_runs(shown(out))[-1].metrics["bleu"] == rows[-1]["bleu"]
    translated = mtsweep.Translator(out / rows[-1]["model"]).translate(stored_lines(out.with_name("test.ja")))
    assert translated == stored_lines(out / rows[-1]["hypotheses"])
    model = json.loads(out.with_name("tags.json").read_bytes())[-1]["model"]
    assert "Features of syntax_wals" in api.explain(out / model, lines=1)
    assert contents(out) == before


def test_a_migration_loses_nothing_even_to_clean(out):
    before, rows = contents(out / "store"), json.loads((out / "results.json").read_bytes())
    assert api.clean(out, lambda _: True) == 0
    assert History.open(out).store.header()["format"] == 2
    del before[out / "store" / "store.json"]
    assert before.items() <= contents(out).items()
    check_both_tables(out, rows)


def test_a_migration_that_is_cut_short_is_done_again(out, monkeypatch):
    rows, save = json.loads((out / "results.json").read_bytes()), History.save

    def die_after_one(history, table):
        save(history, table)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(History, "save", die_after_one)
        api.clean(out, lambda _: True)
    check_both_tables(out, rows)
    api.clean(out, lambda _: True)
    assert History.open(out).numbers == [1, 2]
    check_both_tables(out, rows)


def test_a_run_goes_on_from_its_models_and_parses(out):
    rows = json.loads((out / "results.json").read_bytes())
    as_before = {"compare.test": "bootstrap", "decoding.length_penalty": 1}
    again = results(run_in_process(plan_sweep(out.with_name("tags.yaml"), out, as_before), done := []))
    assert "train" not in done
    assert [row["bleu"] for row in again] == [
        row["bleu"] for row in json.loads(out.with_name("tags.json").read_bytes())
    ]

    shorter = {"pretraining.max_steps": 4, "training.max_steps": 4, "search": {}, "sweep.seed": 1}
    run_in_process(plan_sweep(out.with_name("jass.yaml"), out, shorter), done)
    assert "pretrain" in done
    assert "parse" not in done
    check_both_tables(out, rows)


def test_ui_shows_it(out, program):
    from mlflow import MlflowClient

    rows = json.loads((out / "results.json").read_bytes())
    with background(program, "ui", out, "--port", free_port(), stdout=subprocess.PIPE) as ui:
        assert ui.stdout.readline().startswith("http://127.0.0.1:")
    client = MlflowClient(f"sqlite:///{out}/mlflow/mlflow.db")
    current = "tags.`mtsweep.superseded` = 'false' and tags.`mtsweep.kind` = 'train'"
    runs = client.search_runs([client.get_experiment_by_name("jass").experiment_id], current)
    assert sorted(run.data.metrics["bleu"] for run in runs) == sorted(row["bleu"] for row in rows)
