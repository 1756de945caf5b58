"""The benchmarks are run by hand and seldom, so these tests keep them from going stale."""

import ast
import gzip
import os
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
BENCHMARKS = ROOT / "benchmarks"
ABSENT_FROM_GPU_IMAGES = {"langcodes", "MeCab", "xopen", "pydantic", "ray", "mlflow", "sklearn"}


@pytest.fixture
def benchmarks_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setitem(sys.modules, "ctranslate2", ModuleType("ctranslate2"))  # only its own environment has it


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.py")), ids=lambda path: path.stem)
def test_a_benchmark_finds_all_that_it_imports(benchmarks_on_the_path, path):
    """Imports inside functions too."""
    assert Path(import_module(path.stem).__file__) == path
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), {})


def test_the_peers_are_refused_without_their_python(benchmarks_on_the_path, monkeypatch, tmp_path):
    environments = import_module("environments")
    monkeypatch.setitem(environments.PEERS, "fairseq", lambda environment: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"fairseq needs Python 3\.11"):
        environments.programs("fairseq", tmp_path)


def held_to_python_312():
    """The files for which pyproject.toml has ruff refuse newer syntax."""
    targets = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["ruff"]["per-file-target-version"]
    files = set()
    for pattern in (pattern for pattern, version in targets.items() if version <= "py312"):
        before, choices, after = re.split("[{}]", pattern) if "{" in pattern else ("", pattern, "")
        files.update(path for choice in choices.split(",") for path in ROOT.glob(before + choice + after))
    return files


@pytest.fixture
def gpu_corpora(toy_text, tmp_path):
    for corpus in ("kyoto-wiki-ja-en", "tatoeba-ja-en"):
        (tmp_path / corpus).mkdir()
        for language in ("ja", "en"):
            for split, lines in (("train", toy_text[language][:200]), ("test", toy_text[language][200:203])):
                (tmp_path / corpus / f"{split}.{language}.gz").write_bytes(gzip.compress("\n".join(lines).encode()))


def test_the_gpu_benchmark_stops_when_its_time_is_up(gpu_corpora, tmp_path):
    command = [sys.executable, BENCHMARKS / "gpu.py", "--rehearse", "--data", ".", "--work", "work", "--minutes", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 3, done.stderr
    assert "Not finished" in done.stdout


def test_the_gpu_benchmark_runs_with_what_a_gpu_image_has(gpu_corpora, tmp_path):
    # A module of the same name comes first on the path, and fails as a missing one would.
    (tmp_path / "absent").mkdir()
    for name in ABSENT_FROM_GPU_IMAGES:
        (tmp_path / "absent" / f"{name}.py").write_text(f"raise ModuleNotFoundError('No module named {name}')")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", BENCHMARKS / "gpu.py", "--rehearse", "--data", ".", "--work", "work"],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(tmp_path / "absent")},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, re.sub(r"import time:.*\n", "", done.stderr)
    for path in ("plain", "fast"):
        assert re.search(rf"\| {path}: 2 trainings on 3K pairs, packed +\| ran", done.stdout)
    assert next(tmp_path.glob("work/*/table.md")).read_text("utf-8") == done.stdout

    imported = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.M))
    stems = [ROOT.joinpath(*name.split(".")[1:]) for name in imported if name.startswith("mtsweep.")]
    stems += [BENCHMARKS / name for name in imported | {"gpu"} if "." not in name]
    files = {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()}
    assert {ROOT / "models/training.py", BENCHMARKS / "gpu_table.py"} <= files <= held_to_python_312()
