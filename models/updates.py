"""From a step's gradients to new weights."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .recording import Recorder


class Updates:
    """The optimisers' rates are their peaks. With `record`, they become tensors, which a graph can read."""

    def __init__(
        self, parameters: Sequence[Tensor], steppers: Sequence[torch.optim.Optimizer], clip: bool, record: bool
    ) -> None:
        self._parameters, self._steppers, self._clip = parameters, steppers, clip
        self._peaks = [(group, group["lr"]) for stepper in steppers for group in stepper.param_groups]
        self._device = parameters[0].device
        self._replay: Callable[[], None] | None = None
        for group, peak in self._peaks if record else ():
            group["lr"], group["capturable"] = torch.full((), peak, device=self._device), self._device.type == "cuda"

    def _work(self) -> None:
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        for stepper in self._steppers:
            stepper.step()

    def __call__(self, rate: float, in_place: bool) -> None:
        """`rate` is a share of the peak. `in_place` needs `record`, and the same gradient tensors at every step."""
        for group, peak in self._peaks:
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(peak * rate)
            else:
                group["lr"] = peak * rate
        if not in_place:
            self._work()
        elif self._replay:
            self._replay()
        else:
            self._replay = Recorder(self._device)(self._work)
        for parameter in self._parameters:
            parameter.grad = None
