"""What the processes of a data-parallel training tell each other. With one process, each method does nothing.

Gradients are summed once a step, after the last backward pass, and not by DDP's hooks during it. So a rank may
split its share, or start it again after running out of memory, without the others knowing.
"""

from collections.abc import Sequence

import torch
import torch.distributed as distributed
from torch import Tensor


class Ranks:
    def __init__(self, rank: int, world_size: int) -> None:
        self.first, self._alone = rank == 0, world_size == 1
        if not self._alone and (rank, world_size) != (distributed.get_rank(), distributed.get_world_size()):
            raise ValueError(f"torch.distributed does not know this process as rank {rank} of {world_size}")

    def from_first[T](self, value: T) -> T:
        box = [value]
        if not self._alone:
            distributed.broadcast_object_list(box, 0)
        return box[0]

    def copy_first(self, parameters: Sequence[Tensor]) -> None:
        for parameter in () if self._alone else parameters:
            distributed.broadcast(parameter.detach(), 0)

    def add_up(self, parameters: Sequence[Tensor], loss: Tensor) -> Tensor:
        """Gives each parameter the sum of the ranks' gradients, and returns the sum of their losses."""
        if self._alone:
            return loss
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in parameters]
        flat = torch.cat([part.flatten() for part in (*gradients, loss)])
        distributed.all_reduce(flat)
        for parameter, part in zip(parameters, flat[:-1].split([weight.numel() for weight in parameters]), strict=True):
            parameter.grad = part.view_as(parameter)
        return flat[-1].clone()
