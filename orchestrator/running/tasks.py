"""Does steps, on whichever worker they were given to, and publishes their results."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...datasets.errors import InputError
from ..graph.job import Failure, Job, Machine
from ..graph.outputs import Output, Ref
from ..graph.step import Step, key_of
from ..store.attempt import Attempt
from ..store.entry import Entry
from ..store.store import Store
from .environment import environment

type Ended = dict[str, str | Failure]
"""By id, for each step that was tried: its key, or why it failed."""


@dataclass(frozen=True, repr=False)
class Task:
    """All that a worker needs to know: one step, and those that follow it there."""

    steps: list[Step[Any]]
    stored: dict[str, tuple[str, str]]
    """By id, the kind and key of each input that none of the steps makes."""

    def __repr__(self) -> str:
        return self.steps[0].kind


class _Entries(dict[str, Entry]):
    """By id. As `Inputs`, it opens a `Ref`."""

    def inputs(self) -> _Opener:
        return _Opener(self)

    def contents(self, step: Step[Any]) -> list[str]:
        return [self[ref.id].content(ref.file) for ref in step.inputs]


@dataclass(frozen=True)
class _Opener:
    entries: Mapping[str, Entry]

    def __getitem__[T: Output](self, ref: Ref[T]) -> T:
        return self.entries[ref.id].open(ref)


def _stored(task: Task, store: Store) -> _Entries | None:
    entries = _Entries()
    for step_id, (kind, key) in task.stored.items():
        if not (entry := store.wait_for(kind, key)):
            return None
        entries[step_id] = entry
    return entries


def _attempt(step: Step[Any], key: str, entries: _Entries, store: Store, machine: Machine) -> Failure | None:
    """An exception would recur on another try, so it is returned, not raised."""
    attempt = Attempt(store, step.kind, key, machine.checkpoint_seconds, partial(environment, machine))
    try:
        with attempt:
            attempt.log("started")
            attempt.publish(step, entries.contents(step), step.run(Job(entries.inputs(), machine, attempt)))
            attempt.log("finished", last=True)
    except Exception as error:
        bad_input = isinstance(error, InputError)
        cause = str(error) if bad_input else f"{type(error).__name__}: {error}"
        if not attempt.discarded:
            with suppress(OSError):  # the disk may be full, even without the attempt's files
                attempt.log(cause if bad_input else traceback.format_exc(), last=True)
        return Failure(cause, bad_input)
    return None


def perform(task: Task, store: Store, machine: Machine) -> Ended:
    """A step that the store has already is passed over, and so is one that rests on a failure."""
    if (entries := _stored(task, store)) is None:
        return {task.steps[0].ref.id: Failure(f"this node finds no input of the step in {store.storage.address}")}
    ended: Ended = {}
    for step in task.steps:
        if not all(ref.id in entries for ref in step.reads):
            continue
        key = key_of(step.recipe, entries.contents(step))
        failure = None if store.whole_entry(step.kind, key) else _attempt(step, key, entries, store, machine)
        if entry := store.whole_entry(step.kind, key):
            entries[step.ref.id], ended[step.ref.id] = entry, key
        else:
            ended[step.ref.id] = failure or Failure("its result has gone from the store")
    return ended


def assist(task: Task, store: Store, machine: Machine) -> None:
    """Takes part in a training that another process performs. Writes nothing."""
    step, entries = task.steps[0], _stored(task, store)
    if entries is not None and not store.whole_entry(step.kind, key_of(step.recipe, entries.contents(step))):
        step.run(Job(entries.inputs(), machine, None))
