"""The modules that a plug-in imports are part of its source."""

import shutil
import sys

import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.objectives.plugins import load_scheme, objective
from mtsweep.orchestrator.planning.plugin_files import plugin_source

NAME = "mine:scheme"


def write(folder, files):
    for name, code in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code)


def plugin(statement, tag="TAG"):
    """The import is inside the function, and so runs last."""
    lines = ["from mtsweep.objectives.plugins import Tagging", "def scheme(*_):", f"    {statement}"]
    return "\n".join([*lines, f"    return Tagging([{tag}])"])


def tag_of(source, name=NAME):
    return load_scheme(name, source)("en", "it", ["it"]).encoder[0]


@pytest.mark.parametrize("place", ["spec", "on_the_path"])
@pytest.mark.parametrize(
    ("code", "between", "edited"),
    [
        (plugin("from helper import TAG"), {}, "helper.py"),
        (plugin("import helper as other", "other.TAG"), {"helper.py": "from deeper import *"}, "deeper.py"),
        (plugin("import kit.inner.tags", "kit.inner.tags.TAG"), {}, "kit/inner/tags.py"),
        (plugin("import kit.tags as tags", "tags.TAG"), {}, "kit/tags.py"),
        (plugin("from kit import tags", "tags.TAG"), {"kit/__init__.py": ""}, "kit/tags.py"),
        (plugin("import kit.a", "kit.TAG"), {"kit/a.py": "import kit"}, "kit/__init__.py"),
        (plugin("from kit.a.b import TAG"), {"kit/a/b.py": "from ..tags import TAG"}, "kit/tags.py"),
        (
            plugin("from helper import tags", "tags.TAG"),
            {"helper.py": "from kit import *", "kit/__init__.py": "__all__ = ['tags']"},
            "kit/tags.py",
        ),
    ],
    ids=["from", "transitive", "namespace", "as", "submodule", "cycle", "relative", "star"],
)
def test_an_imported_module_travels_and_each_edit_counts(tmp_path, monkeypatch, place, code, between, edited):
    monkeypatch.syspath_prepend(tmp_path / "on_the_path")
    write(tmp_path / "spec", {"mine.py": code})
    sources = []
    for tag in "abc":
        write(tmp_path / place, between | {edited: f"TAG = '{tag}'"})
        sources.append(plugin_source(NAME, tmp_path / "spec"))
        assert tag_of(sources[-1]) == tag
    write(tmp_path / place, {edited: "TAG = 'never run here'"})
    unseen = plugin_source(NAME, tmp_path / "spec")
    shutil.rmtree(tmp_path / place)
    assert [*map(tag_of, sources), tag_of(unseen)] == ["a", "b", "c", "never run here"]
    assert not {"mine", "helper", "kit"} & sys.modules.keys()


def test_neither_the_folder_nor_an_unused_module_counts(tmp_path):
    files = {"mine.py": plugin("from helper import TAG"), "helper.py": "import json, numpy\nTAG = 'a'"}
    write(tmp_path / "first", files)
    write(tmp_path / "second", files | {"unused.py": "", "json.py": "", "numpy/data.txt": ""})
    assert plugin_source(NAME, tmp_path / "first") == plugin_source(NAME, tmp_path / "second")


def test_a_library_counts_by_its_version(tmp_path, monkeypatch):
    def source_with(version, code):
        metadata = f"Metadata-Version: 2.1\nName: tags\nVersion: {version}\n"
        files = {"tags.dist-info/METADATA": metadata, "tags.dist-info/top_level.txt": "taglib", "taglib.py": code}
        write(tmp_path / "site-packages", files)
        return plugin_source(NAME, tmp_path)

    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    write(tmp_path, {"mine.py": plugin("from taglib import TAG")})
    first = source_with("1.0", "")
    assert first == source_with("1.0+cpu", "# another build")
    assert first != source_with("1.1", "")
    with pytest.raises(InputError, match=r"has tags 1\.1, but the sweep was planned with 1\.0"):
        tag_of(first)


def test_an_installed_package_finds_its_data_files(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    tags = "from pathlib import Path\nTAG = Path(__file__).with_name('tag.txt').read_text()"
    files = {"kit/__init__.py": "", "kit/mine.py": plugin("from .tags import TAG"), "kit/tags.py": tags}
    write(tmp_path / "site-packages", files | {"kit/tag.txt": "read"})
    assert tag_of(plugin_source("kit.mine:scheme", tmp_path), "kit.mine:scheme") == "read"


def test_a_plug_in_may_have_the_name_of_a_standard_module(tmp_path):
    write(tmp_path, {"string.py": plugin("import string", "string.digits")})
    assert tag_of(plugin_source("string:scheme", tmp_path), "string:scheme") == "0123456789"


@pytest.mark.parametrize(
    ("helper", "message"),
    [
        ("\nTAG = {}['it']", "mine:scheme, line 2 of helper: KeyError: 'it'"),
        ("TAG = (", r"mine:scheme, line 3: SyntaxError: .*\(helper, line 1\)"),
        ("", "cannot import name 'TAG' from 'helper'"),
        ("import absent_module", "line 1 of helper: ModuleNotFoundError: No module named 'absent_module'"),
    ],
)
def test_an_error_names_the_users_module(tmp_path, helper, message):
    write(tmp_path, {"mine.py": plugin("from helper import TAG"), "helper.py": helper})
    with pytest.raises(InputError, match=message):
        tag_of(plugin_source(NAME, tmp_path))


@pytest.mark.parametrize("code", ["ja", "jpn", "jpn_Jpan", "ja-JP"])
def test_any_spelling_of_japanese_has_bunsetsu(code):
    assert objective(languages=code, bunsetsu=2)(print).languages == [code]
    with pytest.raises(ValueError, match="only Japanese"):
        objective(languages=[code, "ko"], bunsetsu=2)
