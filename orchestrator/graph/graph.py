"""The steps of a sweep, and the plain data that is kept of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .outputs import Output, Ref
from .step import Estimate, Step


@dataclass(frozen=True)
class Node:
    """What it takes to find a step in the store and to speak of it, without its class."""

    kind: str
    label: str
    recipe: str
    inputs: list[tuple[str, str | None]]
    """The id of each, and the one file that is taken of it, if any."""
    estimate: tuple[float, int, float] = (0, 0, 0)
    sharded: int | None = None
    """The place among `inputs` of the step's `sharded_input`."""

    @classmethod
    def of(cls, step: Step[Any]) -> Node:
        sharded = step.inputs.index(step.sharded_input) if step.sharded_input else None
        inputs = [(ref.id, ref.file) for ref in step.inputs]
        return cls(step.kind, step.label, step.recipe, inputs, step.estimate, sharded)

    @property
    def parents(self) -> list[str]:
        return [step_id for step_id, _ in self.inputs]

    @property
    def cost(self) -> Estimate:
        return Estimate(*self.estimate)


def ancestry(nodes: Mapping[str, Node], steps: Iterable[str]) -> set[str]:
    """These steps and all that they rest on."""
    found, latest = set(), set(steps)
    while latest:
        found |= latest
        latest = {parent for step_id in latest for parent in nodes[step_id].parents} - found
    return found


class Graph:
    """Adding the same step twice gives the same `Ref`. A step's inputs come before it."""

    def __init__(self) -> None:
        self.steps: dict[str, Step[Any]] = {}
        self.nodes: dict[str, Node] = {}

    def add[T: Output](self, step: Step[T]) -> Ref[T]:
        if step.ref.id not in self.steps:
            self.steps[step.ref.id], self.nodes[step.ref.id] = step, Node.of(step)
        return step.ref

    def all[S: Step[Any]](self, kind: type[S]) -> list[S]:
        return [step for step in self.steps.values() if isinstance(step, kind)]

    def maker[S: Step[Any]](self, ref: Ref[Any], kind: type[S]) -> S:
        """The step behind `ref`, which the caller knows to be of this kind."""
        step = self.steps[ref.id]
        assert isinstance(step, kind)
        return step

    def label(self, ref: Ref[Any]) -> str:
        return self.steps[ref.id].label
