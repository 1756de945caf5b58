"""The optimisers of the two recipes.

The fast recipe uses Muon (Jordan et al. 2024) for the layers' matrices. `torch.optim.Muon` iterates one matrix at a
time, and always in bfloat16, which most CPUs lack.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from .products import product
from .regimen import ADAM_SHARE
from .settings import Recipe
from .transformer import Transformer

NEWTON_SCHULZ_STEPS = 5
FLOOR = 0.015
"""Singular values down to this share of the largest are brought close to 1."""
MOMENTUM = 0.9
WEIGHT_DECAY = 0.01


def _cubics() -> Iterator[tuple[float, float]]:
    """Each ax + bx³ takes the range that the singular values are in as close to 1 as a cubic can."""
    low, high = FLOOR, 1.0
    for _ in range(NEWTON_SCHULZ_STEPS):
        stretch = (3 / (low**2 + low * high + high**2)) ** 0.5
        height = 4 / (2 + low * high * (low + high) * stretch**3)
        a, b = 1.5 * height * stretch, -0.5 * height * stretch**3
        yield a, b
        low = a * low + b * low**3
        high = 2 - low


def orthogonalise(x: Tensor) -> Tensor:
    """Moves the singular values of each of [matrices, rows, columns] close to 1."""
    if x.shape[1] > x.shape[2]:
        return orthogonalise(x.mT).mT
    gram = product(x, x.mT)
    bound = 1.01 * torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True) + 1e-30  # on the largest eigenvalue
    gram /= bound
    # A step multiplies x by a square factor. For a wide x it is cheaper to multiply the factors, and x only once.
    # That never corrects its rounding errors, which in bfloat16 are too large.
    wide = x.shape[2] > 1.5 * x.shape[1] and x.dtype != torch.bfloat16
    so_far = (torch.eye(x.shape[1], device=x.device) if wide else x) * bound.rsqrt()
    for step, (a, b) in enumerate(_cubics(), 1):
        factor = gram * b
        factor.diagonal(dim1=1, dim2=2).add_(a)
        so_far = product(factor, so_far)
        if step < NEWTON_SCHULZ_STEPS:
            gram = product(product(factor, gram), factor) if wide else product(so_far, so_far.mT)
    return product(so_far, x) if wide else so_far


def _balance(x: Tensor) -> Tensor:
    """Evens out the rows of each matrix, then its columns, in place. Those near zero stay so."""
    for dim in (2, 1):
        squares = (x * x).sum(dim, keepdim=True)
        x *= (squares + 0.001 * squares.mean((1, 2), keepdim=True) + 1e-30).rsqrt()
    return x


class Muon(torch.optim.Optimizer):
    """Steps along the balanced and orthogonalised Nesterov momentum. Matrices of one shape move together."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, dtype: torch.dtype = torch.float32) -> None:
        self._dtype = dtype
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - MOMENTUM)
            balanced = _balance(gradients.lerp_(momentum, MOMENTUM))
            rows, columns = matrices[0].shape
            size = group["lr"] * max(1, rows / columns) ** 0.5
            # One kernel updates many matrices only if their types and layouts match.
            updates = torch.mul(orthogonalise(balanced.to(self._dtype)), size, out=gradients)
            torch._foreach_mul_(matrices, 1 - group["lr"] * WEIGHT_DECAY)  # pyright: ignore[reportPrivateImportUsage]
            torch._foreach_sub_(matrices, updates.unbind())  # pyright: ignore[reportPrivateImportUsage]


def optimisers(
    model: Transformer, recipe: Recipe, rate: float, dtype: torch.dtype = torch.float32, adam_share: float = ADAM_SHARE
) -> list[torch.optim.Optimizer]:
    """Muon orthogonalises in `dtype`. Weights and moments are always float32."""
    if recipe == "paper":
        return [torch.optim.Adam(model.parameters(), rate, betas=(0.9, 0.98), eps=1e-9, fused=True)]
    matrices = {module.weight: None for module in model.modules() if isinstance(module, torch.nn.Linear)}
    others = [parameter for parameter in model.parameters() if parameter not in matrices]
    adam = torch.optim.AdamW(others, rate * adam_share, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    return [Muon(matrices, rate, dtype), adam]
