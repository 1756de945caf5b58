import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, replace

import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.graph.step import Step
from mtsweep.orchestrator.metrics.metric import Metric, Scale

BUILT_IN = ["bleu", "chrf", "chrf++", "ter", "spbleu", "ribes"]


@dataclass(frozen=True, kw_only=True)
class Holder(Step):
    kind = "holder"
    metric: Metric


def names(metrics):
    return [metric.scale.name for metric in metrics]


def test_the_main_metric_leads_and_bleu_and_chrf_are_always_there(choose):
    assert names(choose()) == ["bleu", "chrf", "ribes"]
    assert names(choose(metric="chrF++", also=["TER", "chrf++", "bleu"])) == ["chrf++", "bleu", "chrf", "ter"]
    assert names(choose(metric="chrf", also="ter")) == ["chrf", "bleu", "ter"]


def test_only_ter_is_better_when_lower(choose, pieces):
    scales = [metric.scale for metric in choose(also=BUILT_IN, spbleu_model=str(pieces))]
    assert [scale.name for scale in scales if scale.sign < 0] == ["ter"]
    assert scales == [Scale(**json.loads(json.dumps(asdict(scale)))) for scale in scales]
    assert [scale.safe_name for scale in scales][:3] == ["bleu", "chrf", "chrf_plus_plus"]


def test_only_bleu_gives_a_row_its_precisions(choose, pieces):
    metrics = choose(also=BUILT_IN, spbleu_model=str(pieces))
    assert names(metric for metric in metrics if metric.measure(["a b"], [["a c"]]).details) == ["bleu"]


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ({"metric": "comet"}, r"scoring.metric: 'comet' is none of bleu, chrf, chrf\+\+, ter, spbleu, ribes, labse"),
        ({"also": ["ter", "meteor"]}, "scoring.also: 'meteor' is none of"),
        ({"metric": "spbleu"}, "spbleu needs scoring.spbleu_model"),
        ({"metric": "spbleu", "spbleu_model": "absent.model"}, "there is no file .*absent.model"),
        ({"metric": "spbleu", "spbleu_model": "pieces.vocab"}, "is no SentencePiece model"),
        ({"commands": {"BLEU": {"run": ["a"]}}}, "the name 'BLEU' is taken"),
        ({"commands": {"gain": {"run": ["a"]}}}, "the name 'gain' is taken"),
        ({"commands": {"A": {"run": ["a"]}}, "embeddings": {"a": {"model": "a"}}}, "the name 'A' is taken"),
        ({"embeddings": {"my model": {"model": "a"}}}, "'my model' should be a letter, then"),
    ],
)
def test_a_wrong_choice_is_refused(choose, tmp_path, scoring, message):
    (tmp_path / "pieces.vocab").write_text("<unk>\t0\n")
    with pytest.raises(InputError, match=message):
        choose(**scoring)


def test_spbleus_model_counts_by_its_content_and_travels_with_it(choose, pieces, tmp_path):
    shutil.copy(pieces, tmp_path / "same.model")
    (tmp_path / "other.model").write_bytes(pieces.read_bytes().replace(b"picture", b"pasture"))
    first, same, other = (
        choose(metric="spbleu", spbleu_model=name)[0] for name in (str(pieces), "same.model", "other.model")
    )
    assert Holder(metric=first).recipe == Holder(metric=same).recipe != Holder(metric=other).recipe
    (tmp_path / "other.model").unlink()
    assert pickle.loads(pickle.dumps(other)).words(["a picture"]) != first.words(["a picture"])


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_worker_with_another_sacrebleu_gives_no_score(choose, pieces, name):
    metric = replace(choose(metric=name, spbleu_model=str(pieces))[0], sacrebleu="1.0")
    with pytest.raises(InputError, match=r"was planned with 1\.0"):
        metric.measure(["a"], [["a"]])


def test_declaring_metrics_imports_no_torch(pieces, tmp_path):
    pytest.importorskip("huggingface_hub")
    (tmp_path / "config.json").write_text("{}")
    code = f"""
import sys
from pathlib import Path
from mtsweep.orchestrator.metrics.choice import chosen_metrics
from mtsweep.orchestrator.spec.settings import CommandSettings, EmbeddingSettings, ScoringSettings
scoring = ScoringSettings(
    also=[*{BUILT_IN}, "labse", "near", "program"],
    spbleu_model={str(pieces)!r},
    embeddings={{"near": EmbeddingSettings(".")}},
    commands={{"program": CommandSettings(["cat", "{{outputs}}"])}},
)
assert len(chosen_metrics(scoring, "ja", Path(), None)) == 9
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"torch", "transformers", "sentence_transformers", "ray"} & set(loaded)
