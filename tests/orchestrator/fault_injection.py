"""Kills parts of a running sweep at random moments, and checks that it ends as an undisturbed one does.

    python tests/orchestrator/fault_injection.py --kills 100 --seed 1

The seed fixes the order of the faults and their delays. Only processes that this command started are killed.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import psutil
from processes import heed_ctrl_c

from mtsweep.orchestrator.cli.demo import write_demo

SMALL = [
    "sweep={task: ja-en, pretrain: [none, JASS], size: 200}",
    "search={space: {training.learning_rate: [0.003, 0.01, 0.03]}, candidates: 3, rungs: 2, at_once: 1}",
    "exclude=[]",
    "overrides=[]",
    "compare={against: {}}",
    "model={width: 32, feed_forward: 32, encoder_layers: 1, decoder_layers: 1}",
    "pretraining={max_steps: 300, batch_tokens: 200}",
    "training={max_steps: 300, batch_tokens: 200, dropout: 0.1, validate_every: 25, patience: 3}",
    "decoding.beam=2",
    "resources.checkpoint_seconds=0.05",  # well under the time between two lines of a log
]
RETRIES = 2
FAULTS = {"trial": 5, "driver": 2, "ctrl-c": 1, "node": 1}
TITLES = {"trial": "ray::ImplicitFunc.train", "actor": "ray::Preprocessor.run", "node": "raylet/raylet"}


def hypotheses(out):
    return [(out / row["hypotheses"]).read_bytes() for row in json.loads((out / "results.json").read_bytes())]


def weights(out):
    manifests = (json.loads(path.read_bytes()) for path in out.glob("store/*train/*/manifest.json"))
    return sorted(manifest["files"]["weights.npz"]["sha256"] for manifest in manifests)


def steps_redone(out):
    """The most that any restart went back behind the last step that had been logged."""
    most = 0
    for log in out.glob("store/*train/*/log.txt"):
        reached = 0
        for step in map(int, re.findall(r" step (\d+)/", log.read_text())):
            most, reached = max(most, reached - step + 1), step
    return most


class Sweep:
    def __init__(self, folder):
        self.folder, self.spec, self.started = folder, write_demo(folder), set()

    def start(self, out):
        command = [Path(sys.executable).with_name("mtsweep"), "run", self.spec, "--out", out, "--cpus", "1"]
        with (self.folder / "log.txt").open("ab") as log:
            driver = psutil.Popen(
                [*map(str, command), *(word for change in SMALL for word in ("--set", change))],
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=heed_ctrl_c,
                env=os.environ | {"RAY_TMPDIR": str(self.folder)},
            )
        self.started.add(driver)
        return driver

    def titled(self, driver, title):
        found = []
        with suppress(psutil.Error):
            for process in driver.children(recursive=True):
                self.started.add(process)
                with suppress(psutil.Error):
                    found += [process] if title in (process.cmdline() or [""])[0] else []
        return found

    def strike(self, driver, out, fault, delay):
        """Waits until steps are being done, and `delay` more. False if the fault found nothing to hit."""
        while driver.poll() is None and not (any(out.glob("store/running/*")) and self.titled(driver, "ray::")):
            time.sleep(0.05)
        time.sleep(delay)
        victims = self.titled(driver, TITLES.get(fault, "ray::"))
        if driver.poll() is not None or not victims:
            return False
        with suppress(psutil.Error, ProcessLookupError):
            if fault == "ctrl-c":
                os.killpg(driver.pid, signal.SIGINT)
            else:
                (driver if fault == "driver" else victims[0]).kill()
            if fault == "trial":
                psutil.wait_procs(victims[:1], timeout=30)
                time.sleep(1)
            else:
                driver.wait(300)
            return True
        return False

    def strike_parser(self, driver, out, delay):
        """Preprocessing is over in seconds, so a blind strike would never meet it."""
        while driver.poll() is None and not any(out.glob("store/parse/*/log.txt")):
            time.sleep(0.01)
        time.sleep(delay)
        victims = self.titled(driver, TITLES["actor"])
        with suppress(psutil.Error):
            victims and victims[0].kill()
            return bool(victims)
        return False

    def close(self):
        for process in self.started:
            with suppress(psutil.Error):
                process.kill()


def inject(folder, kills, seed):
    """Returns how often each fault struck. Raises if a sweep ends otherwise than the undisturbed one."""
    sweep, random, struck = Sweep(folder), Random(seed), Counter()
    try:
        assert sweep.start(folder / "undisturbed").wait() == 0
        for out in (folder / str(number) for number in count()):
            if struck.total() >= kills:
                return struck
            driver, taken = sweep.start(out), []
            if sweep.strike_parser(driver, out, random.uniform(0, 0.1)):
                struck["actor"] += 1
                taken.append("actor")
            while (status := driver.poll()) != 0:
                if status is not None:
                    retried = len(taken) <= RETRIES and set(taken) <= {"trial", "actor"}
                    assert not retried, f"a run ended with {status} after only {taken}"
                    driver, taken = sweep.start(out), []
                elif struck.total() >= kills:
                    driver.wait(600)
                else:
                    (fault,) = random.choices(list(FAULTS), list(FAULTS.values()))
                    if sweep.strike(driver, out, fault, random.uniform(0, 3)):
                        struck[fault] += 1
                        taken.append(fault)
                        print(f"{struck.total()}: {fault}", file=sys.stderr)
            assert hypotheses(out) == hypotheses(folder / "undisturbed")
            assert weights(out) == weights(folder / "undisturbed")
            assert steps_redone(out) <= 1, "a training went back further than one line of its log"
            assert not list(out.glob("store/*/*/checkpoint.npz"))
    finally:
        sweep.close()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--kills", type=int, default=100)
    options.add_argument("--seed", type=int, default=1)
    arguments = options.parse_args()
    work = Path(tempfile.mkdtemp(prefix="", dir="/tmp"))  # short, since Ray's sockets lie under it
    print(f"Working in {work}", file=sys.stderr)
    print(f"Nothing was lost after: {dict(inject(work, arguments.kills, arguments.seed))}")
    shutil.rmtree(work, ignore_errors=True)
