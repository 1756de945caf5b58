"""The fast CUDA path against the plain one in float32: on the CPU with stand-in kernels, and on any GPU."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn.utils import parameters_to_vector

from mtsweep.datasets.vocabulary import START
from mtsweep.models import fast, fast_check, updates
from mtsweep.models.device import cuda_is_poisoned, has_bfloat16
from mtsweep.models.execution import Execution
from mtsweep.models.gradients import Gradients
from mtsweep.models.layout import Layout
from mtsweep.models.optimisers import optimisers
from mtsweep.models.regimen import regimen
from mtsweep.models.search import beam_search
from mtsweep.models.settings import TrainingSettings
from mtsweep.models.training import train
from mtsweep.models.updates import Updates
from mtsweep.objectives.example import predict_all, predict_some
from mtsweep.objectives.tags import MASK

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and has_bfloat16(torch.device("cuda"))), reason="needs a GPU with bfloat16"
)


@pytest.fixture
def stand_in(benchmark_module):
    return benchmark_module("gpu_stand_in").fast_path_on_cpu


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, stand_in):
    with stand_in() if request.param == "cpu" else nullcontext():
        yield request.param


def step(model, examples, fast):
    gradients = Gradients(model, 0.1, Execution(fast=fast), pytest.fail)
    loss = gradients.accumulate(gradients.share(examples), 1)
    return loss.item(), torch.cat([weight.grad.flatten() for weight in model.parameters()]).cpu()


def assert_close(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=0.005)
    assert (found[1] - expected[1]).norm() < 0.1 * expected[1].norm()


@pytest.mark.parametrize(("recipe", "narrow"), [("fast", False), ("fast", True), ("paper", False)])
def test_loss_and_gradients_are_the_plain_paths(make_model, examples, vocabulary, device, recipe, narrow):
    words = list(range(400, 412))
    hidden = [
        predict_some([*words[:n], *[vocabulary.tags[MASK]] * 8, *words[n + 8 :]], words, range(n, n + 8))
        for n in (0, 2, 4)
    ]
    for batch in (examples, hidden, [predict_all([], [])]):
        writes = sorted({piece for example in batch for piece in example.target} | {5, 6}) if narrow else None
        ours, plain = (make_model(recipe, shaken=True, writes=writes) for _ in range(2))
        assert_close(step(ours.to(device), batch, True), step(plain, batch, False))


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)), min_size=1, max_size=40), st.integers(1, 200))
def test_every_batch_fills_up_to_its_roomy_size(lengths, copies):
    source, target = np.array(lengths * copies).T + 1
    rows = [np.arange(side.sum()) for side in (source, source, source, target, target, target)]
    layout = Layout(*rows, np.stack([source, source, target]))
    size = layout.size.roomy()
    parts = np.split(layout.array(size, 7), np.cumsum(size.parts)[:-1])
    assert list(map(len, parts)) == size.parts
    for offsets, tokens, real in zip(parts[6:9], size[:3], layout.lengths, strict=True):
        assert (offsets[0], offsets[-1]) == (0, tokens)
        assert np.diff(offsets)[: len(real)].tolist() == real.tolist()
        assert np.diff(offsets).max() <= size.longest
        assert (np.diff(offsets) > 0).tolist() == (np.diff(parts[6]) > 0).tolist()


def test_graphs_serve_batches_of_many_sizes(make_model, examples, device):
    ours, plain = make_model(shaken=True).to(device), make_model(shaken=True)
    gradients = Gradients(ours, 0.1, Execution(), pytest.fail)
    for batch in (examples, examples[3:], examples * 12, examples[:1], examples[1:] * 13):
        plain.zero_grad()
        loss = gradients.accumulate(gradients.share(batch), 1).item()
        found = loss, torch.cat([weight.grad.flatten() for weight in ours.parameters()]).cpu()
        assert_close(found, step(plain, batch, False))
    assert 1 < len(gradients._replays._graphs) < 5


def test_dropout_follows_the_seed_and_not_the_graph(make_model, examples, device):
    model = make_model(shaken=True).to(device)
    model.set_dropout(0.3)
    gradients = Gradients(model, 0.1, Execution(), pytest.fail)
    _, first, other, again = (gradients.accumulate(gradients.share(examples), seed).item() for seed in (3, 1, 2, 1))
    assert first == pytest.approx(again, rel=1e-5)
    assert first != pytest.approx(other, rel=1e-3)


def test_it_learns_and_decodes(make_model, device):
    rows = [[400 + (3 * row + place) % 11 for place in range(2 + row % 4)] for row in range(8)]
    batch, model = [predict_all(row, row[::-1]) for row in rows], make_model().to(device)
    plan = regimen(TrainingSettings(max_steps=60, dropout=0.1), "fast", 32, 1000)
    train(model, lambda _: batch, batch, plan, 1, lambda *_: None, execution=Execution(fast=True))
    found = beam_search(model, [example.source for example in batch], [9] * 8, START, 3, 1, fast=True)
    assert found == [row[::-1] for row in rows]


def test_the_checks_three_graphs_serve_every_layer_batch_model_and_dropout(make_model, examples, stand_in):
    counter = CompileCounterWithBackend("aot_eager")
    with stand_in(counter):
        narrow = sorted({piece for example in examples for piece in example.target})
        for batch, layers, writes in ((examples, 2, None), (examples[:7], 1, None), (examples[5:], 3, narrow)):
            ours, plain = (make_model(shaken=True, decoder_layers=layers, writes=writes) for _ in range(2))
            assert_close(step(ours, batch, True), step(plain, batch, False))
        losses = []
        for rate in (0, 0.1, 0.5):
            ours.set_dropout(rate)
            losses.append(step(ours, batch, True)[0])
    assert len(set(losses)) == 3
    assert counter.frame_count == 3


def test_a_process_checks_each_architecture_once(make_model, stand_in, monkeypatch):
    checked, fault = [], fast_check._fault
    monkeypatch.setattr(fast_check, "_fault", lambda model, smoothing: checked.append(model) or fault(model, smoothing))
    with stand_in():
        models, before = [make_model(), make_model(decoder_layers=3), make_model("paper")], torch.get_rng_state()
        assert all(Gradients(model, 0.1, Execution(), pytest.fail).fast for model in models)
    assert len(checked) == 2
    assert torch.get_rng_state().equal(before)


def failing(error):
    def attend(*_):
        raise error

    return attend


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (lambda *arguments, attend=fast._attend: attend(*arguments[:3], False), "is off float32's by"),
        (lambda *arguments, attend=fast._attend: attend(*arguments) * torch.nan, "its loss is off float32's by nan"),
        (failing(RuntimeError("no C\ncompiler")), "its check failed with RuntimeError: no C compiler"),
        (failing(torch.OutOfMemoryError()), "its check ran out of memory"),
    ],
    ids=["not causal", "not finite", "an error", "no memory"],
)
def test_after_a_failed_check_the_plain_path_runs(make_model, examples, stand_in, monkeypatch, broken, reason):
    monkeypatch.setattr(fast, "_attend", broken)
    lines = []
    with stand_in():
        gradients = Gradients(make_model(shaken=True), 0.1, Execution(), lines.append)
        loss = gradients.accumulate(gradients.share(examples), 1)
        assert bool(fast_check._verdicts) == ("memory" not in reason)
    assert loss.item() == step(make_model(shaken=True), examples, False)[0]
    assert len(lines) == 1
    assert lines[0].startswith("the fast path is not taken: ") and reason in lines[0]


def test_a_recording_that_does_nothing_fails_the_check(make_model, stand_in, monkeypatch):
    with stand_in():
        monkeypatch.setattr(updates, "Recorder", lambda device: lambda work: work() or (lambda: None))
        assert "recorded updates are off" in fast_check.obstacle(make_model(), 0.1)


def test_it_needs_bfloat16_and_aligned_heads(make_model, stand_in):
    assert not Gradients(make_model(), 0.1, Execution(), pytest.fail).fast
    assert fast_check.obstacle(make_model(), 0.1) == "it needs a GPU with bfloat16"
    with stand_in():
        assert "multiple of 8" in fast_check.obstacle(make_model(heads=8), 0.1)
        assert not Gradients(make_model(), 0.1, Execution(bfloat16=False), pytest.fail).fast


@needs_gpu
@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("path", ["plain", "fast"])
def test_a_step_never_waits_for_the_gpu(make_model, examples, recipe, path):
    model = make_model(recipe).cuda()
    model.set_dropout(0.1)
    gradients = Gradients(model, 0.1, Execution(fast=path == "fast"), pytest.fail)
    steppers, losses = optimisers(model, recipe, 0.001, gradients.dtype), []
    update = Updates(list(model.parameters()), steppers, clip=True, record=gradients.in_place)
    try:
        for mode in ("default", "error"):  # the first step compiles and records
            torch.cuda.set_sync_debug_mode(mode)
            losses.append(gradients.accumulate(gradients.share(examples), 1))
            update(1, gradients.in_place)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses[1] < losses[0]
    assert not cuda_is_poisoned()


@needs_gpu
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_recorded_updates_follow_the_rate_as_the_cpus_do(make_model, recipe):
    def moved(device):
        weights = list((model := make_model(recipe, shaken=True).to(device)).parameters())
        before, gradients = parameters_to_vector(weights).clone(), [torch.zeros_like(weight) for weight in weights]
        update = Updates(weights, optimisers(model, recipe, 0.01), clip=True, record=device == "cuda")
        for rate in (0.1, 1, 0.5, 0):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient.copy_(torch.randn(weight.shape))
            update(rate, in_place=device == "cuda")
        return (parameters_to_vector(weights) - before).detach().cpu()

    assert (moved("cuda") - moved("cpu")).norm() < 0.001 * moved("cpu").norm()


def test_a_context_is_poisoned_if_waiting_for_it_fails(monkeypatch):
    def fail():
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(torch.cuda, "synchronize", fail)
    for initialised in (False, True):
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda initialised=initialised: initialised)
        assert cuda_is_poisoned() == initialised
