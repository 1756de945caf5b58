"""numpy's products against torch's, whichever this processor would be given."""

from random import Random

import numpy as np
import pytest
import torch

from mtsweep.models import products
from mtsweep.models.loss import smoothed_loss
from mtsweep.models.packing import Batch
from mtsweep.models.search import beam_search


@pytest.fixture
def both_ways(monkeypatch):
    def run(function):
        results, calls, multiply = [], [], products._multiply
        monkeypatch.setattr(products, "_multiply", lambda a, b: calls.append(a) or multiply(a, b))
        for by_numpy in (False, True):
            monkeypatch.setattr(products, "_numpy_is_faster", lambda answer=by_numpy: answer)
            results.append(function())
            assert bool(calls) == by_numpy
        return results

    return run


@pytest.mark.parametrize("seed", range(20))
def test_a_product_and_its_gradients_are_torchs_in_any_layout(both_ways, seed):
    random = Random(seed)
    stack, (rows, inner, columns) = random.choice([[], [3], [2, 4]]), random.choices([1, 2, 17, 130], k=3)
    torch.manual_seed(seed)

    def matrices(height, width):
        layouts = [
            torch.randn(*stack, height, width),
            torch.randn(*stack, width, height).mT,
            torch.randn(*stack, 2 * height, 3 * width)[..., ::2, ::3],
            torch.randn(width).expand(*stack, height, width),
        ]
        return random.choice(layouts)

    a, b, gradient = matrices(rows, inner), matrices(inner, columns), matrices(rows, columns)

    def run():
        result = products.product(a.requires_grad_(), b.requires_grad_())
        return result, *torch.autograd.grad(result, (a, b), gradient)

    torch.testing.assert_close(*both_ways(run), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_model_has_the_same_gradients_and_translations(both_ways, make_model, examples, recipe):
    model, batch = make_model(recipe, shaken=True), Batch.of(examples, torch.device("cpu"))

    def run():
        loss = smoothed_loss(model(batch), model.output_weight(), model.columns(batch.target), 0.1)
        found = beam_search(model, [example.source for example in examples], [6] * len(examples), 1, 3, 1.0)
        return loss, torch.autograd.grad(loss, list(model.parameters())), found

    torch.testing.assert_close(*both_ways(run), atol=1e-5, rtol=1e-4)


@pytest.mark.filterwarnings("error")
def test_an_overflow_is_infinite_and_silent(both_ways):
    huge = torch.full((4, 4), 1e30)
    assert all(result.isinf().all() for result in both_ways(lambda: products.product(huge, huge)))


@pytest.mark.parametrize(
    ("name", "version"), [("blas", "3.11.0"), ("scipy-openblas", "0.3.27"), ("openblas", "unknown")]
)
def test_a_slow_or_old_blas_is_not_used(monkeypatch, name, version):
    built = {"Build Dependencies": {"blas": {"name": name, "version": version}}}
    monkeypatch.setattr(np, "show_config", lambda mode: built)
    assert not products._numpy_is_faster.__wrapped__()
