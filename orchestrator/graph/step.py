"""A step: a frozen dataclass whose `Ref` fields are its inputs, and whose other fields are its settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, cast

from .digests import digest
from .job import Failure, Inputs, Job, Journal
from .outputs import Output, Ref


class Place(Enum):
    """What a step asks to run on."""

    DRIVER = auto()
    """The scheduler's own process, for work of a moment."""
    READER = auto()
    """An actor on the driver's node, which alone need have the user's files."""
    ACTOR = auto()
    TRIAL = auto()
    """A Tune trial, with the spec's `resources`."""
    GROUP = auto()
    """A trial, or `resources.pretraining_workers` of them together."""


class Estimate(NamedTuple):
    work: float = 0
    """Floating-point operations of a training."""
    memory: int = 0
    """Bytes of a GPU."""
    seconds: float = 0
    """CPU time of long work that is no training."""


def unkeyed(default: Any = MISSING) -> Any:
    """A field that cannot change the result, such as a label or a program's path. `default` may be a factory."""
    if callable(default):
        return field(default_factory=default, metadata={"keyed": False})
    return field(default=default, metadata={"keyed": False})


def _is_keyed(declared: Field[Any], value: Any) -> bool:
    """A setting is left out at its neutral value, so that adding one to the product changes no key."""
    return declared.metadata.get("keyed", True) and value != declared.metadata.get("neutral", MISSING)


def _described(value: Any, refs: list[Ref[Any]], everything: bool = False) -> Any:
    """As plain JSON, in which a `Ref` is its place in `refs`."""
    if isinstance(value, str | int | float | None) or callable(value):
        return value
    if isinstance(value, Ref):
        refs.append(value)
        return {"input": len(refs) - 1}
    if isinstance(value, Mapping):
        return {key: _described(value[key], refs, everything) for key in sorted(value)}
    if not is_dataclass(value):
        return [_described(item, refs, everything) for item in value]
    # Two kinds of step, or of metric, can have the same fields.
    described = {name: getattr(value, name) for name in ("kind", "version") if hasattr(type(value), name)}
    for declared in sorted(fields(value), key=lambda declared: declared.name):
        if everything or _is_keyed(declared, getattr(value, declared.name)):
            described[declared.name] = _described(getattr(value, declared.name), refs, everything)
    return described


def key_of(recipe: str, contents: Sequence[str]) -> str:
    """Names a result, given the digest of each input's content."""
    return digest([recipe, list(contents)])


class Outcomes(Protocol):
    def __call__[T: Output](self, step: Step[T], /) -> T | Failure | None:
        """None while the step has not ended."""
        ...


type Expansion = Callable[[Outcomes], list[Step[Any]] | Step[Any] | Failure]
"""Called at first, and whenever a step that it asked for has ended.

It returns the steps that it now waits for, with any new ones that they rest on before them. In the end it returns
the step that it expands, with what has been learnt in unkeyed fields.
"""


@dataclass(frozen=True, kw_only=True)
class Step[T: Output]:
    kind: ClassVar[str]
    """Its folder in the store."""
    version: ClassVar[int] = 1
    """Raise it when the same fields and inputs would give another result: stored results are then redone."""
    output: ClassVar[type[Output]]
    place: ClassVar[Place] = Place.ACTOR
    follows: ClassVar[bool] = False
    """It may be done in the trial that makes its last missing input."""

    label: str = unkeyed("")
    estimate: Estimate = unkeyed(Estimate())

    def run(self, job: Job) -> T:
        """Writes its files into `job.out`, and returns their facts."""
        raise NotImplementedError

    def expansion(self, inputs: Inputs, journal: Journal) -> Expansion | None:
        """For a step that has others done first, which cannot be named until its inputs exist."""
        return None

    @property
    def sharded_input(self) -> Ref[Any] | None:
        """The input on each of whose files the step is done apart."""
        return None

    @cached_property
    def _description(self) -> tuple[dict[str, Any], list[Ref[Any]]]:
        refs: list[Ref[Any]] = []
        return _described(self, refs), refs

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides its result, but for the content of its inputs."""
        return self._description[0]

    @property
    def inputs(self) -> list[Ref[Any]]:
        return self._description[1]

    @cached_property
    def reads(self) -> list[Ref[Any]]:
        """Its inputs, and those in unkeyed fields."""
        refs: list[Ref[Any]] = []
        _described(self, refs, everything=True)
        return refs

    @cached_property
    def recipe(self) -> str:
        return digest(self.settings)

    @cached_property
    def ref(self) -> Ref[T]:
        """Its id names it within a plan, before its inputs exist."""
        step_id = digest([self.recipe, [[ref.id, ref.file] for ref in self.inputs]])
        return Ref(step_id, cast(type[T], self.output))
