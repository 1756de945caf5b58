"""The store: in object storage, as an earlier release wrote it, on a full disk, and when it is cleaned."""

import json
import pickle
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from views import tracked_runs

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines
from mtsweep.models.translator import Translator
from mtsweep.orchestrator import api
from mtsweep.orchestrator.evidence.results import results
from mtsweep.orchestrator.state import Snapshot
from mtsweep.orchestrator.storage import bucket as leases
from mtsweep.orchestrator.storage import local_folder
from mtsweep.orchestrator.store import Store


def outputs(state):
    return [state[evaluation.hypotheses].content() for cell in state.plan.cells for evaluation in cell.evaluations]


def test_a_store_of_the_first_format_opens_whole(tmp_path):
    """The archive is a finished sweep on synthetic text, as commit d117d67 wrote it, with its test source."""
    with tarfile.open(Path(__file__).with_name("stores") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    then, now = json.loads((tmp_path / "results.json").read_bytes()), json.loads(api.report(tmp_path, "json"))
    assert [{name: row[name] for name in then[0]} for row in now] == then
    assert f"{then[1]['bleu']:.1f}" in api.report(tmp_path)
    assert "2 of 2 cells done" in api.status(tmp_path)
    assert "step 150/150" in api.logs(tmp_path)
    assert tracked_runs(Snapshot.open(tmp_path))[-1].metrics["bleu"] == then[1]["bleu"]
    assert api.clean(tmp_path, lambda _: True) == 0
    translated = Translator(tmp_path / then[0]["model"]).translate(stored_lines(tmp_path / "source.ja"))
    assert translated == stored_lines(tmp_path / then[0]["hypotheses"])


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.3)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)


def test_a_sweep_in_a_bucket_is_that_in_a_folder(
    run_here, run_state, spec, bucket, quick_leases, tmp_path, monkeypatch
):
    one = {"sweep.pretrain": "none", "data.monolingual": {}, "tasks": {}, "data.parallel.en-it": {}}
    state = run_state(api.prepare(spec, bucket, one)[0])
    assert outputs(state) == outputs(run_here(one)[0])
    report, (row,) = api.report(bucket), results(state)

    monkeypatch.setenv("MTSWEEP_CACHE", str(tmp_path / "another node"))
    assert pickle.loads(pickle.dumps(state.store)).out.is_relative_to(tmp_path / "another node")
    assert api.report(bucket) == report
    assert "step 4/4" in api.logs(bucket)
    assert not list(tmp_path.glob("another node/**/values.npy"))  # only what was needed has been fetched
    assert Translator(local_folder(f"{bucket}/{row['model']}")).translate(["猫"])

    state.store.storage.write(row["hypotheses"], b"cut")
    run_state(api.prepare(spec, bucket, one)[0], done := [])
    assert done == ["translate"]


def test_a_lease_keeps_out_another_node_until_its_holder_dies(bucket, quick_leases, tmp_path, monkeypatch):
    first = Store(bucket)
    monkeypatch.setenv("MTSWEEP_CACHE", str(tmp_path / "another node"))
    second = Store(bucket)
    with first.writing():
        assert second.is_being_written()
        with pytest.raises(InputError, match="another mtsweep is working in s3://"), second.writing():
            pass
        lease = first.storage.read("store/lease")
    first.storage.write("store/lease", lease)  # as kill -9 leaves it
    assert not second.is_being_written()
    with second.writing():
        assert first.is_being_written()


@pytest.mark.parametrize("address", ["s3://key:secret@bucket/a", "s3://bucket/a?secret=1", "gs://bucket/secret"])
def test_an_address_with_more_than_a_bucket_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="s3://BUCKET/PREFIX") as refusal:
        Store(address)
    assert "secret" not in str(refusal.value)


def test_clean_removes_only_what_no_sweep_uses(run_here):
    run_here({"name": "other", "sweep.size": 70})
    run_here({"sweep.size": 50})
    state, _ = run_here()
    out, said = state.store.out, []
    assert api.clean(out, lambda description: said.append(description)) == 0
    assert "other, toy" in said[0]
    assert "| train        | 2 " in said[0]
    assert len(list(out.glob("store/train/*"))) == 6

    (vocabulary,) = out.glob("store/vocabulary/*")
    shutil.move(vocabulary, out / "aside")  # the trainings cannot be told now, and would be of use again
    api.clean(out, lambda _: True)
    assert len(list(out.glob("store/train/*"))) == 6
    shutil.move(out / "aside", vocabulary)

    assert api.clean(out, lambda _: True) > 100_000
    assert len(list(out.glob("store/train/*"))) == 4
    assert run_here()[1] == run_here({"name": "other", "sweep.size": 70})[1] == []


def test_a_refused_run_leaves_each_sweep_its_last_plan(run_here, spec):
    run_here({"sweep.pretrain": "none"})
    store = run_here({"sweep.pretrain": "none", "name": "other", "sweep.size": 70})[0].store
    before = store.all_plans()
    for name in ("toy", "new"):
        with pytest.raises(InputError, match="--cpus"):
            api.run(spec, store.out, changes={"name": name, "sweep.size": 50}, cpus=0)
    assert sorted(store.all_plans(), key=repr) == sorted(before, key=repr)
    assert api.report(store.out).startswith("# other")


def test_clean_asks_first(run_here, mtsweep):
    run_here({"sweep.pretrain": "none", "sweep.size": 50})
    out = run_here({"sweep.pretrain": "none"})[0].store.out
    assert "Add --yes" in mtsweep("clean", out, input="y\n").stdout
    assert len(list(out.glob("store/train/*"))) == 2
    mtsweep("clean", out, "--yes")
    assert len(list(out.glob("store/train/*"))) == 1


def test_a_trial_that_runs_out_of_memory_fails_alone(run_here):
    state, _ = run_here({"sweep": {"task": "ja-en", "model.feed_forward": [64, 10**15]}})
    assert [row["status"] for row in results(state)] == ["done", "failed"]
    assert "allocate memory" in api.status(state.store.out)
    assert "allocate memory" in tracked_runs(state)[-1].error


FULL_DISK = """
import subprocess, sys
from mtsweep.orchestrator import api, cli
from mtsweep.orchestrator.running.execution import Machine, execute, shard_steps

def run(state):
    ready = (step for step in state.plan.steps.values() if state.key(step))
    steps = (part for step in ready for part in (*shard_steps(state, step), step))
    return [failure.cause for part in steps if (failure := execute(state, part, Machine(checkpoint_seconds=0)))]

spec, out, copy = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "none", out], check=True)
for size in range(400, 3000, 300):
    subprocess.run(["mount", "-o", f"remount,size={size}k", out], check=True)
    state = api.prepare(spec, out, {})[0]
    with state.store.writing():
        print(*run(state)[:1])
subprocess.run(f"cat /dev/zero > '{out}/filler'", shell=True, capture_output=True)
print("status", cli.main(["run", spec, "--out", out]))
subprocess.run(["cp", "-r", f"{out}/store", copy], check=True)
"""


def test_a_full_disk_loses_nothing(run_here, spec, namespaces, tmp_path):
    for name in ("small", "copy"):
        (tmp_path / name).mkdir()
    command = [*namespaces, sys.executable, "-c", FULL_DISK, spec, tmp_path / "small", tmp_path / "copy"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.count("OSError") > 2
    assert done.stdout.endswith("status 1\n")
    assert "mtsweep: [Errno 28] No space left on device" in done.stderr
    assert outputs(api.prepare(spec, tmp_path / "copy", {})[0]) == outputs(run_here()[0])
