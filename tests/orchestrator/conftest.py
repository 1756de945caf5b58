import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from pathlib import Path

import pytest
from sweeps import run_in_process

from mtsweep.datasets.text import write_lines
from mtsweep.orchestrator.planning.planner import plan_sweep

SPEC = """\
name: toy
data:
  parallel:
    ja-en: {train: "train.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    en-it: {train: "train.{lang}", dev: "dev.{lang}", test: "test.{lang}"}
    ja-it: {test: "test.{lang}"}
  monolingual: {ja: mono.ja, en: mono.en}
vocabulary: {size: 700, character_coverage: 1}
model: {width: 32, feed_forward: 64, encoder_layers: 1, decoder_layers: 1}
pretraining: {max_steps: 4, batch_tokens: 200}
training: {max_steps: 4, batch_tokens: 200}
decoding: {beam: 2}
compare: {test: bootstrap}
tasks:
  multi: {train: [ja-en, en-ja, en-it], test: [en-ja, ja-it]}
sweep:
  task: ja-en
  pretrain: [none, MASS]
  size: [100]
"""
SPLITS = {"train": slice(0, 300), "dev": slice(300, 320), "test": slice(320, 350), "mono": slice(350, 600)}


@pytest.fixture(autouse=True)
def default_tracking(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")


@pytest.fixture(scope="session")
def write_sweep(toy_text):
    def write(folder):
        for split, lines in SPLITS.items():
            for language in ("ja", "en", "it"):
                write_lines(folder / f"{split}.{language}", toy_text[language][lines])
        (folder / "spec.yaml").write_text(SPEC)
        return folder / "spec.yaml"

    return write


@pytest.fixture
def spec(tmp_path, write_sweep):
    return write_sweep(tmp_path)


@pytest.fixture
def planned(spec):
    """Plans the toy sweep, with some settings changed."""
    return lambda changes=None: plan_sweep(spec, spec.parent / "out", changes)


@pytest.fixture
def run_here(planned):
    """Runs the toy sweep without Ray. Returns its table, and the kinds of the steps done."""
    return lambda changes=None, **options: (run_in_process(planned(changes), done := [], **options), done)


@pytest.fixture(scope="session")
def program():
    """The installed console script, whose import path differs from pytest's."""
    return str(Path(sys.executable).with_name("mtsweep"))


@pytest.fixture(scope="session")
def mtsweep(program):
    def run(*arguments, status=0, before=(), **options):
        done = subprocess.run(
            [*before, program, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=600, **options
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """The address of a sweep in an S3 server on loopback. Nothing is looked up elsewhere."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "not-to-be-shown",
        "MTSWEEP_CACHE": str(tmp_path / "cache"),
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    name = f"b{uuid.uuid4().hex}"
    urllib.request.urlopen(urllib.request.Request(f"{endpoint}/{name}", method="PUT"))
    yield f"s3://{name}/sweeps/toy"
    server.stop()


@pytest.fixture(scope="session")
def namespaces():
    """The start of a command that runs with mounts of its own."""
    command = ["unshare", "--mount", "--map-root-user"][: 3 if os.geteuid() else 2]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow new namespaces")
    return command


@pytest.fixture
def short_folder():
    """For Ray's sockets, whose paths have about 100 bytes at most."""
    with tempfile.TemporaryDirectory(prefix="t", dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
