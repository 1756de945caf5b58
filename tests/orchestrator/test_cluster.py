"""Several Ray nodes on this machine, and the cluster files."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import psutil
import pytest
from processes import background, wait_for
from ray.autoscaler._private.local.config import prepare_local
from ray.autoscaler._private.util import prepare_config
from ruamel.yaml import YAML
from sweeps import shown, stored

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.running.capacity import Capacity, NodeType
from mtsweep.orchestrator.running.cluster import private_ray_environment
from mtsweep.orchestrator.spec.settings import ResourceSettings

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def test_trials_ask_for_what_the_declared_nodes_have():
    head = [NodeType(16, 0)]
    assert Capacity(head).request(ResourceSettings()) == ({"CPU": 1, "GPU": 0}, 16)
    cloud = Capacity.of(head, YAML(typ="safe").load(ROOT / "clusters" / "aws-spot.yaml"))
    assert cloud.request(ResourceSettings()) == ({"CPU": 1, "GPU": 1}, 8)
    assert cloud.request(ResourceSettings(cpus=2, gpus=0.3)) == ({"CPU": 2, "GPU": 0.3}, 24)
    for wanted in (ResourceSettings(cpus=9), ResourceSettings(cpus=17, gpus=0)):
        with pytest.raises(InputError, match="nodes have 16 CPUs and 0 GPUs; 8 CPUs and 1 GPUs"):
            cloud.request(wanted)


def test_small_trials_share_a_card_by_their_memory(planned):
    card, wanted = Capacity([NodeType(16, 1)]), ResourceSettings(gpu_memory=24)
    changes = {"sweep": {"task": "ja-en", "training.batch_tokens": [500, 6000, 25_000]}, "model": {}}
    changes["model.preset"] = "base"
    plan = planned(changes).plan
    asked = [card.request(wanted, plan.nodes[cell.training.id].cost.memory) for cell in plan.cells]
    assert [(request["GPU"], at_once) for request, at_once in asked] == [(1 / 8, 8), (1 / 2, 2), (1, 1)]
    assert card.request(ResourceSettings(), 1)[0]["GPU"] == 1
    with pytest.raises(InputError, match="have room for 1"):
        card.check(ResourceSettings(gpus=0.5, pretraining_workers=2))


def test_a_pretraining_on_two_workers_is_that_on_one(spec, mtsweep, run_here, tmp_path):
    changes = {"sweep.pretrain": "MASS", "pretraining.max_steps": 20, "pretraining.dropout": 0}
    options = [f"--set={name}={value}" for name, value in (changes | {"resources.pretraining_workers": 2}).items()]
    mtsweep("run", spec, "--out", tmp_path / "two", "--cpus", 2, *options)
    one, two = (
        stored(state, state.plan.cells[0].pretraining).manifest
        for state in (run_here(changes)[0], shown(tmp_path / "two"))
    )
    assert two.environment["world_size"] == 2
    assert two.info["seen"] == one.info["seen"]
    assert two.info["curve"][-1]["train_loss"] == pytest.approx(one.info["curve"][-1]["train_loss"], rel=1e-3)


def test_a_labs_machines_that_are_still_joining_are_not_taken_to_lack_gpus():
    config, _ = prepare_local(YAML(typ="safe").load(ROOT / "cluster.yaml"))  # as `ray up` leaves it on the head
    starting = Capacity.of([NodeType(16, 0)], config)
    assert starting.request(ResourceSettings(gpus=1)) == ({"CPU": 1, "GPU": 1}, 2)
    with pytest.raises(InputError, match="have not joined yet"):
        starting.request(ResourceSettings())
    both_lost = Capacity.of([NodeType(16, 0)], config, lost=[NodeType(8, 2)] * 3)  # one of them twice
    assert both_lost.request(ResourceSettings()) == ({"CPU": 1, "GPU": 1}, 4)
    with pytest.raises(InputError, match="asks for 1 CPUs and 1 GPUs"):
        Capacity.of([NodeType(16, 0)] * 3, config).request(ResourceSettings(gpus=1))


@pytest.mark.parametrize("name", ["cluster.yaml", "clusters/aws-spot.yaml"])
def test_the_cluster_files_fit_rays_schema_and_stay_private(name):
    config = YAML(typ="safe").load(ROOT / name)
    jsonschema.validate(
        config, json.loads(distribution("ray").locate_file("ray/autoscaler/ray-schema.json").read_text())
    )
    head = config["head_start_ray_commands"][-1]
    assert config["auth_mode"] == "token"
    assert "RAY_enable_autoscaler_v2=0" in head  # the one that the tests run
    assert all((ROOT / mounted).exists() for mounted in config["file_mounts"].values())
    assert config["file_mounts"] == YAML(typ="safe").load(ROOT / "cluster.yaml")["file_mounts"]
    assert "--dashboard-host=127.0.0.1" in head
    assert "security_group" not in config["provider"]
    with_defaults = prepare_config(config)  # whose own set-up would install a nightly Ray
    for role in ("head", "worker"):
        assert with_defaults[f"{role}_setup_commands"] == config["setup_commands"]
    assert config["setup_commands"][0].startswith("bash ~/mtsweep/clusters/install.sh ")


@contextmanager
def cluster(home):
    """Yields the head's address, the environment that joins it, and a function that adds a node of one CPU."""
    environment = os.environ | private_ray_environment(home)
    with ExitStack() as nodes:

        def start(*arguments, before=(), **variables):
            command = [*before, sys.executable, Path(__file__).with_name("ray_node.py"), *arguments]
            node = nodes.enter_context(background(*command, env=environment | variables, stdout=subprocess.PIPE))
            return node, node.stdout.readline().strip()

        _, address = start("head", home)
        assert address.startswith("127.0.0.1:")
        yield address, environment, lambda **options: start(address, **options)[0]


