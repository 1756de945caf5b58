"""The optimisers of the two recipes.

The fast recipe uses Muon (Jordan et al. 2024) for the layers' matrices. `torch.optim.Muon` iterates in bfloat16, one
matrix at a time, and that is several times slower on most CPUs than float32 on a stack of matrices.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .settings import Recipe
from .transformer import Transformer

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
MOMENTUM = 0.9
ADAM_RATE = 1.25
"""The rate of embeddings and norms, as a multiple of Muon's."""
WEIGHT_DECAY = 0.01


def orthogonalise(x: Tensor) -> Tensor:
    """Moves the singular values of each of [matrices, rows, columns] close to 1."""
    if x.shape[1] > x.shape[2]:
        return orthogonalise(x.mT).mT
    a, b, c = NEWTON_SCHULZ
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised Nesterov momentum. Matrices of one shape form a group, and move together."""

    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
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
            updates = orthogonalise(gradients.lerp_(momentum, MOMENTUM))
            rows, columns = matrices[0].shape
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * WEIGHT_DECAY)
                matrix.sub_(update, alpha=group["lr"] * max(1, rows / columns) ** 0.5)


def optimisers(model: Transformer, recipe: Recipe, rate: float) -> list[torch.optim.Optimizer]:
    if recipe == "paper":
        return [torch.optim.Adam(model.parameters(), rate, betas=(0.9, 0.98), eps=1e-9, fused=True)]
    matrices = {module.weight: None for module in model.modules() if isinstance(module, torch.nn.Linear)}
    others = [parameter for parameter in model.parameters() if parameter not in matrices]
    adam = torch.optim.AdamW(others, rate * ADAM_RATE, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
    return [Muon(matrices, rate), adam]
