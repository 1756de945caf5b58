import json
import shutil

import pytest
from sweeps import results, run_in_process

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.settings import TypologySettings
from mtsweep.datasets.typology import feature_names, feature_vector
from mtsweep.objectives.tags import typology_vectors
from mtsweep.orchestrator import api
from mtsweep.orchestrator.planning.planner import plan_sweep

TARGETS = ["en", "it", "ja"]


@pytest.fixture(scope="module")
def models(tmp_path_factory, write_sweep):
    spec = write_sweep(folder := tmp_path_factory.mktemp("explain"))
    changes = {"sweep": {"task": "multi", "tags": ["Typ-insert", "Tsim", "T-DEC"]}, "training.max_steps": 150}
    state = run_in_process(plan_sweep(spec, folder / "out", changes))
    return {row["tags"]: row | {"path": folder / "out" / row["model"]} for row in results(state)}


def test_features_are_grouped_named_and_ranked(models, mtsweep):
    model = models["Typ-insert"]
    rows = json.loads(mtsweep("explain", model["path"], "--format", "json").stdout)
    vectors = [feature_vector(language, "syntax_wals") for language in TARGETS]
    values = dict(zip(feature_names("syntax_wals"), zip(*vectors, strict=True), strict=True))
    assert sorted(name.removeprefix("not ") for row in rows for name in row["features"]) == sorted(values)
    for row in rows:
        signs = tuple(row["values"][language] for language in TARGETS)
        for name in row["features"]:
            assert values[name.removeprefix("not ")] == (tuple(-v for v in signs) if name.startswith("not ") else signs)
        assert (row["kind"] == "only marks missing data") == (0 in signs and len(set(signs)) == 2)
        # Each change is undone before the next, and starts from the loss that training measured.
        assert row["flipped"]["dev_loss"] - row["flipped"]["loss_change"] == pytest.approx(model["dev_loss"], abs=1e-4)
    assert rows[0]["kind"] == "contrast"
    assert rows[0]["flipped"]["loss_change"] > rows[0]["blanked"]["loss_change"] > 0
    assert rows[0]["flipped"]["off_target"] > rows[-1]["flipped"]["off_target"] + 20


def test_tags_are_explained_and_a_copied_model_needs_dev_text(models, tmp_path):
    path = models["Tsim"]["path"]
    copy, corpus = shutil.copytree(path, tmp_path / "model"), path.parents[4]
    with pytest.raises(InputError, match="--dev"):
        api.explain(copy)
    rows = json.loads(api.explain(copy, dev={"en-it": (corpus / "dev.en", corpus / "dev.it")}, format="json"))
    by_tag = {row["features"][0]: row for row in rows}
    assert by_tag.keys() == {"<2en>", "<2it>", "<2ja>", "<en-it>", "<en-ja>", "<it-ja>"}
    assert by_tag["<2ja>"]["blanked"]["loss_change"] == 0 < by_tag["<2ja>"]["flipped"]["loss_change"]
    assert by_tag["<2it>"]["blanked"]["loss_change"] > 0
    assert "| \\<2it\\> " in api.explain(path, lines=3)
    with pytest.raises(InputError, match="tags before its source"):
        api.explain(models["T-DEC"]["path"])


@pytest.mark.parametrize("name", ["syntax_sswl", "inventory_knn", "syntax_knn+phonology_knn"])
def test_other_feature_sets(name):
    assert len(feature_vector("ja", name)) == len(set(feature_names(name))) > 100


def test_the_shuffled_control_keeps_each_languages_counts(run_here):
    real = typology_vectors("Typ-insert", TARGETS)
    first, second = (typology_vectors("Typ-insert", TARGETS, TypologySettings(shuffled=True), seed) for seed in (1, 2))
    for tag, vector in real.items():
        assert sorted(first[tag]) == sorted(vector)
        assert vector != first[tag] != second[tag]
    typology = {"features": "phonology_knn", "shuffled": True}
    state, _ = run_here({"sweep": {"task": "multi", "tags": "Typ-insert"}, "typology": typology})
    report = api.explain(state[state.plan.cells[0].training].files.folder, lines=1)
    assert "Features of phonology_knn" in report
    assert "were shuffled" in report
