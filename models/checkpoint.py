"""All that a training needs to go on exactly where it stopped, as plain arrays.

Batches, noise and dropout derive from the seed and the step, so the step is the data position and the random state.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .schedule import Schedule


@dataclass
class Progress:
    model: torch.nn.Module
    optimisers: Sequence[torch.optim.Optimizer]
    schedule: Schedule
    counters: Mapping[str, Counter[str]]
    """What the source of the batches has counted."""
    step: int = 0
    losses: list[Tensor] = field(default_factory=list)
    """Since the curve's last point."""
    curve: list[dict[str, float]] = field(default_factory=list)
    best_quality: float = -math.inf
    best_step: int | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def as_arrays(self) -> dict[str, Any]:
        groups = {"model": self.model.state_dict(), "best": self.best_weights, "losses": dict(enumerate(self.losses))}
        for index, optimiser in enumerate(self.optimisers):
            groups |= {
                f"optimiser {index} {number}": tensors for number, tensors in optimiser.state_dict()["state"].items()
            }
        arrays = {
            f"{group}/{name}": value.cpu().numpy()
            for group, tensors in groups.items()
            for name, value in tensors.items()
        }
        facts = [self.step, self.curve, self.best_quality, self.best_step, self.schedule.state, self.counters]
        return arrays | {"facts": json.dumps(facts)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        facts = json.loads(arrays["facts"].item())
        self.step, self.curve, self.best_quality, self.best_step, self.schedule.state, counters = facts
        for name, counter in self.counters.items():
            counter.clear()
            counter.update(counters[name])
        groups: dict[str, dict[str, Tensor]] = {}
        for key in (key for key in arrays if key != "facts"):
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = torch.from_numpy(arrays[key]).to(next(self.model.parameters()).device)
        self.model.load_state_dict(groups["model"])
        self.best_weights, self.losses = groups.get("best", {}), list(groups.get("losses", {}).values())
        for index, optimiser in enumerate(self.optimisers):
            prefix = f"optimiser {index} "
            state = {
                int(group.removeprefix(prefix)): tensors
                for group, tensors in groups.items()
                if group.startswith(prefix)
            }
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
