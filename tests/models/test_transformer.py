"""The packed model, the chunked loss and Muon, each against a plain reference."""

import json
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from mtsweep.models import layers, packing, projection
from mtsweep.models import loss as loss_module
from mtsweep.models.layers import Dropout
from mtsweep.models.loss import plain_loss, smoothed_loss
from mtsweep.models.model_folder import load_model, save_model
from mtsweep.models.optimisers import Muon, _cubics, orthogonalise
from mtsweep.models.packing import Batch
from mtsweep.models.settings import ModelSettings
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import predict_all
from mtsweep.objectives.tags import BASE, MASK, typology_vectors

CPU = torch.device("cpu")


def plain_states(model, example):
    """One sentence, with attention written out."""
    shape = model.architecture

    def embed(tokens, positions):
        rates = 10_000 ** (-2 * torch.arange(shape.width // 2) / shape.width)
        angles = torch.tensor(list(positions))[:, None] * rates
        x = model.embedding.weight[tokens] * shape.width**0.5 + torch.cat([angles.sin(), angles.cos()], 1)
        return x / 2 if shape.small_start else x

    def rotate(x, positions):
        angles = torch.tensor(list(positions))[:, None] * 100 ** (-torch.arange(0, x.shape[-1], 2) / x.shape[-1])
        even, odd, cos, sin = x[..., ::2], x[..., 1::2], angles.cos(), angles.sin()
        return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2)

    def feed_forward(module, x):
        return module.output(module.expand(x).relu() ** (2 if shape.squared_relu else 1))

    def attention(module, x, memory, allowed, positions=None):
        q, k, v = (
            project(y).view(len(y), shape.heads, -1).transpose(0, 1)
            for project, y in ((module.query, x), (module.key, memory), (module.value, memory))
        )
        if shape.query_key_norm:
            q, k = F.layer_norm(q, q.shape[-1:]), F.layer_norm(k, k.shape[-1:])
        if shape.rotary and positions:
            q, k = rotate(q, positions), rotate(k, positions)
        weights = (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(~allowed, -torch.inf).softmax(-1)
        return module.output((weights @ v).transpose(0, 1).flatten(1))

    def stack(layers, x, allowed, positions, memory=None):
        for layer in layers:
            parts = [
                lambda y, m=layer.attention: attention(m, y, y, allowed, positions),
                lambda y, m=layer.feed_forward: feed_forward(m, y),
            ]
            if memory is not None:
                unmasked = torch.tensor(example.source) != model.vocabulary.tags[MASK]
                parts.insert(1, lambda y, m=layer.source_attention, seen=unmasked: attention(m, y, memory, seen))
            for residual, part in zip(layer.residuals, parts, strict=True):
                x = x + part(residual.norm(x)) if shape.norm == "pre" else residual.norm(x + part(x))
        return x

    source = embed(example.source, range(len(example.source)))
    memory = model.encoder_norm(stack(model.encoder, source, torch.tensor(True), range(len(source))))
    causal = torch.ones(len(example.target), len(example.target), dtype=torch.bool).tril()
    return model.decoder_norm(
        stack(model.decoder, embed(example.previous, example.positions), causal, example.positions, memory)
    )


@pytest.mark.parametrize("way", ["fused attention", "plain products", "few keys", "spare rows", "as on a GPU"])
@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("fast", {}),
        ("fast", {"norm": "post"}),
        ("fast", {"width": 6, "heads": 2}),
        ("paper", {}),
        ("paper", {"tied_embeddings": False}),
    ],
)
def test_loss_and_gradients_equal_the_plain_ones(
    make_model, examples, monkeypatch, benchmark_module, recipe, changes, way
):
    monkeypatch.setattr(layers, "SHORT", 0 if way == "fused attention" else 128)
    monkeypatch.setattr(layers, "FEW_KEYS", 128 if way == "few keys" else 0)
    for module in (packing, loss_module) if way == "spare rows" else ():
        monkeypatch.setattr(module, "usual_rows", lambda rows, *_: rows + 5)
    monkeypatch.setattr(loss_module, "_chunk_rows", lambda weight: 17)
    model, batch = make_model(recipe, shaken=True, **changes), Batch.of(examples, CPU)
    with benchmark_module("gpu_stand_in").gpu_branches_on_cpu() if way == "as on a GPU" else nullcontext():
        fast = plain_loss(model, batch, 0.1)
    logits = torch.cat([plain_states(model, example) for example in examples]) @ model.output_weight().T
    plain = F.cross_entropy(logits, batch.target, label_smoothing=0.1)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(3 * loss, list(model.parameters())) for loss in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("tied", [True, False])
