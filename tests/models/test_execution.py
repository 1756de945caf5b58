"""Micro-batches, prefetching and several ranks, each against one process that takes a step's batch whole."""

import multiprocessing
import os
import weakref
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from datetime import timedelta
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
import torch.distributed as distributed
from torch.utils._python_dispatch import TorchDispatchMode

from mtsweep.models.execution import Execution
from mtsweep.models.gradients import Gradients
from mtsweep.models.optimisers import optimisers
from mtsweep.models.regimen import regimen
from mtsweep.models.settings import TrainingSettings
from mtsweep.models.training import train
from mtsweep.objectives.example import predict_all


class Shelf:
    """Keeps every checkpoint. One is due at each `every`th asking."""

    def __init__(self, every=3, start=None):
        self.every, self.start, self.asked, self.saved, self.lines = every, start, 0, [], []
        self.log = self.lines.append

    def checkpoint_due(self):
        self.asked += 1
        return self.asked % self.every == 0

    def save_checkpoint(self, arrays):
        self.saved.append({name: np.array(value) for name, value in arrays.items()})

    def load_checkpoint(self):
        return deepcopy(self.start)


def run(model, execution=None, shelf=None, recipe="fast", **settings):
    """Trains a copy of `model` to copy, and validates it on something else, so that it runs out of patience."""
    model, calls, reports = deepcopy(model), Counter(), []

    def examples(step):
        calls[str(step)] += 1
        random = Random(step)
        rows = [random.choices(range(300, 310), k=random.randint(1, 9)) for _ in range(1 if step == 2 else 7)]
        return [predict_all(row, row) for row in rows]

    settings = {"max_steps": 40, "warmup_steps": 2, "learning_rate": 0.01, "dropout": 0, "select_by": "loss"} | settings
    plan = regimen(TrainingSettings(validate_every=4, patience=2, **settings), recipe, 32, 1000)
    dev, report = [predict_all([400], [401] * 9)], lambda point, _: reports.append(point)
    outcome = train(model, examples, dev, plan, 1, report, shelf, {"calls": calls}, execution)
    assert calls == Counter(map(str, range(outcome.steps)))
    return outcome, {name: weight.numpy() for name, weight in model.state_dict().items()}, reports


def assert_close(found, expected):
    assert (found[0].steps, found[0].best_step) == (expected[0].steps, expected[0].best_step)
    for point, wanted in zip(found[0].curve, expected[0].curve, strict=True):
        assert point == pytest.approx(wanted, rel=1e-3)
    # Attention ignores a key's bias, so its gradient is rounding noise, which Adam follows at full speed.
    kept = [{name: weight for name, weight in run[1].items() if "key.bias" not in name} for run in (found, expected)]
    torch.testing.assert_close(*kept, atol=1e-3, rtol=0)


def assert_same(found, expected):
    assert found[0] == expected[0]
    torch.testing.assert_close(found[1], expected[1], atol=0, rtol=0)


@pytest.mark.parametrize("limit", [1, 40])
def test_micro_batches_give_the_whole_batchs_gradient(make_model, examples, limit):
    def step(limit):
        model = make_model(shaken=True)
        gradients = Gradients(model, 0.1, Execution(micro_batch_tokens=limit), print)
        share = gradients.share(examples)
        return len(share.batches), gradients.accumulate(share, 1), [weight.grad for weight in model.parameters()]

    (many, *split), (one, *whole) = step(limit), step(None)
    assert one == 1 < many
    torch.testing.assert_close(split, whole)


def with_memory_for(model, tokens):
    """The backward pass of a larger micro-batch fails half-way, after some gradients have been written."""
    failed = []

    def check(_, inputs, output):
        def fail(gradient):
            raise torch.OutOfMemoryError

        assert not any(activations() is not None for activations in failed), "the failed pass still holds memory"
        if output.requires_grad and len(output) > tokens:
            failed.append(weakref.ref(output))
            output.register_hook(fail)

    model.decoder[0].register_forward_hook(check)
    return model


