"""A rank's part of a step's gradient, gathered over micro-batches. Nothing here waits for a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..objectives.example import Example
from . import fast
from .device import has_bfloat16, mixed_precision
from .execution import Execution
from .loss import smoothed_loss
from .packing import Batch, batches_of
from .transformer import Transformer


@dataclass(frozen=True)
class Share:
    """One rank's examples of a step, and their micro-batches."""

    examples: Sequence[Example]
    batches: list[Batch]
    step_tokens: int
    """The target tokens of all ranks."""


class Gradients:
    def __init__(self, model: Transformer, smoothing: float, execution: Execution, log: Callable[[str], None]) -> None:
        self._model, self._smoothing, self._execution, self._log = model, smoothing, execution, log
        self._limit = execution.micro_batch_tokens
        self.fast = execution.fast
        if self.fast and (obstacle := fast.obstacle(model)):
            self.fast = False
            log(f"the fast path is not taken: {obstacle}")

    def share(self, examples: Sequence[Example]) -> Share:
        """Works on the host alone, so any thread may call it."""
        own = examples[self._execution.rank :: self._execution.world_size]
        return Share(own, self._split(own), sum(len(example.target) for example in examples))

    def _split(self, examples: Sequence[Example]) -> list[Batch]:
        if self._limit is None and examples:
            return [Batch.of(examples, self._model.device)]
        return batches_of(examples, self._limit or 1, self._model.device)

    def _loss(self, batch: Batch) -> Tensor:
        model = self._model
        with mixed_precision(model.device, always=self.fast):
            if self.fast:
                return fast.fast_loss(model, batch, self._smoothing)
            states = model(batch)
        dtype = torch.bfloat16 if has_bfloat16(model.device) else torch.float32
        return smoothed_loss(states, model.output_weight(), model.columns(batch.target), self._smoothing, dtype)

    def _backward(self, batch: Batch, step_tokens: int) -> Tensor:
        loss = self._loss(batch) * (len(batch.target) / step_tokens)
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
            self._limit = max(failed.source.grid.size, failed.previous.grid.size) // 2
            self._log(f"out of memory: going on in micro-batches of {self._limit:,} tokens")
            batches = self._split(share.examples)