def test_a_narrow_output_layer_is_the_softmax_over_its_pieces(make_model, examples, vocabulary, tied):
    batch = Batch.of(examples, CPU)
    writes = batch.target.unique().tolist()
    narrow, wide = (make_model(shaken=True, tied_embeddings=tied, writes=pieces) for pieces in (writes, None))
    fast = smoothed_loss(narrow(batch), narrow.output_weight(), narrow.columns(batch.target), 0.1)
    columns = torch.tensor([writes.index(piece) for piece in batch.target.tolist()])
    plain = F.cross_entropy((wide(batch) @ wide.output_weight().T)[:, writes], columns, label_smoothing=0.1)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(loss, list(m.parameters())) for loss, m in ((fast, narrow), (plain, wide))]
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-3)
    for lacking in (0, vocabulary.pieces):
        with pytest.raises(ValueError, match="output layer lacks"):
            narrow.columns(torch.tensor([lacking]))


def test_the_loss_survives_huge_logits():
    torch.manual_seed(0)
    states, weight, target = 300 * torch.randn(9, 8), torch.randn(50, 8), torch.arange(9)
    plain = F.cross_entropy(states @ weight.T, target, label_smoothing=0.1)
    torch.testing.assert_close(smoothed_loss(states, weight, target, 0.1), plain, rtol=1e-5, atol=0)


def test_a_model_of_format_1_keeps_its_function(make_model, examples, vocabulary, tmp_path):
    model = make_model(shaken=True)
    save_model(tmp_path, model, {})
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 32, "feed_forward": 64, "heads": 4, "norm": "pre"}
    shape |= {"tied_embeddings": True, "biases": False, "query_key_norm": True, "zero_outputs": True}
    description = {"format": 1, "architecture": shape, "typology": {}, "taggings": {}}
    (tmp_path / "model.json").write_text(json.dumps(description))
    loaded, _ = load_model(tmp_path)
    model.architecture = replace(model.architecture, squared_relu=False, rotary=False, small_start=False)
    plain = torch.cat([plain_states(model, example) for example in examples])
    torch.testing.assert_close(loaded(Batch.of(examples, CPU)), plain, atol=1e-4, rtol=1e-4)
    assert loaded.output_weight().equal(model.embedding.weight[: vocabulary.pieces])


def test_only_real_tokens_reach_the_matrices(make_model, examples, monkeypatch):
    rows = set()
    monkeypatch.setattr(projection, "linear", lambda x, *weights: rows.add(len(x)) or F.linear(x, *weights))
    make_model()(Batch.of(examples, CPU))
    assert rows == {sum(len(e.source) for e in examples), sum(len(e.target) for e in examples)}


