"""The loss in bfloat16 on a confident model, whose gradient is a small difference of large numbers."""

import pytest
import torch
import torch.nn.functional as F

from mtsweep.models.loss import smoothed_loss


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("probability", [0.5, 0.9, 0.997])
def test_a_confident_models_gradient_in_bfloat16_is_as_exact_as_torchs(benchmark_module, probability, smoothing):
    states, weight, target = benchmark_module("gpu_checks").confident(probability)

    def gradients(loss):
        return torch.autograd.grad(loss, (states, weight))

    def torchs(dtype):
        logits = states.to(dtype) @ weight.to(dtype).T
        return gradients(F.cross_entropy(logits.double(), target, label_smoothing=smoothing))

    ours = gradients(smoothed_loss(states, weight, target, smoothing, torch.bfloat16))
    for found, rounded, true in zip(ours, torchs(torch.bfloat16), torchs(torch.float64), strict=True):
        assert (found - true).norm() < 1.5 * (rounded - true).norm()
