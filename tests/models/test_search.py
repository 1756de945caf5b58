from itertools import product
from random import Random
from types import SimpleNamespace

import pytest
import torch

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.vocabulary import END, FIRST_BYTE, START
from mtsweep.models import search
from mtsweep.models.model_folder import save_model
from mtsweep.models.packing import Batch
from mtsweep.models.search import beam_search, top_columns
from mtsweep.models.translator import Translator
from mtsweep.objectives.example import predict_all
from mtsweep.objectives.tags import MASK, taggings

WORDS = [3, 5, 8]


class Toy(SimpleNamespace):
    def __len__(self):
        return self.pieces + 1


@pytest.fixture(params=["whole", "narrow"])
def toy(request, make_model, monkeypatch):
    """Writes only `WORDS`: the other pieces are forbidden, or are not in its output layer."""
    narrow = request.param == "narrow"
    monkeypatch.setattr(search, "NEVER_WRITTEN", [0, START] if narrow else [0, START, 4, 6, 7])
    vocabulary, writes = Toy(pieces=9, tags={MASK: 9}), [END, *WORDS] if narrow else None
    return make_model(shaken=True, tied_embeddings=False, vocabulary=vocabulary, writes=writes).eval()


@torch.no_grad()
def log_probabilities(model, source, output):
    """[positions, pieces]"""
    logits = model(Batch.of([predict_all(source, output)], model.device)) @ model.output_weight().T
    return torch.full((len(logits), 9), -torch.inf).index_copy(1, model.written, logits.log_softmax(1))


def sources(count, seed=0):
    random = Random(seed)
    return [random.choices(WORDS, k=random.randint(1, 9)) for _ in range(count)]


@pytest.mark.parametrize("penalty", [0, 1, 1.5])
def test_a_wide_beam_finds_what_exhaustive_search_finds(toy, penalty):
    def score(source, output):
        chosen = log_probabilities(toy, source, output)[range(len(output) + 1), [*output, END]]
        return chosen.sum() / (len(output) + 1) ** penalty

    outputs = [list(tokens) for length in range(1, 4) for tokens in product(WORDS, repeat=length)]
    best = [max(outputs, key=lambda output: score(source, output)) for source in sources(6)]
    assert beam_search(toy, [[*source, END] for source in sources(6)], [3] * 6, START, 100, penalty) == best


def test_a_beam_of_one_is_greedy(toy):
    def greedy(source):
        output = []
        while len(output) < 7:
            token = max([END, *WORDS] if output else WORDS, key=log_probabilities(toy, source, output)[-1].__getitem__)
            if token == END:
                break
            output.append(token)
        return output

    found = beam_search(toy, [[*source, END] for source in sources(20)], [7] * 20, START, 1, 1)
    assert found == [greedy(source) for source in sources(20)]


@pytest.mark.parametrize("beam", [1, 5])
def test_a_model_that_would_rather_say_nothing_says_something(toy, beam):
    toy.decoder_norm.weight.data[:] = 0
    toy.decoder_norm.register_forward_hook(lambda module, inputs, states: states + 1)
    toy.output.data[END] = 1
    assert log_probabilities(toy, [3], [])[0, END].exp() > 0.99
    assert [len(output) for output in beam_search(toy, [[3, END], [5, 8, END]], [9, 9], START, beam, 1)] == [1, 1]


def test_the_batch_does_not_change_a_translation(toy):
    batch = [[*source, END] for source in sources(30)]
    limits = [len(source) + 2 for source in batch]
    alone = [beam_search(toy, [source], [limit], START, 3, 1)[0] for source, limit in zip(batch, limits, strict=True)]
    assert beam_search(toy, batch, limits, START, 3, 1) == alone
    assert len(set(map(tuple, alone))) > 3


@pytest.mark.parametrize(("columns", "count"), [(16, 5), (48, 5), (1600, 1), (1600, 5), (160, 100)])
def test_top_columns_are_those_of_topk(columns, count):
    torch.manual_seed(0)
    x = torch.randn(40, columns)
    x[0, :: columns // 16] += 10  # all in one block
    top, found = top_columns(x, count)
    assert found.sort().values.equal(x.topk(count).indices.sort().values)
    assert top.equal(x.gather(1, found))


@pytest.fixture
def translator(make_model, tmp_path):
    """Its model would write line feeds if it could."""
    model = make_model(shaken=True, tied_embeddings=False)
    model.decoder_norm.weight.data[0] = 100
    model.output.data[:, 0] = 0
    model.output.data[[FIRST_BYTE + 10, FIRST_BYTE + 13], 0] = torch.tensor([1.0, -1.0])
    save_model(tmp_path, model, taggings("Target", ["en"], ["it", "nl"]))
    return Translator(tmp_path)


def test_every_line_gets_one_line(translator):
    outputs = translator.translate(["The dog.", "", "  ", "<2it> 犬"], "it")
    assert [bool(line) for line in outputs] == [True, False, False, True]
    assert not set("".join(outputs)) & set("\n\r")


def test_a_saved_model_translates_a_line_alone_as_among_others(make_model, vocabulary, toy_text, tmp_path):
    writes = sorted({END}.union(*vocabulary.encode(toy_text["it"])))
    save_model(tmp_path, make_model(shaken=True, writes=writes), taggings("none", ["en"], ["it"]))
    translator, lines = Translator(tmp_path), toy_text["en"][:12]
    together = translator.translate(lines)
    assert together == [translator.translate([line])[0] for line in lines]
    assert len(set(together)) > 3
    assert set("".join(together)) <= set(" ".join(toy_text["it"]))


def test_the_translator_refuses_what_it_cannot_do(translator, tmp_path):
    with pytest.raises(InputError, match="which language to translate to: it, nl"):
        translator.translate(["x"])
    with pytest.raises(InputError, match="the limit is 4,096"):
        translator.translate(["x " * 5000], "it")
    with pytest.raises(InputError, match="is not a model"):
        Translator(tmp_path / "elsewhere")
    with pytest.raises(TypeError, match="a list of lines"):
        translator.translate("The dog.", "it")
    (tmp_path / "weights.npz").write_bytes((tmp_path / "weights.npz").read_bytes()[:5000])
    with pytest.raises(InputError, match="incomplete or damaged"):
        Translator(tmp_path)