def test_a_sweep_in_a_bucket_outlives_a_worker_node(spec, program, bucket, short_folder, run_here):
    home = short_folder
    changes = {
        "sweep.pretrain": "none",
        "data.monolingual": {},
        "training": {"max_steps": 400, "batch_tokens": 200, "dropout": 0.1, "patience": 99},
        "resources.checkpoint_seconds": 0.5,
    }
    options = [word for name, value in changes.items() for word in ("--set", f"{name}={json.dumps(value)}")]
    with cluster(home) as (address, environment, add):
        workers = [add(MTSWEEP_CACHE=str(home / name)) for name in "ab"]
        command = [program, "run", spec, "--out", bucket, "--address", address, *options]
        with background(*command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            found = wait_for(
                lambda: run.poll() is not None or list(home.glob("*/stores/*/store/train/*/checkpoint.npz"))
            )
            assert run.poll() is None, run.stderr.read()
            wait_for(lambda: any("step 150/" in log.read_text() for log in found[0].parent.glob("log.txt")))
            kill_node(workers["ab".index(found[0].relative_to(home).parts[0])])
            printed, errors = run.communicate(timeout=300)
        assert run.returncode == 0, errors
    assert "resumed from step" in api.logs(bucket)
    assert "not-to-be-shown" not in printed + errors
    disturbed, undisturbed = shown(bucket), run_here(changes)[0]
    training = disturbed.plan.cells[0].training
    assert stored(disturbed, training).content() == stored(undisturbed, training).content()
    assert not [name for name in disturbed.store.storage.sizes("store") if "checkpoint" in name]


def kill_node(node):
    for process in [node, *node.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_a_node_without_the_store_or_knp_is_found_before_any_work(spec, mtsweep, short_folder, namespaces, tmp_path):
    out, programs = tmp_path / "out", tmp_path / "programs"
    for folder in (out, programs):
        folder.mkdir()
    shutil.copy(ROOT / "tests" / "datasets" / "knp_toy.py", programs)
    toy = [sys.executable, "-S", str(programs / "knp_toy.py")]
    knp = [f"data.knp.{name}_command={shlex.join([*toy, name, str(tmp_path)])}" for name in ("juman", "knp")]
    options = [word for change in ("data.parser=knp", "sweep.pretrain=JASS", *knp) for word in ("--set", change)]
    with cluster(short_folder) as (address, environment, add):
        for hidden in (out, programs):
            add(before=[*namespaces, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden])
        command = ["run", spec, "--out", out, "--address", address, *options]
        problems = mtsweep(*command, env=environment, status=2).stderr
        assert f"does not see the store at {out}. Give --out a folder that every node mounts" in problems
        assert "knp_toy.py" in problems
        assert not (out / "store" / "read").exists()
        assert "asks for 2 CPUs" in mtsweep(*command, "--set", "resources.cpus=2", env=environment, status=2).stderr


def test_parsing_outlives_its_node_and_keeps_the_finished_shards(program, mtsweep, short_folder, tmp_path):
    out, text = tmp_path / "out", tmp_path / "text"
    write_lines(text, (f"私は{number}番の駅で本を買った。" for number in range(60_000)))
    with cluster(short_folder) as (address, environment, add), text.open() as stdin:
        first, pipes = add(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with background(
            program, "parse", "--out", out, "--address", address, env=environment, stdin=stdin, **pipes
        ) as run:
            (finished,) = wait_for(lambda: list(out.glob("store/parse/*/manifest.json")))
            before = finished.read_bytes()
            kill_node(first)
            add()
            printed, errors = run.communicate(timeout=300)
    assert run.returncode == 0, errors
    assert finished.read_bytes() == before
    assert printed == mtsweep("parse", input=text.read_text("utf-8")).stdout


def test_a_node_that_joins_late_without_the_store_stops_the_run(spec, program, short_folder, namespaces, tmp_path):
    (out := tmp_path / "out").mkdir()
    with cluster(short_folder) as (address, environment, add):
        first = add()
        command = [program, "run", spec, "--out", out, "--address", address, "--set", "pretraining.max_steps=9999"]
        with background(*command, env=environment, stderr=subprocess.PIPE) as run:
            wait_for(lambda: list(out.glob("store/pretrain/*/log.txt")))
            add(before=[*namespaces, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', out])
            kill_node(first)
            errors = run.communicate(timeout=300)[1]
    assert (run.returncode, "Traceback" in errors) == (1, False)
    assert f"does not see the store at {out}" in errors


AUTOSCALED = """
set -ex
ip link set lo up
ray start --head --num-cpus 0 --include-dashboard false --autoscaling-config driver/ray_bootstrap_config.yaml \\
    --object-store-memory 80000000 --temp-dir $PWD/r
HOME=$PWD/driver mtsweep run "$0" --out out --address 127.0.0.1:6379 --set "$1" --set "$2"
ray status --address 127.0.0.1:6379 > status
"""


def test_pending_trials_make_the_autoscaler_add_nodes(spec, namespaces, short_folder):
    """Ray's own autoscaler, with the provider that starts nodes on this machine."""
    if not shutil.which("ip"):
        pytest.skip("needs ip")
    kinds = {
        "head": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {"resources": {"CPU": 1, "object_store_memory": 80_000_000}, "node_config": {}, "max_workers": 2},
    }
    config = {"cluster_name": "test", "max_workers": 2, "available_node_types": kinds, "head_node_type": "head"}
    config["provider"] = {"type": "fake_multinode"} | dict.fromkeys(
        ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"), True
    )
    config |= {"auth": {}, "docker": {}, "file_mounts": {}, "cluster_synced_files": [], "idle_timeout_minutes": 5}
    config |= {f"{name}_commands": [] for name in ("head_start_ray", "worker_start_ray", "worker_setup")}
    (short_folder / "driver").mkdir()
    (short_folder / "driver" / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    environment = os.environ | private_ray_environment(short_folder) | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    environment |= {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1", "RAY_enable_autoscaler_v2": "0"}
    changes = ["sweep={task: ja-en, seed: [1, 2]}", "training.max_steps=100"]
    private = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command = [*namespaces, *private, "bash", "-c", AUTOSCALED, spec, *changes]
    done = subprocess.run(command, cwd=short_folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "2 worker" in (short_folder / "status").read_text()


# Stands in for the srun of Slurm 22.05, on a job of one node.
SRUN = """\
#!/bin/bash
if [[ $1 = --cpus-per-task=* ]]; then echo "$1" > asked; shift; fi
exec "$@"
"""


def test_the_slurm_script_fills_a_table(spec, namespaces, short_folder):
    (short_folder / "srun").write_text(SRUN)
    (short_folder / "srun").chmod(0o755)
    environment = os.environ | private_ray_environment(short_folder) | {"RAY_TMPDIR": str(short_folder)}
    environment |= {"PATH": f"{short_folder}:{BIN}:{os.environ['PATH']}"}
    del environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]  # which forbids joining; the job has a network to itself
    environment |= {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "1", "SLURM_CPUS_PER_TASK": "2"}
    private = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    boot = ["bash", "-ec", 'ip link set lo up; hostname localhost; bash "$@"; true', "boot"]
    job = [ROOT / "clusters" / "slurm.sh", spec, "--out", "out", "--only", "pretrain=none"]
    command = [*namespaces, *private, *boot, *job]
    done = subprocess.run(command, cwd=short_folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert (short_folder / "asked").read_text() == "--cpus-per-task=2\n"
    assert json.loads((short_folder / "out" / "results.json").read_bytes())[0]["status"] == "done"


def test_doctor(spec, mtsweep, tmp_path):
    before = set(tmp_path.iterdir())
    wants_knp = ["--set", "data.parser=knp", "--set", "data.knp.juman_command=/no/juman"]
    lines = mtsweep("doctor", spec, "--out", tmp_path / "out", *wants_knp, status=1).stdout.splitlines()
    verdicts = {line.split()[1]: line.split()[0] for line in lines}
    assert verdicts.pop("GPU") in ("ok", "absent")
    assert verdicts == {"KNP": "FAILED"} | dict.fromkeys(("spec", "parser", "storage", "Ray", "MLflow"), "ok")
    assert set(tmp_path.iterdir()) == before
