"""What a step's function is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets.text import sharded_lines, stored_lines
from ..plan import Step

Info = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    """What Ray granted."""

    threads: int = 1
    device: str = "cpu"


@dataclass(frozen=True)
class Job:
    step: Step
    inputs: dict[str, Path]
    out: Path
    machine: Machine
    log: Callable[[str], None]
    progress: Callable[[float], None]

    def lines(self, name: str) -> list[str]:
        """The text of an input: one shard of it, if the step is sharded."""
        if self.step.shard and name == "text":
            return stored_lines(self.inputs[name] / self.step.shard)
        return list(sharded_lines(self.inputs[name]))

    def mask(self, name: str) -> np.ndarray:
        return np.load(self.inputs[name] / "keep.npy")
