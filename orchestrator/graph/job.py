"""What a running step is given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...models.execution import Checkpoints, Execution
from .outputs import Files, Output, Ref

REPORT_SECONDS = 30
"""How often long work tells its user how far it is."""


@dataclass(frozen=True)
class Machine:
    """What Ray granted, and how much work may be lost with it."""

    threads: int = 1
    device: str = "cpu"
    checkpoint_seconds: float = math.inf
    execution: Execution = Execution()


class Workspace(Checkpoints, Protocol):
    """Where one try at a step writes."""

    folder: Path

    def progress(self, share: float) -> None: ...


class Inputs(Protocol):
    def __getitem__[T: Output](self, ref: Ref[T], /) -> T: ...


@dataclass(frozen=True)
class Job:
    """`job[ref]` opens an input."""

    inputs: Inputs
    machine: Machine
    workspace: Workspace | None
    """None in a process that only helps another with a training."""

    def __getitem__[T: Output](self, ref: Ref[T]) -> T:
        return self.inputs[ref]

    @property
    def out(self) -> Path:
        """The folder for the step's files."""
        assert self.workspace
        return self.workspace.folder

    def log(self, message: str) -> None:
        if self.workspace:
            self.workspace.log(message)

    def progress(self, share: float) -> None:
        if self.workspace:
            self.workspace.progress(share)

    def adopt(self, files: Files) -> None:
        """Makes an input's files this step's too, in no more space where the file system has hard links."""
        for name in files.names:
            link_or_copy(files.path(name), self.out / name)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        source.copy(target)


@dataclass(frozen=True)
class Failure:
    cause: str
    bad_input: bool = False


@dataclass(frozen=True)
class Journal:
    """Keeps one JSON value for an unfinished step, from run to run."""

    read: Callable[[], Any]
    write: Callable[[Any], None]
