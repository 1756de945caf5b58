"""The output layer and label-smoothed cross-entropy in one.

Logits are the largest tensor of a step. Taking a few rows at a time, and their gradient at once, keeps them in the
cache and never holds them all.

The gradient of the logits is the softmax less the smoothed target. A confident model's is a small difference of large
numbers, so it is taken in float32 before any product rounds it.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .cost import GPU_LOGITS
from .device import tf32
from .packing import Batch
from .precision import usual_rows
from .products import product
from .transformer import Transformer


def _chunk_rows(weight: Tensor) -> int:
    return max(1, (2**21 if weight.is_cpu else GPU_LOGITS) // len(weight) // 64) * 64


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, target: Tensor, smoothing: float, dtype: torch.dtype
    ) -> Tensor:
        tokens, columns, rounded = len(states), len(weight), weight.to(dtype)
        total = -smoothing * (states.sum(0) * weight.mean(0)).sum()
        to_states, to_weight, rows = [], torch.zeros_like(weight), _chunk_rows(weight)
        for x, wanted in zip(states.split(rows), target[:, None].split(rows), strict=True):
            real = len(x)
            x = F.pad(x, (0, 0, 0, usual_rows(real, x.device, dtype) - real))  # zeros add nothing to `to_weight`
            logits = product((x / math.log(2)).to(dtype), rounded.T).float()  # exp2 is faster than exp
            largest, of_target = logits.amax(1, keepdim=True), logits[:real].gather(1, wanted)
            numerators = logits.sub_(largest).exp2_()
            denominators = numerators.sum(1, keepdim=True)
            in_bits = (largest + denominators.log2())[:real].sub_(of_target, alpha=1 - smoothing)
            total.add_(in_bits.sum(), alpha=math.log(2))
            # The logits' gradient times the denominators, which are cheaper to divide out of the narrow matrices.
            numerators[:real].scatter_add_(1, wanted, denominators[:real] * (smoothing - 1))
            errors = numerators.sub_(denominators, alpha=smoothing / columns).to(dtype)
            to_states.append((product(errors, rounded) / denominators)[:real])
            to_weight += product(errors.T, (x / denominators).to(dtype))
        ctx.save_for_backward(torch.cat(to_states), to_weight)
        return total / tokens

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        to_states, to_weight = ctx.saved_tensors
        scale = gradients[0] / len(to_states)
        return to_states * scale, to_weight * scale, None, None, None


def smoothed_loss(
    states: Tensor, weight: Tensor, target: Tensor, smoothing: float, dtype: torch.dtype = torch.float32
) -> Tensor:
    """The mean over tokens. `states` is [tokens, width], `weight` [pieces, width] and `target` [tokens].

    `dtype` is that of the products.
    """
    loss: Any = _SmoothedLoss.apply(states, weight, target, smoothing, dtype)
    return loss


def plain_loss(model: Transformer, batch: Batch, smoothing: float) -> Tensor:
    return smoothed_loss(model(batch), model.output_weight(), model.columns(batch.target), smoothing, batch.dtype)


def loss_and_hits(states: Tensor, weight: Tensor, target: Tensor) -> Tensor:
    """For validation: the summed loss without smoothing, and how many targets were the likeliest piece.

    It is in float32, since rounded logits would tie.
    """
    with tf32(states.device):
        logits = product(states, weight.T)
    loss = F.cross_entropy(logits, target, reduction="sum")
    return torch.stack([loss, (logits.argmax(1) == target).sum()])
