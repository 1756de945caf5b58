"""Finished work outlasts trial runs, `clean`, deleted files and damage."""

import json
import re
import shlex
import shutil

import pytest
from sacrebleu import corpus_chrf
from sweeps import entries, results, run_in_process, shown, stored

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.results.history import History
from mtsweep.orchestrator.spec.file import parse_yaml

ONE_CELL = {"sweep.pretrain": "none"}


def trainings(out):
    return len(list(out.glob("store/train/*")))


def scores(out, table=None):
    return [(row["status"], row["chrf"], row["p_value"]) for row in json.loads(api.report(out, "json", table=table))]


def test_each_table_stays_listed_until_it_is_dropped(run_here, mtsweep):
    out = run_here()[0].store.out
    first = api.report(out)
    run_here(ONE_CELL | {"sweep.size": 50})
    run_here(ONE_CELL | {"sweep.size": 50, "resources.cpus": 2})  # the same table
    *listed, _, changes = mtsweep("history", out).stdout.splitlines()[2:]
    assert [line.split("|")[1].strip() for line in listed] == ["1", "2 (shown)"]
    assert changes.startswith("- Table 2: `--set sweep.pretrain=none --set sweep.size=50")
    assert "--set sweep.size=50" in api.report(out)

    assert api.clean(out, lambda _: True) == 0
    assert mtsweep("report", out, "--table", 1).stdout == first
    api.drop_table(out, 1)
    assert "Add --yes" in mtsweep("clean", out, input="y\n").stdout
    assert trainings(out) == 3
    mtsweep("clean", out, "--yes")
    assert trainings(out) == 1
    assert run_here(ONE_CELL | {"sweep.size": 50})[1] == []
    with pytest.raises(InputError, match="there is no table 1"):
        api.report(out, table=1)


def test_a_killed_trial_run_and_clean_leave_the_finished_table(run_here, planned):
    def killed(scheduler):
        raise KeyboardInterrupt

    out = run_here()[0].store.out
    with pytest.raises(KeyboardInterrupt):
        run_in_process(planned({"training.max_steps": 5}), executor=killed)
    api.clean(out, lambda _: True)
    assert run_here()[1] == []
    assert all(row["model"] for row in results(shown(out)))
    assert History.open(out).numbers == [1, 2]


def test_another_spec_of_the_same_name_takes_nothing_away(run_here, spec):
    out, text = run_here(ONE_CELL)[0].store.out, spec.read_text()
    spec.write_text(text.replace("size: [100]", "size: [60]"))
    run_here(ONE_CELL)
    api.clean(out, lambda _: True)
    spec.write_text(text)
    assert run_here(ONE_CELL)[1] == []


@pytest.mark.parametrize("deleted", ["*train/*/*/weights.npz", "encode", "*train", "[a-su-z]*/*/*/*.*"])
def test_scores_outlast_files_that_were_deleted_for_space(run_here, deleted):
    out = run_here({"decoding.beam": 5})[0].store.out
    before, paths = scores(out), list(out.glob(f"store/{deleted}"))
    assert paths
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert scores(out) == before
    assert not {"pretrain", "train"} & set(run_here({"decoding.beam": 5})[1])
    assert scores(out) == before

    sweep, _ = run_here({"decoding.beam": 5}, restore=True)
    assert all(row["model"] for row in results(sweep))
    assert (scores(out), History.open(out).numbers) == (before, [1])


def test_a_step_whose_input_was_deleted_makes_it_again(run_here):
    out = run_here()[0].store.out
    shutil.rmtree(out / "store" / "pretrain")
    sweep, done = run_here({"sweep.size": 50})
    assert "pretrain" in done
    assert {row["status"] for row in results(sweep)} == {"done"}


@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_results_file_of_the_users_is_left_alone(run_here, spec, earlier_run):
    out = spec.with_name("out")
    run_here(ONE_CELL) if earlier_run else out.mkdir()
    (out / "results.json").write_text("[1]")
    with pytest.raises(InputError, match=r"results\.json is not as mtsweep wrote it"):
        run_here()
    assert (out / "results.json").read_text() == "[1]"
    assert (out / "store").exists() == earlier_run


