import shutil
from importlib.metadata import PackageNotFoundError

import pytest

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator.metrics import embedding

SOURCES, OUTPUTS, REFERENCES = ["a b", "c", "d d"], ["a b c", "", "a b c"], ["a b c", "d", "e a"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tiny model with random weights, and its folder."""
    library = pytest.importorskip("sentence_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    set_seed(0)
    bert, folder = tmp_path_factory.mktemp("bert"), tmp_path_factory.mktemp("model")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcde"]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(bert)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(words), **shape)).save_pretrained(bert)
    model = library.SentenceTransformer(str(bert), device="cpu")
    model.save(str(folder), create_model_card=False)
    return model, folder


@pytest.mark.parametrize(("against", "others"), [("reference", REFERENCES), ("source", SOURCES)])
def test_a_score_is_the_librarys_cosine(choose, saved, against, others):
    model, folder = saved
    metric = choose(metric="near", embeddings={"near": {"model": str(folder), "against": against}})[0]
    found = metric.measure(OUTPUTS, [REFERENCES], SOURCES)
    expected = model.similarity_pairwise(model.encode(OUTPUTS), model.encode(others)).tolist()
    assert max(expected) - min(expected) > 0.01
    assert found.statistics[:, 0].tolist() == pytest.approx(expected, abs=1e-6)
    assert f"|against:{against}|" in found.signature


def test_a_folder_counts_by_its_content(choose, saved, tmp_path):
    def declared(folder):
        return choose(metric="near", embeddings={"near": {"model": folder}})[0]

    shutil.copytree(saved[1], tmp_path / "copy")
    planned = declared("copy")
    assert planned.revision == declared(str(saved[1])).revision
    with (tmp_path / "copy" / "config.json").open("a") as file:
        file.write("\n")
    assert declared("copy").revision != planned.revision
    with pytest.raises(InputError, match="has changed since the sweep was planned"):
        planned.measure(OUTPUTS, [REFERENCES])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "./absent"}, "there is no folder"),
        ({"model": "."}, "holds no model"),
        ({"model": ".", "revision": "main"}, "has no `revision`"),
    ],
)
def test_a_wrong_model_is_refused_when_it_is_declared(choose, saved, settings, message):
    with pytest.raises(InputError, match=message):
        choose(metric="near", embeddings={"near": settings})


def test_without_the_extra_the_error_says_how_to_install_it(choose, monkeypatch):
    def absent(library):
        raise PackageNotFoundError(library)

    monkeypatch.setattr(embedding, "installed_version", absent)
    with pytest.raises(InputError, match=r"pip install '\.\[embeddings\]'"):
        choose(metric="labse")
