"""The output layer and label-smoothed cross-entropy in one.

Logits are the largest tensor of a step. Taking a few rows at a time, and their gradient at once, keeps them in the
cache and never holds them all. Only the softmax's numerators are worked out for every piece: its denominator, the
target and the smoothing are applied to the far smaller states and weights.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .cost import GPU_LOGITS
from .products import product


def _chunk_rows(weight: Tensor) -> int:
    return max(64, (2**21 if weight.device.type == "cpu" else GPU_LOGITS) // len(weight))


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, target: Tensor, smoothing: float) -> Tensor:
        states = states.to(weight.dtype)
        # A token's loss is log Σ exp(logits) less the logit of `wanted`, the mean weight under the smoothed target.
        wanted = weight.index_select(0, target).lerp_(weight.mean(0), smoothing)
        total, to_states = -(states * wanted).sum(), wanted.neg_()
        to_weight = (states.sum(0) * (-smoothing / len(weight))).repeat(len(weight), 1)
        to_weight.index_add_(0, target, states * (smoothing - 1))
        chunks = -(-len(states) // _chunk_rows(weight))
        in_bits = (weight.T / math.log(2)).contiguous()  # exp2 is faster than exp
        for x, to_x in zip(states.chunk(chunks), to_states.chunk(chunks), strict=True):
            logits = product(x, in_bits).to(weight.dtype)
            largest = logits.amax(1, keepdim=True)
            numerators = logits.sub_(largest).exp2_()
            denominators = numerators.sum(1, keepdim=True)
            total += (largest * math.log(2) + denominators.log()).sum()
            to_x += product(numerators, weight) / denominators
            to_weight += product(numerators.T, x / denominators)
        ctx.save_for_backward(to_states, to_weight)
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
    logits = product(states, weight.T).float()
    loss = torch.nn.functional.cross_entropy(logits, target, reduction="sum")
    return torch.stack([loss, (logits.argmax(1) == target).sum()])
