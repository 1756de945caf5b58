"""The estimates of memory and work, against the tensors and products of a step on the CPU."""

import subprocess
import sys

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from mtsweep.models import core_speed, cost, products
from mtsweep.models.cost import activation_bytes, peak_gpu_bytes, state_bytes, step_work, training_cost
from mtsweep.models.execution import Execution
from mtsweep.models.gradients import Gradients
from mtsweep.models.optimisers import optimisers
from mtsweep.models.packing import Batch
from mtsweep.models.settings import ModelSettings, TrainingSettings
from mtsweep.objectives.example import predict_all

SHAPES = [
    {"width": 128, "feed_forward": 512},
    {"width": 64, "feed_forward": 64, "encoder_layers": 4, "tied_embeddings": False},
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("lengths", [[9, 9, 9], [19, 4, 4]])
def test_activations_are_what_autograd_saves(make_model, benchmark_module, recipe, shape, lengths):
    model = make_model(recipe, **shape)
    model.set_dropout(0.1)
    examples = [predict_all([400] * (2 * length + 1), [401] * length) for length in lengths]

    def saved_bytes(batch):
        saved = {}

        def note(tensor):
            saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            model(batch)
        return sum(storage.nbytes() for storage in saved.values())

    batch, doubled = Batch.of(examples, model.device), Batch.of(2 * examples, model.device)
    with benchmark_module("gpu_stand_in").gpu_branches_on_cpu():
        measured = saved_bytes(doubled) - saved_bytes(batch)  # which leaves out the weights and their copies
    sizes = len(batch.source.tokens), len(batch.target), 1 / batch.source.grid.mean()
    assert activation_bytes(model.architecture, *sizes) == pytest.approx(measured, rel=0.05)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_state_is_what_a_training_holds(make_model, examples, recipe, shape):
    model = make_model(recipe, **shape)
    gradients, held = Gradients(model, 0.1, Execution(bfloat16=False), print), 3 * list(model.parameters())
    gradients.accumulate(gradients.share(examples), 1)
    for stepper in optimisers(model, recipe, 0.01):
        stepper.step()
        held += [tensor for state in stepper.state.values() for tensor in state.values()]
    measured = sum(tensor.nbytes for tensor in held)
    assert state_bytes(model.architecture, model.vocabulary.pieces, recipe) == pytest.approx(measured, rel=0.03)


def test_the_peak_covers_its_parts_and_only_the_fast_loss_holds_all_logits():
    shape = ModelSettings("base").architecture("fast")
    plain, fast = (peak_gpu_bytes(shape, 32_000, 25_000, "fast", fast=fast) for fast in (False, True))
    assert state_bytes(shape, 32_000, "fast") + activation_bytes(shape, 25_000, 25_000) < plain
    assert fast - plain > 4 * 25_000 * 32_000
    assert peak_gpu_bytes(shape, 32_000, 25_000, "fast", source_ratio=2) > plain


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_the_work_counts_the_products_of_a_step(make_model, monkeypatch, recipe):
    monkeypatch.setattr(products, "_numpy_is_faster", lambda: False)  # torch counts only its own
    for name in ("ACTIVATION_WORK", "LOGIT_WORK", "SUBLAYER_WORK"):
        monkeypatch.setattr(cost, name, 0)
    model = make_model(recipe, width=64, feed_forward=256)
    gradients = Gradients(model, 0.1, Execution(), print)
    with FlopCounterMode(display=False) as counter:
        gradients.accumulate(gradients.share([predict_all([400] * 4, [401] * 4)] * 40), 1)
        for stepper in optimisers(model, recipe, 0.01):
            stepper.step()
    work = step_work(model.architecture, model.vocabulary.pieces, 200, recipe)
    assert work == pytest.approx(counter.get_total_flops(), rel=0.1)


def test_a_trainings_work_follows_its_steps_and_its_output_layer():
    shape = ModelSettings().architecture("fast")
    short, long, narrow = (
        training_cost(shape, 8000, TrainingSettings(steps, 500), "fast", 1e6, narrow).work
        for steps, narrow in ((100, False), (300, False), (100, True))
    )
    assert narrow < short == long / 3 == 100 * step_work(shape, 8000, 500, "fast")


def test_a_cores_speed_is_its_products_over_their_time(monkeypatch):
    ticks = iter([0, 0, 0.01, 0.02, 0.04])
    monkeypatch.setattr(core_speed.time, "thread_time", lambda: next(ticks))
    assert core_speed.core_flops.__wrapped__() == pytest.approx(3 * 2 * 1024 * 128 * 512 / 0.04)


def test_estimating_needs_no_torch():
    code = "import sys; from mtsweep.models import core_speed, cost, execution; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd="/") == "False\n"
