"""How a training uses its hardware and keeps its checkpoints. None of it changes the effective batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


class Checkpoints(Protocol):
    """Where a training keeps its last checkpoint, as numpy arrays by name."""

    def checkpoint_due(self) -> bool: ...
    def save_checkpoint(self, arrays: Mapping[str, Any]) -> None: ...
    def load_checkpoint(self) -> dict[str, Any] | None: ...
    def log(self, message: str) -> None: ...


@dataclass(frozen=True)
class Execution:
    fast: bool = True
    """On a GPU, takes the fast path if the model allows it and it passes its check on the card."""
    micro_batch_tokens: int | None = None
    """The most sentences times longest side in one backward pass. Running out of memory lowers it."""
    prefetch: bool | None = None
    """A thread prepares the next step's batch. By default, on a GPU only."""
    rank: int = 0
    world_size: int = 1
    """Above 1, the caller has initialised `torch.distributed`, and every rank trains with the same arguments."""
    bfloat16: bool | None = None
    """Matrices are multiplied in bfloat16, and not float32. By default, where the device has it."""

    def __post_init__(self) -> None:
        if not 0 <= self.rank < self.world_size:
            raise ValueError(f"there is no rank {self.rank} among {self.world_size}")
