"""The fast path's forward and backward passes as CUDA graphs.

Launching a step's kernels takes the host longer than the card takes to run them, unless batches are very large. A graph
has fixed sizes, so each batch is filled up to one of a few sizes.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .device import send
from .fast import loss_of_array
from .layout import Layout, Size
from .packing import Batch
from .recording import Recorder
from .transformer import Transformer

MOST_GRAPHS = 64


def _work(model: Transformer, smoothing: float, results: list[Tensor], array: Tensor, size: Size) -> None:
    loss = loss_of_array(model, array, size, smoothing)
    found = [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]
    torch._foreach_copy_(results, found)  # pyright: ignore[reportPrivateImportUsage]


class Replays:
    """The model's dropout rate must not change once this has been used."""

    def __init__(self, model: Transformer, smoothing: float) -> None:
        self._model, self._record = model, Recorder(model.device)
        self._weights = list(model.parameters())
        self._results = [torch.zeros((), device=model.device), *map(torch.zeros_like, self._weights)]
        self._work = partial(_work, model, smoothing, self._results)
        self._graphs: dict[Size, tuple[Tensor, Callable[[], None]]] = {}

    def __call__(self, batch: Batch, divisor: int) -> Tensor:
        """Sets the model's gradients, and returns the summed loss over `divisor`."""
        layout, device = Layout.of(self._model, batch), self._model.device
        needed = layout.size
        size = min((size for size in self._graphs if size.suits(needed)), default=needed.roomy())
        array = send(layout.array(size, divisor), device)
        if size in self._graphs:
            recorded, replay = self._graphs[size]
            recorded.copy_(array)
            replay()
        elif len(self._graphs) < MOST_GRAPHS:
            self._graphs[size] = array, self._record(partial(self._work, array, size))
        else:
            self._work(array, size)
        for weight, gradient in zip(self._weights, self._results[1:], strict=True):
            weight.grad = gradient
        return self._results[0].clone()
