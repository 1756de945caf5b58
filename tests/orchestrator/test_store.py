"""The store: in object storage, and on a full disk."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from sweeps import results, run_in_process, shown, stored, tracked_runs

from mtsweep.datasets.errors import InputError
from mtsweep.models.translator import Translator
from mtsweep.orchestrator import api
from mtsweep.orchestrator.planning.planner import plan_sweep
from mtsweep.orchestrator.store import bucket as leases
from mtsweep.orchestrator.store.model_folders import local_folder
from mtsweep.orchestrator.store.store import Store


def outputs(state):
    return [
        stored(state, evaluation.hypotheses).content() for cell in state.plan.cells for evaluation in cell.evaluations
    ]


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.3)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)


def test_a_sweep_in_a_bucket_is_that_in_a_folder(run_here, spec, bucket, quick_leases, tmp_path, monkeypatch):
    one = {"sweep.pretrain": "none", "data.monolingual": {}, "tasks": {}, "data.parallel.en-it": {}}
    state = run_in_process(plan_sweep(spec, bucket, one))
    assert outputs(state) == outputs(run_here(one)[0])
    report, (row,) = api.report(bucket), results(state)

    monkeypatch.setenv("MTSWEEP_CACHE", str(tmp_path / "another node"))
    assert pickle.loads(pickle.dumps(state.store)).out.is_relative_to(tmp_path / "another node")
    assert api.report(bucket) == report
    assert "step 4/4" in api.logs(bucket)
    assert not list(tmp_path.glob("another node/**/values.npy"))  # only what was needed has been fetched
    assert Translator(local_folder(f"{bucket}/{row['model']}")).translate(["猫"])

    state.store.storage.write(row["hypotheses"], b"cut")
    run_in_process(plan_sweep(spec, bucket, one), done := [])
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


def test_a_trial_that_runs_out_of_memory_fails_alone(run_here):
    state, _ = run_here({"sweep": {"task": "ja-en", "model.feed_forward": [64, 10**15]}})
    assert [row["status"] for row in results(state)] == ["done", "failed"]
    assert "allocate memory" in api.status(state.store.out)
    assert "allocate memory" in tracked_runs(state)[-1].error


FULL_DISK = """
import subprocess, sys
from sweeps import run_in_process
from mtsweep.orchestrator import cli
from mtsweep.orchestrator.graph.job import Machine
from mtsweep.orchestrator.graph.step import Place
from mtsweep.orchestrator.planning.planner import plan_sweep
from mtsweep.orchestrator.running.tasks import perform

def execute(scheduler):
    while task := scheduler.take(*Place):
        ended = perform(task, scheduler.store, Machine(checkpoint_seconds=0))
        print(*(outcome for outcome in ended.values() if not isinstance(outcome, str)))
        scheduler.finish(task, ended)

spec, out, copy = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "none", out], check=True)
for size in range(400, 3000, 300):
    subprocess.run(["mount", "-o", f"remount,size={size}k", out], check=True)
    try:
        run_in_process(plan_sweep(spec, out), executor=execute)
    except OSError as error:
        print(repr(error))
subprocess.run(f"cat /dev/zero > '{out}/filler'", shell=True, capture_output=True)
print("status", cli.main(["run", spec, "--out", out]))
subprocess.run(["cp", "-r", f"{out}/store", copy], check=True)
"""


def test_a_full_disk_loses_nothing(run_here, spec, namespaces, tmp_path):
    for name in ("small", "copy"):
        (tmp_path / name).mkdir()
    command = [*namespaces, sys.executable, "-c", FULL_DISK, spec, tmp_path / "small", tmp_path / "copy"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=Path(__file__).parent)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("OSError") > 2
    assert done.stdout.endswith("status 1\n")
    assert "mtsweep: [Errno 28] No space left on device" in done.stderr
    assert outputs(shown(tmp_path / "copy")) == outputs(run_here()[0])