@pytest.mark.parametrize("prefetch", [False, True])
def test_running_out_of_memory_keeps_the_effective_batch(make_model, prefetch):
    shelf, model = Shelf(), with_memory_for(make_model(shaken=True), 15)
    assert_close(run(model, Execution(prefetch=prefetch), shelf), run(make_model(shaken=True)))
    assert 1 <= len(shelf.lines) <= 5
    assert all(line.startswith("out of memory") for line in shelf.lines)


def test_a_sentence_that_does_not_fit_alone_is_an_error(make_model):
    with pytest.raises(torch.OutOfMemoryError):
        run(with_memory_for(make_model(), 3))


def test_a_training_in_bfloat16_resumes_exactly(make_model):
    model, shelf, execution = make_model(), Shelf(), Execution(bfloat16=True)
    expected = run(model, execution, shelf, dropout=0.2, max_steps=8)
    assert_same(run(model, execution, Shelf(start=shelf.saved[0]), dropout=0.2, max_steps=8), expected)
    assert expected[0] != run(model, dropout=0.2, max_steps=8)[0]


@pytest.mark.parametrize("every", [1, 3])
def test_prefetching_changes_neither_weights_nor_counters(make_model, every):
    model, shelf = make_model(), Shelf(every)
    expected = run(model, dropout=0.2)
    assert expected[0].steps < 40
    assert_same(run(model, Execution(prefetch=True), shelf, dropout=0.2), expected)
    assert len(shelf.saved) >= 3
    for checkpoint in shelf.saved[:3]:
        assert_same(run(model, Execution(prefetch=True), Shelf(start=checkpoint), dropout=0.2), expected)


def be_rank(rank, store, models):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", store.as_uri(), timedelta(seconds=120), world_size=2, rank=rank)
    execution, results = Execution(rank=rank, world_size=2, prefetch=True), {}
    for recipe, model in models.items():
        if rank:  # it starts from other weights, and is alone in running out of memory
            model = with_memory_for(deepcopy(model), 12)
            model.embedding.weight.data += 1
        results[recipe] = run(model, execution, recipe=recipe)
    shelf = Shelf()
    results["dropout"] = run(models["fast"], execution, None if rank else shelf, dropout=0.2)
    results["resumed"] = run(models["fast"], execution, None if rank else Shelf(start=shelf.saved[1]), dropout=0.2)
    distributed.destroy_process_group()
    return results


def test_two_processes_train_as_one(make_model, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[__name__.count(".")])  # for the new processes to import this
    models = {recipe: make_model(recipe, shaken=True) for recipe in ("fast", "paper")}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        ranks = [pool.submit(be_rank, rank, tmp_path / "store", models) for rank in (0, 1)]
        first, second = (rank.result() for rank in ranks)
    for recipe, model in models.items():
        assert first[recipe][0].steps < 40
        assert_close(first[recipe], run(model, recipe=recipe))
    for name in first:
        assert_same(first[name], second[name])
        assert first[name][2] and not second[name][2]
    assert_same(first["resumed"], first["dropout"])
    assert len(first["resumed"][2]) < len(first["dropout"][2])


def test_a_rank_must_be_in_the_world():
    with pytest.raises(ValueError, match="no rank 2 among 2"):
        Execution(rank=2, world_size=2)


class Operations(TorchDispatchMode):
    """Those on the meta device. Reading a tensor that is on the host costs no wait."""

    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if any(isinstance(argument, torch.Tensor) and argument.is_meta for argument in args):
            self.names.add(operation.overloadpacket.__name__)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_step_reads_nothing_from_the_device(make_model, examples, bfloat16):
    """A tensor on the meta device has no values, so reading one, or letting one decide a shape, raises."""
    model = make_model().to("meta")
    gradients = Gradients(model, 0.1, Execution(micro_batch_tokens=100, bfloat16=bfloat16), print)
    with Operations() as operations:
        assert gradients.accumulate(gradients.share(examples), 1).is_meta
        optimisers(model, "fast", 0.01, gradients.dtype)[0].step()
    assert "mm" in operations.names
    assert not operations.names & {"masked_scatter", "masked_select", "nonzero", "_local_scalar_dense"}
