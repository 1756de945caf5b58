from importlib import import_module
from pathlib import Path
from random import Random

import pytest
import torch

from mtsweep.datasets.vocabulary import END
from mtsweep.models.model_folder import save_model
from mtsweep.models.settings import ModelSettings
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import predict_all, predict_some
from mtsweep.objectives.tags import MASK, taggings


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module


@pytest.fixture
def make_model(vocabulary):
    def make(recipe="fast", typology=None, shaken=False, vocabulary=vocabulary, writes=None, **changes):
        """A `shaken` model has no zero weights, so that every part of it affects the output."""
        torch.manual_seed(0)
        shape = {"width": 32, "feed_forward": 64, "encoder_layers": 2, "decoder_layers": 2} | changes
        model = Transformer(ModelSettings(**shape).architecture(recipe), vocabulary, typology or {}, writes)
        for weight in model.parameters() if shaken else ():
            weight.data += 0.2 * torch.randn_like(weight)
        return model

    return make


@pytest.fixture
def wavering_model(make_model, vocabulary, toy_text, tmp_path):
    """The folder of an untrained model that is always near to ending, so the length penalty decides where it does."""
    writes = sorted({END}.union(*vocabulary.encode(toy_text["it"])))
    model = make_model("paper", shaken=True, writes=writes, encoder_layers=1, decoder_layers=1)
    last_norm = model.decoder[-1].residuals[2].norm
    last_norm.weight.data[0], last_norm.bias.data[0] = 0, 1
    model.embedding.weight.data[END, 0] += 4.5
    save_model(tmp_path, model, taggings("none", ["en"], ["it"]))
    return tmp_path


@pytest.fixture
def examples(vocabulary):
    random, mask = Random(0), vocabulary.tags[MASK]

    def tokens():
        return [random.randrange(3, vocabulary.pieces) for _ in range(random.randint(1, 14))]

    masked = predict_some([400, mask, 402, mask], [400, 401, 402, 403], [1, 3])
    return [masked, *(predict_all(tokens(), tokens()) for _ in range(12))]
