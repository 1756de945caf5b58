"""The output layer and label-smoothed cross-entropy in one.

Logits are the largest tensor of a step. Taking a few rows at a time, and their gradient at once, keeps them in the
cache and never holds them all.
"""

from typing import Any

import torch
from torch import Tensor


def _chunk_rows(weight: Tensor) -> int:
    return max(64, (2**21 if weight.device.type == "cpu" else 2**27) // len(weight))


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, target: Tensor, smoothing: float) -> Tensor:
        rows = _chunk_rows(weight)
        total, to_states, to_weight = weight.new_zeros(()), [], torch.zeros_like(weight)
        for x, y in zip(states.split(rows), target[:, None].split(rows), strict=True):
            log_p = (x @ weight.T).log_softmax(1, dtype=weight.dtype)
            total -= (1 - smoothing) * log_p.gather(1, y).sum() + smoothing * log_p.sum() / len(weight)
            to_logits = log_p.exp_().sub_(smoothing / len(weight))
            to_logits.scatter_add_(1, y, to_logits.new_full(y.shape, smoothing - 1))
            to_states.append(to_logits @ weight)
            to_weight += to_logits.T @ x
        ctx.save_for_backward(torch.cat(to_states), to_weight)
        return total / len(states)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        to_states, to_weight = ctx.saved_tensors
        scale = gradients[0] / len(to_states)
        return to_states * scale, to_weight * scale, None, None


def smoothed_loss(states: Tensor, weight: Tensor, target: Tensor, smoothing: float) -> Tensor:
    """The mean over tokens. `states` is [tokens, width], `weight` [pieces, width] and `target` [tokens]."""
    loss: Any = _SmoothedLoss.apply(states, weight, target, smoothing)
    return loss


def loss_and_hits(states: Tensor, weight: Tensor, target: Tensor) -> Tensor:
    """For validation: the summed loss without smoothing, and how many targets were the likeliest piece."""
    logits = (states @ weight.T).float()
    loss = torch.nn.functional.cross_entropy(logits, target, reduction="sum")
    return torch.stack([loss, (logits.argmax(1) == target).sum()])
