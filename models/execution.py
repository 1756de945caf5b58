"""How a training uses its hardware. None of it changes the effective batch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Execution:
    fast: bool = False
    """Takes the fast CUDA path where the device and the model allow it."""
    micro_batch_tokens: int | None = None
    """The most sentences times longest side in one backward pass. Running out of memory lowers it."""
    prefetch: bool | None = None
    """A thread prepares the next step's batch. By default, on a GPU only."""
    rank: int = 0
    world_size: int = 1
    """Above 1, the caller has initialised `torch.distributed`, and every rank trains with the same arguments."""

    def __post_init__(self) -> None:
        if not 0 <= self.rank < self.world_size:
            raise ValueError(f"there is no rank {self.rank} among {self.world_size}")
