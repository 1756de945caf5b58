"""A rank's part of a step's gradient, gathered over micro-batches. Nothing here waits for a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..objectives.example import Example
from .execution import Execution
from .fast import fast_loss
from .fast_check import obstacle
from .loss import plain_loss
from .packing import Batch, batches_of
from .precision import product_type
from .replays import Replays
from .transformer import Transformer


@dataclass(frozen=True)
class Share:
    """One rank's examples of a step, and their micro-batches."""

    examples: Sequence[Example]
    batches: list[Batch]
    step_tokens: int
    """The target tokens of all ranks."""


def _is_gpu(device: torch.device) -> bool:
    return device.type == "cuda"


class Gradients:
    def __init__(self, model: Transformer, smoothing: float, execution: Execution, log: Callable[[str], None]) -> None:
        self._model, self._smoothing, self._execution, self._log = model, smoothing, execution, log
        self._limit = execution.micro_batch_tokens
        self.dtype = product_type(model.device, model.architecture.width, execution.bfloat16)
        self.fast = execution.fast and _is_gpu(model.device) and execution.bfloat16 is not False
        if self.fast and (reason := obstacle(model, smoothing)):
            self.fast = False
            log(f"the fast path is not taken: {reason}")
        self._replays = Replays(model, smoothing) if self.fast and self._limit is None else None

    @property
    def in_place(self) -> bool:
        """The gradients are the same tensors at every step."""
        return self._replays is not None and self._execution.world_size == 1

    def share(self, examples: Sequence[Example]) -> Share:
        """Works on the host alone, so any thread may call it."""
        of_rank = examples[self._execution.rank :: self._execution.world_size]
        return Share(of_rank, self._split(of_rank), sum(len(example.target) for example in examples))

    def _split(self, examples: Sequence[Example]) -> list[Batch]:
        dtype = torch.float32 if self.fast else self.dtype  # the fast path casts for itself, and takes no spare rows
        if self._limit is None and examples:
            return [Batch.of(examples, self._model.device, dtype)]
        return batches_of(examples, self._limit or 1, self._model.device, dtype)

    def _backward(self, batch: Batch, step_tokens: int) -> Tensor:
        if self._replays:
            return self._replays(batch, step_tokens)
        mean_loss = fast_loss if self.fast else plain_loss
        loss = mean_loss(self._model, batch, self._smoothing) * (len(batch.target) / step_tokens)
        loss.backward()
        return loss.detach()

    def accumulate(self, share: Share, seed: int) -> Tensor:
        """Fills the model's empty gradients, and returns the share's part of the step's mean loss.

        When memory runs out, the share starts again in micro-batches of half the size, which later steps keep.
        """
        batches = share.batches
        while True:
            torch.manual_seed(seed)
            losses: list[Tensor] = []
            try:
                for batch in batches:
                    losses.append(self._backward(batch, share.step_tokens))
                return sum(losses, torch.zeros((), device=self._model.device))
            except torch.OutOfMemoryError:
                failed = batches[len(losses)]
                if len(failed.source.grid) == 1:
                    raise
            # Only here, after the handler, has the traceback let go of the failed pass's activations.
            self._model.zero_grad()
            self._replays = None  # they cannot add to a gradient
            self._limit = max(failed.source.grid.size, failed.previous.grid.size) // 2
            self._log(f"out of memory: going on in micro-batches of {self._limit:,} tokens")
            batches = self._split(share.examples)
