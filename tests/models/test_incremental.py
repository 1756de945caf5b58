"""The incremental decoder against the forward pass of training, and what it asks of a GPU."""

import math
import weakref
from dataclasses import fields, replace
from random import Random

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mtsweep.datasets.vocabulary import END, START
from mtsweep.models import incremental
from mtsweep.models.cost import PROCESS_BYTES
from mtsweep.models.incremental import Decoder
from mtsweep.models.packing import Batch
from mtsweep.models.sampling import sample
from mtsweep.models.search import search
from mtsweep.models.search_cost import BATCH_CELLS, cells, decoding_gpu_bytes, longest_output, search_bytes
from mtsweep.models.search_weights import SearchWeights
from mtsweep.models.settings import Architecture, DecodingSettings, ModelSettings
from mtsweep.models.transformer import Transformer
from mtsweep.objectives.example import predict_all

SWITCHES = [declared.name for declared in fields(Architecture) if declared.type is bool]


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("changed", [None, "norm", *SWITCHES])
@torch.inference_mode()
def test_it_predicts_what_training_does_however_hypotheses_branch_and_leave(vocabulary, recipe, changed):
    architecture = ModelSettings(width=24, feed_forward=40, heads=3, decoder_layers=2).architecture(recipe)
    if changed == "norm":
        architecture = replace(architecture, norm="post" if architecture.norm == "pre" else "pre")
    elif changed:
        architecture = replace(architecture, **{changed: not getattr(architecture, changed)})
    torch.manual_seed(0)
    model, random = Transformer(architecture, vocabulary, {}), Random(0)
    for weight in model.parameters():
        weight += 0.2 * torch.randn_like(weight)
    weights = SearchWeights(model)
    sources = [random.choices(range(300, 400), k=length) for length in (3, 19, 1, 7)]
    decoder, active = Decoder(weights, [[*source, END] for source in sources], beam=3), torch.arange(4)
    outputs, last_steps = {sentence: [[]] for sentence in range(4)}, torch.tensor([5, 18, 11, 18])
    for step in range(19):
        live = [(sources[sentence], output) for sentence in active.tolist() for output in outputs[sentence]]
        logits = weights.logits(decoder.advance(torch.tensor([[START, *output][-1] for _, output in live])))
        if step % 6 == 0:
            states = model(Batch.of([predict_all(*pair) for pair in live], model.device))[step :: step + 1]
            wanted = (states @ model.output_weight().T)[:, weights.pieces[weights.padding :]]
            torch.testing.assert_close(logits[:, weights.padding :] * math.log(2), wanted, atol=2e-4, rtol=1e-4)
        parents = [random.choices(range(len(outputs[sentence])), k=3) for sentence in active.tolist()]
        for sentence, chosen in zip(active.tolist(), parents, strict=True):
            outputs[sentence] = [[*outputs[sentence][parent], random.randrange(300, 400)] for parent in chosen]
        decoder.branch(torch.tensor(parents))
        (active,) = decoder.drop(last_steps[active] == step, active)
    assert not len(active)


def decode(weights, sources, limits, method, width=3):
    if method == "beam":
        found = search(weights, sources, limits, START, width, [0, 1])
        return [[output for output, _ in trellis.ranked(penalty)] for trellis in found for penalty in (0, 1)]
    found = sample(weights, sources, limits, START, width, DecodingSettings(top_k=50))
    return [[(output, round(score, 2)) for output, score in drawn] for drawn in found]


@pytest.mark.parametrize("method", ["beam", "mbr"])
def test_letting_go_late_as_on_a_gpu_changes_nothing(make_model, examples, monkeypatch, method):
    model = make_model(shaken=True)
    model.embedding.weight.data[END] *= 3
    arguments = SearchWeights(model), [example.source for example in examples], range(2, 15), method
    wanted = decode(*arguments)
    monkeypatch.setattr(incremental, "tokens_a_wait", lambda device: 4)
    assert decode(*arguments) == wanted


class Card(TorchDispatchMode):
    """The meta device, where any look at a tensor raises but a copy to the host. That counts as a wait.

    The answers are the costliest: no group is ever done, and every slot is still seen.
    """

    def __init__(self, beam):
        super().__init__()
        self.beam, self.waits, self.rooms, self.held, self.peak = beam, 0, 0, {}, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if kwargs and kwargs.get("device") == torch.device("cpu") and getattr(args[0], "is_meta", False):
            self.waits += 1
            if not args[0].dim():
                self.rooms += 1
                return torch.tensor(self.rooms * incremental.SPARE_TOKENS * self.beam)
            return torch.full(args[0].shape, 0 if args[0].dtype == torch.bool else END, dtype=args[0].dtype)
        result = operation(*args, **(kwargs or {}))
        given = {id(x.untyped_storage()) for x in tree_leaves(args) if isinstance(x, torch.Tensor)}
        for storage in (x.untyped_storage() for x in tree_leaves(result) if isinstance(x, torch.Tensor) and x.is_meta):
            if id(storage) not in given:
                self.held[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.held.pop, id(storage), None)
        self.peak = max(self.peak, sum(self.held.values()))
        return result


@pytest.mark.parametrize(("method", "source_tokens"), [("beam", 1), ("mbr", 6)])
def test_a_gpu_is_seldom_waited_for_and_its_memory_is_foreseen(make_model, method, source_tokens):
    model, decoding = make_model(decoder_layers=1, encoder_layers=1).to("meta"), DecodingSettings(method=method)
    width = decoding.beam if method == "beam" else decoding.samples
    lines, limit = BATCH_CELLS["cuda"] // (width * cells(source_tokens)), longest_output(decoding, source_tokens)
    with Card(width) as card:
        decode(SearchWeights(model), [[300] * source_tokens + [END]] * lines, [limit] * lines, method, width)
    assert 0 < card.waits <= (3 if method == "beam" else 2) / 8 * (limit + 1) + 4
    sizes = model.architecture, model.vocabulary.pieces, decoding, source_tokens
    assert card.peak < search_bytes(*sizes) < 2.5 * card.peak
    assert decoding_gpu_bytes(*sizes) > PROCESS_BYTES + card.peak + 4 * sum(map(torch.numel, model.parameters()))
