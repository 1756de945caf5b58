"""The shape of the code base, and the docs that come from it."""

import ast
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from mtsweep.orchestrator import api
from mtsweep.orchestrator.cli.demo import write_demo
from mtsweep.orchestrator.spec.reference import settings_page

ROOT = Path(__file__).parents[1]
LAYERS = ["datasets", "objectives", "models", "orchestrator"]
PARTS = ["graph", "store", "spec", "corpora", "metrics", "statistics", "steps", "planning", "running", "results"]
PARTS += ["reports", "tracking", "filling", "api", "cli"]


def loaded_by(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True, cwd="/"
    )
    return {name.partition(".")[0] for name in listing.splitlines()[-1].split()}


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_point_one_way(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], "ray", "mlflow", "mtsweep"}
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert not forbidden & {name.partition(".")[0] for name in names}, path


def imported_parts(path):
    """The parts of `orchestrator` that one of its files imports, anywhere in it."""
    package = path.relative_to(ROOT).parent.parts
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*package[: len(package) + 1 - node.level], *filter(None, (node.module or "").split("."))]
            yield from ([*base, alias.name][1] for alias in node.names if base[:1] == ["orchestrator"])


def test_each_part_of_the_orchestrator_imports_only_those_before_it():
    for path in (ROOT / "orchestrator").rglob("*.py"):
        if path != ROOT / "orchestrator" / "__init__.py":
            part = path.relative_to(ROOT / "orchestrator").parts[0].removesuffix(".py")
            assert set(imported_parts(path)) <= set(PARTS[: PARTS.index(part) + 1]), path
    assert set(imported_parts(ROOT / "orchestrator" / "filling.py")) > {"planning", "running"}


def test_the_usual_names_are_at_the_top():
    from mtsweep import Translator, load_results, run

    assert (run, load_results, Translator) == (api.run, api.load_results, api.Translator)
    printed = subprocess.check_output([Path(sys.executable).with_name("mtsweep"), "--version"], text=True)
    assert printed == f"mtsweep {version('mtsweep')}\n"


def test_training_needs_only_torch_numpy_and_sentencepiece():
    modules = "mtsweep.models.training, mtsweep.models.translator, mtsweep.objectives.mixture"
    extra = loaded_by(f"import {modules}") - loaded_by("import torch, numpy, sentencepiece") - sys.stdlib_module_names
    assert {name for name in extra if not name.startswith("_")} == {"mtsweep"}


def test_planning_imports_neither_torch_nor_ray(tmp_path):
    arguments = ["plan", str(write_demo(tmp_path)), "--out", str(tmp_path)]
    loaded = loaded_by(f"from mtsweep.orchestrator.cli import main; assert main({arguments}) == 0")
    assert not loaded & {"torch", "ray", "mlflow", "lang2vec"}
    assert not (tmp_path / "store").exists()


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text("utf-8") == settings_page(), "run `make docs`"


OPEN_DATA = [path for path in sorted(ROOT.glob("experiments/*.yaml")) if "shared/data" in path.read_text("utf-8")]


@pytest.mark.parametrize("spec", OPEN_DATA, ids=lambda path: path.stem)
def test_each_experiment_on_open_data_can_be_planned(spec, shared_data, tmp_path):
    assert api.plan(spec, tmp_path).startswith(f"{spec.stem}: ")


def test_the_spec_pages_example_can_be_planned(tmp_path):
    (tmp_path / "spec.yaml").write_text(
        (ROOT / "docs/spec.md").read_text("utf-8").split("```yaml\n")[1].split("```")[0]
    )
    names = ["ja-en/train.{}.gz", "ja-en/dev.{}", "ja-en/test.{}", "mono.{}", "news.{}", "web.{}"]
    (tmp_path / "corpora" / "ja-en").mkdir(parents=True)
    for name in (name.format(language) for name in names for language in ("ja", "en")):
        (tmp_path / "corpora" / name).write_bytes(gzip.compress(name.encode()))
    assert "Training left: about" in api.plan(tmp_path / "spec.yaml", tmp_path / "out")


def test_preview_shows_bunsetsu_masks_and_tags(tmp_path):
    shown = api.preview(write_demo(tmp_path), japanese=["今日、先生は赤い犬を見る。", "はい。"])
    assert "encoder  <pre:ja> <pre:BRSS.F> 今日 、 | 先生 は | 見る | 犬 を | 赤い | 。 </s>" in shown
    assert re.search(r"<pre:BMASS> .*<mask>.*\n  decoder .*\n  sentence はい。\n  left out: it has one bunsetsu", shown)
    assert "encoder  <2it> <en-it> <it-nl> <it-ro> ▁" in shown


def test_the_wheel_holds_only_mtsweep_and_runs_the_demo(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "mtsweep"}
    for layer in LAYERS:
        files = [path.relative_to(source) for path in (source / layer).rglob("*.*")]
        assert all((site / "mtsweep" / file).exists() for file in files)

    command = [site / "bin" / "mtsweep", "demo", "--out", "out", "--only", "size=20", "--only", "pretrain=none"]
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    done = subprocess.run(
        command, cwd=tmp_path, env=environment | {"PYTHONPATH": str(site)}, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"## BLEU, tags Target, on synthetic text\n\n.*\n.*\n\| none +\| \d", done.stdout)
    assert all(row["synthetic"] for row in json.loads((tmp_path / "out" / "results.json").read_bytes()))
