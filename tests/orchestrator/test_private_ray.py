"""The Ray that a run starts for itself, on machines and in terminals that do not behave."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from processes import alive, background, wait_for

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.running.capacity import Capacity, NodeType
from mtsweep.orchestrator.spec.settings import ResourceSettings

UNUSABLE_GPU = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "99"}


def test_a_gpu_that_torch_cannot_use_is_left_alone(spec, mtsweep, tmp_path):
    environment, out = os.environ | UNUSABLE_GPU, tmp_path / "out"
    command = ["run", spec, "--out", out, "--cpus", 1, "--set", "sweep.pretrain=none"]
    refusal = mtsweep(*command, "--set", "resources.gpus=1", env=environment, status=2).stderr
    assert "resources.gpus: Ray reports a GPU that torch cannot use" in refusal
    assert "Training on the CPU" in mtsweep(*command, env=environment).stderr
    (row,) = json.loads((out / "results.json").read_bytes())
    assert (row["status"], row["environment"]["device"]) == ("done", "cpu")


def test_such_a_gpu_does_not_limit_the_trials_at_once():
    mac = NodeType(8, 1, gpu_problem="on mac, torch finds no CUDA device")
    for wanted in (ResourceSettings(), ResourceSettings(gpu_memory=24)):
        assert Capacity([mac]).request(wanted, memory=1) == ({"CPU": 1, "GPU": 0}, 8)
    mixed = Capacity([mac, NodeType(8, 1)])
    assert mixed.request(ResourceSettings(gpus=0)) == ({"CPU": 1, "GPU": 0}, 16)
    with pytest.raises(InputError, match=r"on mac, torch finds no CUDA device.*--num-gpus=0"):
        mixed.request(ResourceSettings())


@pytest.mark.parametrize(("caller", "ending"), [("command", signal.SIGHUP), ("python", signal.SIGKILL)])
def test_a_driver_that_dies_in_a_training_leaves_nothing(spec, program, short_folder, tmp_path, caller, ending):
    out = tmp_path / "out"
    changes = {"sweep.pretrain": "MASS", "pretraining.max_steps": 999_999, "resources.checkpoint_seconds": 0.5}
    code = f"from mtsweep.orchestrator import api; api.run({str(spec)!r}, {str(out)!r}, changes={changes}, cpus=1)"
    options = [f"--set={name}={value}" for name, value in changes.items()]
    commands = {
        "command": [program, "run", spec, "--out", out, "--cpus", 1, *options],
        "python": [sys.executable, "-c", code],
    }
    environment = os.environ | {"RAY_TMPDIR": str(short_folder)}
    with background(*commands[caller], env=environment, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: run.poll() is not None or list(out.rglob("checkpoint.npz")))
        family = [run, *run.children(recursive=True)]
        try:
            assert any(process.cmdline()[0].startswith("ray::") for process in alive(family))
            if ending == signal.SIGHUP:
                os.killpg(run.pid, ending)  # as a terminal does when it closes
            else:
                run.kill()
            wait_for(lambda: not alive(family), seconds=60)
        finally:
            for process in alive(family):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    assert not list(short_folder.iterdir())


def test_a_ray_that_does_not_start_in_time_is_a_message(spec, mtsweep, short_folder, tmp_path):
    environment = os.environ | {"RAY_gcs_server_port_wait_time_s": "0", "RAY_TMPDIR": str(short_folder)}
    errors = mtsweep("run", spec, "--out", tmp_path / "out", env=environment, status=1).stderr
    assert errors.splitlines()[-1].startswith("mtsweep: Ray did not start: ")
    assert not list(short_folder.iterdir())


COLLECTING_THREAD = """
import gc, threading, time
from mtsweep.orchestrator.running.cluster import ray_session

def litter(results):
    while results:
        cycle = [results.pop()]
        cycle.append(cycle)
        del cycle
        [[] for _ in range(5000)]  # enough to start the collector
        time.sleep(0.0001)

with ray_session(None, 1):
    import ray
    threading.Thread(target=litter, args=([ray.put(0) for _ in range(3000)],), daemon=True).start()
print("went on, collecting:", gc.isenabled())
"""


def test_a_run_outlives_ray_though_another_thread_collects_rays_objects():
    done = subprocess.run([sys.executable, "-c", COLLECTING_THREAD], capture_output=True, text=True, timeout=300)
    assert done.stdout == "went on, collecting: True\n", done.stderr