def test_a_refused_run_leaves_the_folder_showing_what_it_showed(run_here, spec):
    out = run_here(ONE_CELL)[0].store.out
    before = (api.history(out), (out / "results.json").read_bytes())
    with pytest.raises(InputError, match="--cpus"):
        api.run(spec, out, changes={"name": "new", "sweep.size": 50}, cpus=0)
    with pytest.raises(InputError, match="more than the 300 lines"):
        run_here({"sweep.size": 301})
    assert (api.history(out), (out / "results.json").read_bytes()) == before


def test_a_stray_file_is_no_part_of_a_step(run_here, spec):
    sweep, _ = run_here(ONE_CELL)
    (row,), hypotheses = results(sweep), stored(sweep, sweep.plan.cells[0].evaluations[0].hypotheses)
    shutil.copy(spec.with_name("test.ja"), hypotheses.folder / "source.txt")
    for kind in ("detect", "score", "tables"):
        shutil.rmtree(sweep.store.out / "store" / kind)
    (again,) = results(run_here(ONE_CELL)[0])
    assert (again["output_languages"], again["chrf"]) == (row["output_languages"], row["chrf"])


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"attempt": 1}', None], ids=["empty", "list", "part", "a digit"])
def test_a_damaged_manifest_changes_no_number(run_here, damage):
    sweep, _ = run_here()
    out, before = sweep.store.out, results(sweep)
    for entry in (*entries(sweep, "score"), *entries(sweep, "train")):
        path = entry.folder.with_name("manifest.json")
        path.write_bytes(path.read_bytes().replace(b'"score": ', b'"score": 1') if damage is None else damage)
    assert results(shown(out)) == before
    assert run_here()[1] == []
    assert results(shown(out)) == before


def test_a_damaged_table_is_named_and_mended(run_here):
    out = run_here(ONE_CELL)[0].store.out
    before, (path,) = scores(out), out.glob("store/tables/*.json")
    path.write_bytes(path.read_bytes().replace(b'"score":', b'"score":1'))
    with pytest.raises(OSError, match="has changed since it was stored"):
        api.report(out)
    with pytest.raises(InputError, match="table 1 is damaged"):
        api.clean(out, lambda _: True)
    assert run_here(ONE_CELL)[1] == []
    assert scores(out) == before


def test_a_model_decodes_as_its_cell_did(run_here, spec):
    sweep, _ = run_here({"sweep": {"task": "ja-en", "decoding.beam": [1, 5]}, "training.max_steps": 12})
    out, source, written = sweep.store.out, stored_lines(spec.with_name("test.ja")), []
    for row in results(sweep):
        written.append(stored_lines(out / row["hypotheses"]))
        assert api.Translator(out / row["model"]).translate(source) == written[-1]
    assert written[0] != written[1]
    assert trainings(out) == 1


def test_blank_references_are_left_out_of_a_sweeps_scores(run_here, spec):

    references = stored_lines(spec.with_name("test.en"))
    write_lines(spec.with_name("test.en"), ["", *references[1:]])
    sweep, _ = run_here(ONE_CELL | {"training.max_steps": 30})
    (row,) = results(sweep)
    assert row["chrf"] == corpus_chrf(stored_lines(sweep.store.out / row["hypotheses"])[1:], [references[1:]]).score
    assert "blank" in api.report(sweep.store.out)


def test_the_recorded_changes_can_be_typed_back(run_here):
    changes = ONE_CELL | {"scoring.also": ["chrf++", "ter"], "name": "1e3", "training": {"learning_rate": 1e-5}}
    changes |= {"published.source": "it's `a` | b: $HOME"}
    out = run_here(changes)[0].store.out
    for text in (api.history(out), api.report(out)):
        words = shlex.split(re.search("`` (--set .*) ``$", text, re.M)[1])
        typed = (word.partition("=") for word in words[1::2])
        assert {name: parse_yaml(value, name) for name, _, value in typed} == changes
