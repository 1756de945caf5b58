"""What a step's function is given."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.text import sharded_lines, stored_lines
from ...models.execution import Execution
from ..attempt import Attempt
from ..plan import Step

Info = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    """What Ray granted, and how much work may be lost with it."""

    threads: int = 1
    device: str = "cpu"
    checkpoint_seconds: float = math.inf
    execution: Execution = Execution()


@dataclass(frozen=True)
class Job:
    step: Step
    inputs: dict[str, Path]
    machine: Machine
    attempt: Attempt | None
    """None for a process that only helps another with a training."""

    @property
    def out(self) -> Path:
        assert self.attempt
        return self.attempt.folder

    def log(self, message: str) -> None:
        if self.attempt:
            self.attempt.log(message)

    def progress(self, share: float) -> None:
        if self.attempt:
            self.attempt.progress(share)

    def lines(self, name: str) -> list[str]:
        """The text of an input: one shard of it, if the step is sharded."""
        if self.step.shard and name == "text":
            return stored_lines(self.inputs[name] / self.step.shard)
        return list(sharded_lines(self.inputs[name]))

    def mask(self, name: str) -> np.ndarray:
        return np.load(self.inputs[name] / "keep.npy")
