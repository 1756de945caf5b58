"""Installs each peer in a virtual environment of its own, with the Python that the peers need."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

PYTHON = "python3.11"
"""fairseq and OpenNMT-py need `numpy<2`, which has no build for the Python that mtsweep runs on."""

# Python 3.11 refuses a dataclass as a field's default unless it is hashable. fairseq and Hydra have such defaults.
HASHABLE_DATACLASSES = """
import dataclasses

process_class = dataclasses._process_class


def hashable(cls, *arguments):
    cls = process_class(cls, *arguments)
    if cls.__hash__ is None and cls.__module__.startswith(("fairseq", "hydra")):
        cls.__hash__ = object.__hash__
    return cls


dataclasses._process_class = hashable
"""


def _pip(environment: Path, *arguments: str | Path) -> None:
    subprocess.run([environment / "bin" / "python", "-m", "pip", "--quiet", *arguments], check=True, stdout=sys.stderr)


def _torch(environment: Path) -> None:
    """The peers call `torch.jit.script`, which the release that mtsweep runs on lacks."""
    _pip(environment, "install", "torch==2.13.0")


def _fairseq(environment: Path) -> None:
    _torch(environment)
    _pip(environment, "install", "pip<24.1", "setuptools<80", "wheel")
    needs = "numpy<2 cython omegaconf==2.0.6 hydra-core==1.0.7 bitarray cffi regex sacrebleu tqdm ctranslate2"
    _pip(environment, "install", *needs.split())
    site = next(environment.glob("lib/python*/site-packages"))
    (site / "hashable_dataclasses.py").write_text(HASHABLE_DATACLASSES)
    (site / "hashable_dataclasses.pth").write_text("import hashable_dataclasses\n")
    with tempfile.TemporaryDirectory() as folder:
        alone = ["--no-deps", "--no-build-isolation"]
        _pip(environment, "download", *alone, "--no-binary", "fairseq", "--dest", folder, "fairseq==0.12.2")
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        setup = Path(folder, "fairseq-0.12.2", "setup.py")
        # The optional extensions, which translation does not use, no longer compile against torch.
        setup.write_text(setup.read_text().replace("from torch.utils import cpp_extension", "raise ImportError"))
        _pip(environment, "install", *alone, setup.parent)


def _opennmt(environment: Path) -> None:
    _torch(environment)
    needs = "numpy<2 sentencepiece sacrebleu pyyaml ctranslate2 configargparse pyonmttok rapidfuzz pyahocorasick six"
    _pip(environment, "install", *needs.split(), "tensorboard", "tqdm", "spacy", "fasttext-wheel")
    _pip(environment, "install", "--no-deps", "OpenNMT-py==3.5.1")


def _ctranslate2(environment: Path) -> None:
    """Without torch, which it would spend time importing."""
    _pip(environment, "install", "ctranslate2")


PEERS: dict[str, Callable[[Path], None]] = {"fairseq": _fairseq, "opennmt": _opennmt, "ctranslate2": _ctranslate2}


def programs(peer: str, work: Path) -> Path:
    """The folder of the peer's commands. The first call installs it."""
    environment = work / "environments" / peer
    if not (environment / "installed").exists():
        if not shutil.which(PYTHON) or subprocess.call([PYTHON, "-m", "venv", "--clear", environment]):
            raise SystemExit(f"{peer} needs Python 3.11: put a `{PYTHON}` that has the venv module on the PATH.")
        print(f"installing {peer}", file=sys.stderr)
        PEERS[peer](environment)
        (environment / "installed").touch()
    return environment / "bin"
