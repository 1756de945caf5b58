"""The shipped `cluster.yaml`, used as docs/clusters.md says, on a head and a worker that are separate hosts."""

import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import wait_for
from two_hosts import CORPORA, SHARED, SYSTEM_PATH, TOOLS, two_hosts

from mtsweep.datasets.bunsetsu.knp import PROBE
from mtsweep.orchestrator import api

TOY = Path(__file__).parents[1] / "datasets" / "knp_toy.py"
CHANGES = {
    "sweep.pretrain": ["none", "JASS"],
    "data.root": CORPORA,
    "data.parser": "knp",
    "data.knp.deadline_seconds": 600,
    "decoding.beam": 1,
    "resources.checkpoint_seconds": 0.001,
}
OPTIONS = [f"--set={name}={json.dumps(value)}" for name, value in CHANGES.items()]

# A host says that it has reached a shard, or a training's first checkpoint, and waits there until the test lets it go.
JUMAN = f"""\
#!/bin/bash
while read -r line; do
    if [ "$line" != {PROBE} ]; then
        : > /tmp/parsing
        until [ -e /tmp/may-parse ]; do sleep 0.1; done
    fi
    echo "$line"
done | python -S {SHARED}/bin/knp_toy.py juman /tmp "$@"
"""
KNP = f'#!/bin/bash\nexec python -S {SHARED}/bin/knp_toy.py knp /tmp "$@"\n'
GATE = """\
import os, time

def replace(source, target, plain=os.replace, **options):
    plain(source, target, **options)
    if str(target).endswith("checkpoint.npz"):
        open("/tmp/training", "w").close()
        while not os.path.exists("/tmp/may-train"):
            time.sleep(0.1)

os.replace = replace
"""


@pytest.fixture
def lab(spec, namespaces, short_folder):
    if os.geteuid() or not all(shutil.which(tool, path=SYSTEM_PATH) for tool in TOOLS):
        pytest.skip(f"needs root, and {', '.join(TOOLS)}")
    with two_hosts(short_folder, spec.parent) as lab:
        shutil.copy(spec, lab.laptop.home / "experiments")
        (programs := lab.shared / "bin").mkdir()  # which is on neither node's PATH
        shutil.copy(TOY, programs)
        for name, script in (("jumanpp", JUMAN), ("knp", KNP)):
            (programs / name).write_text(script, "utf-8")
            (programs / name).chmod(0o755)
        for node in (lab.head, lab.worker):
            (packages,) = node.home.glob("mtsweep-venv/lib/*/site-packages")
            (packages / "gate.py").write_text(GATE)
            (packages / "gate.pth").write_text("import gate\n")
        yield lab


def on_head(lab, line, check=True):
    return lab.laptop.run(f"ray exec cluster.yaml {shlex.quote(line)}", check)


def check_that_doctor_names_the_absent_worker(lab):
    examined = on_head(lab, f"mtsweep doctor --address auto --out {SHARED}/out --set resources.gpus=0", check=False)
    findings = {words[1]: " ".join(words) for line in examined.splitlines() if len(words := line.split()) > 2}
    assert findings["Ray"].startswith("ok Ray nodes checked: 2;")
    assert findings["KNP"].startswith("absent")
    assert findings["workers"].startswith("FAILED workers 1 of 2 joined. Not joined: 192.0.2.12. ")
    (logs,) = (Path(word).parent for word in findings["workers"].split() if "/monitor." in word)
    assert "192.0.2.12" in (lab.head.path(logs) / "monitor.log").read_text()


def lose_the_worker_in_a_shard_and_in_a_training(lab, submitted):
    def until(condition):
        wait_for(lambda: submitted.done() or condition(), seconds=400)
        assert not submitted.done(), submitted.result()

    def cut_the_power():
        lab.worker.switch_off()
        lab.worker.switch_on()
        lab.connect(lab.worker)

    until(lab.head.path("/tmp/parsing").exists)
    until(lab.worker.path("/tmp/parsing").exists)
    cut_the_power()
    for node in (lab.head, lab.worker):
        node.path("/tmp/may-parse").touch()
    until(lab.head.path("/tmp/training").exists)  # so the trials were begun with the worker away
    lab.worker.start_ssh_server()

    until(lab.worker.path("/tmp/training").exists)
    cut_the_power()
    lab.worker.path("/tmp/training").unlink()
    lab.worker.path("/tmp/may-train").touch()
    lab.worker.start_ssh_server()
    until(lab.worker.path("/tmp/training").exists)  # the head's only CPU is still held by its own trial
    lab.head.path("/tmp/may-train").touch()


def weights_and_hypotheses(out):
    return [
        ((out / row.model / "weights.npz").read_bytes(), (out / row.hypotheses).read_bytes())
        for row in api.load_results(out).itertuples()
    ]


def test_a_sweep_on_two_hosts(lab):
    lab.up()  # the file as it is shipped, whose second worker does not exist
    check_that_doctor_names_the_absent_worker(lab)

    lab.forget_the_second_worker()
    lab.edit("cluster.yaml", "'~/mtsweep-venv/bin'", f"'~/mtsweep-venv/bin:{SHARED}/bin'")
    lab.edit("datasets/text.py", "SHARD_LINES = 25_000", "SHARD_LINES = 100")
    lab.up()
    lab.edit("experiments/spec.yaml", "name: toy", "name: edited")
    lab.laptop.run("ray rsync-up cluster.yaml")

    options = shlex.quote(shlex.join(["--out", f"{SHARED}/out", *OPTIONS]))
    with ThreadPoolExecutor() as threads:
        submit = f"ray submit cluster.yaml clusters/submit.py -- experiments/spec.yaml {options}"
        submitted = threads.submit(lab.laptop.run, submit)
        try:
            lose_the_worker_in_a_shard_and_in_a_training(lab, submitted)
        except BaseException:
            lab.laptop.switch_off()  # which ends the thread
            raise
        assert submitted.result().count("trying again, since its worker died") == 2

    options = shlex.join(["--address", "auto", "--out", f"{SHARED}/undisturbed", *OPTIONS])
    on_head(lab, f"ray job submit -- mtsweep run ~/mtsweep/experiments/spec.yaml {options}")
    no_token = "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8265/api/jobs/')"
    assert "HTTP Error 401" in lab.head.run(shlex.join(["python", "-c", no_token]), check=False)

    lab.laptop.run(f"ray rsync-down cluster.yaml {SHARED}/out/ toy/")
    shutil.rmtree(lab.shared / "out")
    brought_home = lab.laptop.home / "toy"
    assert api.report(brought_home).startswith("# edited")
    assert list(api.load_results(brought_home).status) == ["done", "done"]
    assert "resumed from step" in api.logs(brought_home)
    assert weights_and_hypotheses(brought_home) == weights_and_hypotheses(lab.shared / "undisturbed")