def test_typ_insert_is_equation_one(make_model, vocabulary):
    vectors = typology_vectors("Typ-insert", ["it", "nl"])
    model = make_model(typology=vectors)
    table, layer = model.embedding.weight, model.embedding.typology
    for tag, v in vectors.items():
        expected = torch.tensor(v).float() @ (layer.weight / 103) + table[vocabulary.tags[BASE]]
        torch.testing.assert_close(layer(table)[vocabulary.tags[tag]], expected)
    model = make_model(typology=vectors, shaken=True)
    batch = Batch.of([predict_all([vocabulary.tags["<base:it>"], 400], [401])], CPU)
    smoothed_loss(model(batch), model.output_weight(), batch.target, 0).backward()
    known = torch.tensor(vectors["<base:it>"]) != 0
    assert model.embedding.typology.weight.grad.any(1).equal(known)
    assert model.embedding.weight.grad[vocabulary.pieces :].any(1).nonzero().flatten().tolist() == [
        vocabulary.tags[BASE] - vocabulary.pieces
    ]


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, x = Dropout(), torch.ones(1001, 203)
    dropout.rate = 0.3
    dropped = dropout(x)
    for lane in range(4):  # each 16-bit part of a draw
        assert (dropped.flatten()[lane::4] == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert not dropout(x).equal(dropped)
    torch.manual_seed(0)
    torch.testing.assert_close(dropout(x, onto=2 * x), 2 * x + dropped)
    assert dropout.eval()(x).equal(x)


@pytest.mark.parametrize("decades", [0, 1.5, 6])
@pytest.mark.parametrize("shape", [(2, 64, 256), (2, 256, 64), (2, 64, 64)])
def test_orthogonalising_in_bfloat16_is_stable(shape, decades):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    values = torch.logspace(0, -decades, 64)
    found = orthogonalise((u * values @ vh).bfloat16()).float()
    assert torch.linalg.svdvals(found).max() < 1.35
    assert (u.mT @ found @ vh.mT).diagonal(dim1=1, dim2=2)[:, values > 0.03].min() > 0.6


@pytest.mark.parametrize("shape", [(3, 16, 64), (3, 64, 16), (3, 16, 16)])
def test_orthogonalising_keeps_the_singular_vectors(shape):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    x = u * torch.logspace(0, -1.7, 16) @ vh * torch.tensor([1e-3, 1, 1e3])[:, None, None]
    inner = u.mT @ orthogonalise(x) @ vh.mT
    values = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, values.diag_embed(), atol=1e-3, rtol=0)
    assert 0.7 < values.min() < values.max() < 1.3
    assert not orthogonalise(torch.zeros(shape)).any()


def test_muon_equals_a_plain_one():
    def plain_direction(x):
        for dim in (1, 0):
            squares = x.square().sum(dim, keepdim=True)
            x = x / (squares + squares.mean() / 1000).sqrt()
        u, values, vh = torch.linalg.svd(x, full_matrices=False)
        values = values / (1.01 * values.square().norm()).sqrt()
        for a, b in _cubics():
            values = a * values + b * values**3
        return u * values @ vh * max(1, x.shape[0] / x.shape[1]) ** 0.5

    torch.manual_seed(0)
    matrices = [torch.randn(shape) for shape in [(8, 8), (32, 8), (8, 8), (8, 32)]]
    expected, momenta = [matrix.clone() for matrix in matrices], [0] * 4
    muon = Muon(matrices, 0.1)
    for _ in range(3):
        for index, matrix in enumerate(matrices):
            matrix.grad = torch.randn_like(matrix)
            momenta[index] = 0.9 * momenta[index] + matrix.grad
            expected[index] = 0.999 * expected[index] - 0.1 * plain_direction(matrix.grad + 0.9 * momenta[index])
        muon.step()
    torch.testing.assert_close(matrices, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("preset", "millions"), [("tiny", 1.4), ("small", 5.5), ("base", 44.1), ("big", 176.4)])
def test_presets_have_their_usual_size(vocabulary, preset, millions):
    with torch.device("meta"):
        model = Transformer(ModelSettings(preset).architecture("paper"), vocabulary, {})
    layers = [*model.encoder.parameters(), *model.decoder.parameters()]
    assert round(sum(weight.numel() for weight in layers) / 1e6, 1) == millions
