"""The loss in bfloat16 on a confident model, whose gradient is a small difference of large numbers."""

import pytest
import torch
import torch.nn.functional as F

from mtsweep.models.loss import smoothed_loss


def confident(probability, tokens=128, pieces=1000, width=128):
    """States, output weights and targets, such that the targets have this mean probability."""
    torch.manual_seed(0)
    weight, target = F.normalize(torch.randn(pieces, width)), torch.randint(pieces, (tokens,))
    directions, low, high = weight[target] + 0.02 * torch.randn(tokens, width), 0.0, 40.0
    for _ in range(16):
        scale = (low + high) / 2
        found = (scale * directions @ weight.T).softmax(1).gather(1, target[:, None]).mean()
        low, high = (scale, high) if found < probability else (low, scale)
    return (low * directions).requires_grad_(), weight.requires_grad_(), target


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("probability", [0.5, 0.9, 0.997])
def test_a_confident_models_gradient_in_bfloat16_is_as_exact_as_torchs(probability, smoothing):
    states, weight, target = confident(probability)

    def gradients(loss):
        return torch.autograd.grad(loss, (states, weight))

    def torchs(dtype):
        logits = states.to(dtype) @ weight.to(dtype).T
        return gradients(F.cross_entropy(logits.double(), target, label_smoothing=smoothing))

    ours = gradients(smoothed_loss(states, weight, target, smoothing, torch.bfloat16))
    for found, rounded, true in zip(ours, torchs(torch.bfloat16), torchs(torch.float64), strict=True):
        assert (found - true).norm() < 1.5 * (rounded - true).norm()
