"""The plain path in bfloat16, and what it asks of a GPU."""

import platform
from collections import Counter
from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from mtsweep.models.device import tf32
from mtsweep.models.fast_check import LIMITS, relative_errors, shaken_model
from mtsweep.models.layers import attend, hiding
from mtsweep.models.loss import plain_loss
from mtsweep.models.optimisers import optimisers
from mtsweep.models.packing import Batch
from mtsweep.models.precision import product_type, usual_rows
from mtsweep.models.settings import ModelSettings

CPU = torch.device("cpu")


@pytest.fixture
def as_on_a_gpu(benchmark_module):
    return benchmark_module("gpu_stand_in").gpu_branches_on_cpu


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.calls.append((operation.overloadpacket.__name__, args, kwargs or {}))
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("gpu", [False, True])
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_gradients_in_bfloat16_are_close_to_float32s(vocabulary, examples, as_on_a_gpu, recipe, gpu):
    model = shaken_model(ModelSettings("tiny", 2, 2, 32, 64).architecture(recipe), vocabulary)
    with as_on_a_gpu() if gpu else nullcontext():
        (loss := plain_loss(model, Batch.of(examples, CPU, torch.bfloat16), 0.1)).backward()
    errors = relative_errors(model, loss, model, plain_loss(model, Batch.of(examples, CPU), 0.1))
    assert all(errors[name] < limit for name, limit in LIMITS.items()), errors
    assert errors["gradient"] > 1e-4


def test_a_gpu_multiplies_only_in_bfloat16_and_attends_causally_without_a_mask(make_model, examples, as_on_a_gpu):
    model = make_model()
    with as_on_a_gpu(), Calls() as seen:
        plain_loss(model, Batch.of(examples, CPU, torch.bfloat16), 0.1).backward()
        optimisers(model, "fast", 0.01, torch.bfloat16)[0].step()
    products = {(name, arguments[-1].dtype) for name, arguments, _ in seen.calls if name.endswith("mm")}
    assert products == {("mm", torch.bfloat16), ("bmm", torch.bfloat16)}
    causal_and_masked = Counter(
        (arguments[4:] == (True,), options.get("attn_mask") is not None)
        for name, arguments, options in seen.calls
        if name == "_scaled_dot_product_flash_attention_for_cpu"
    )
    assert causal_and_masked == {(True, False): 2, (False, True): 4}


def test_a_step_dispatches_fewer_operations_than_the_peers(benchmark_module, vocabulary, examples):
    module = benchmark_module("gpu_operations")
    counts = module.operations(ModelSettings(width=32, feed_forward=64), vocabulary, examples[1:4], CPU)
    theirs = counts.pop(module.NAME)
    assert len(counts) == 2
    for ours in counts.values():
        assert all(0 < ours[kind] < theirs[kind] for kind in ("all", "not_views", "casts"))


@pytest.mark.parametrize("keys", [3, 20])
def test_attention_in_bfloat16_takes_a_float32_mask(keys):
    torch.manual_seed(0)
    parts, mask = torch.randn(3, 2, 2, keys, 8), hiding(torch.arange(keys)[None] % 3 != 1)
    found = attend(*parts.bfloat16(), mask)
    torch.testing.assert_close(found.float(), attend(*parts, mask), atol=0.05, rtol=0)


@pytest.mark.parametrize("has_it", [False, True])
def test_a_cpu_takes_bfloat16_only_if_it_has_it_and_the_model_is_wide(monkeypatch, has_it):
    assert isinstance(torch.cpu.get_capabilities().get("avx512_bf16"), bool) or platform.machine() != "x86_64"
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": has_it})
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert product_type(CPU, 128) == (torch.bfloat16 if has_it else torch.float32)
    assert product_type(CPU, 64) == product_type(CPU, 128, bfloat16=False) == torch.float32
    assert product_type(CPU, 64, bfloat16=True) == torch.bfloat16


def test_rows_come_in_few_sizes_only_in_bfloat16_on_a_cpu():
    rounded = {rows: usual_rows(rows, CPU, torch.bfloat16) for rows in range(256, 2048)}
    assert all(rows <= usual < rows * 17 / 16 for rows, usual in rounded.items())
    assert len(set(rounded.values())) == 3 * 16 + 1
    assert usual_rows(257, CPU, torch.float32) == usual_rows(257, torch.device("cuda"), torch.bfloat16) == 257


def test_tf32_is_on_only_for_a_gpu_and_only_inside():
    products = torch.backends.cuda.matmul
    with tf32(CPU):
        assert not products.allow_tf32
    with tf32(torch.device("cuda")):
        assert products.fp32_precision == "tf32"
    assert not products.allow_tf32
