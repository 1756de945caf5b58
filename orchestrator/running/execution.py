"""Runs one step, on whichever worker it was given to, and publishes its result or its failure."""

import importlib
import inspect
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from pydantic import TypeAdapter

from ...datasets.errors import InputError
from ...datasets.ragged import join_ragged
from ..attempt import Attempt
from ..environment import environment
from ..plan import Step
from ..state import State
from ..steps import KINDS
from ..steps.job import Info, Job, Machine


@dataclass(frozen=True)
class Failure:
    cause: str
    bad_input: bool


def shard_steps(state: State, step: Step) -> list[Step]:
    """The parts of a sharded step. Each is stored, so an interruption loses no finished shard."""
    if not KINDS[step.kind].sharded or step.shard:
        return []
    return [replace(step, shard=file) for file in state[step.inputs["text"]].files]


def _join(state: State, parts: list[Step], job: Job) -> Info:
    entries = [entry for entry in map(state.find, takewhile(state.wait_for, parts)) if entry]
    if len(entries) < len(parts):
        raise LookupError("a shard has gone from the store; run again to redo it")
    join_ragged(job.out, [entry.folder for entry in entries])
    counts = Counter[str]()
    for entry in entries:
        counts.update(entry.info)
    return dict(counts)


def _call(job: Job) -> Info:
    """Gives the step's function its settings as the types that it declares."""
    step = job.step
    function = getattr(importlib.import_module(f"..steps.{KINDS[step.kind].module}", __package__), step.kind)
    parameters = inspect.signature(function).parameters
    typed = {
        name: TypeAdapter(parameters[name].annotation).validate_python(value)
        for name, value in (step.settings | step.options).items()
    }
    return function(job, **typed)


def _run(state: State, step: Step, machine: Machine, attempt: Attempt, contents: dict[str, str]) -> None:
    parts, inputs = shard_steps(state, step), {}
    for name, parent in step.inputs.items() if not parts else ():
        one_shard = step.shard and name == "text"
        inputs[name] = state[parent].folder_with([str(step.shard)] if one_shard else state[parent].files)
    job = Job(step, inputs, machine, attempt)
    attempt.publish(
        {
            "info": _join(state, parts, job) if parts else _call(job),
            "version": step.version,
            "settings": step.settings,
            "consumed": contents or [file.digest for file in step.files],
        }
    )


def _sees_inputs(state: State, step: Step) -> bool:
    return all(state.entry(parent) or state.wait_for(state.plan.steps[parent]) for parent in step.inputs.values())


def assist(state: State, step: Step, machine: Machine) -> None:
    """Takes part in a training that another process executes. Writes nothing."""
    if not (_sees_inputs(state, step) and state.find(step)):
        _call(Job(step, {name: state[parent].folder for name, parent in step.inputs.items()}, machine, None))


def execute(state: State, step: Step, machine: Machine) -> Failure | None:
    """An exception would recur on another try, so it is returned, not raised. The step's inputs must be done."""
    if not _sees_inputs(state, step) or (contents := state.contents(step)) is None:
        return Failure(f"this node finds no input of the step in {state.store.storage.address}", bad_input=False)
    store, key = state.store, step.key(contents)
    if store.entry(step.kind, key):
        return None
    attempt = Attempt(store, step.kind, key, machine.checkpoint_seconds, partial(environment, machine))
    try:
        with attempt:
            attempt.log("started")
            _run(state, step, machine, attempt, contents)
            attempt.log("finished", last=True)
        return None
    except Exception as error:
        bad_input = isinstance(error, InputError)
        cause = str(error) if bad_input else f"{type(error).__name__}: {error}"
        if not attempt.discarded:
            with suppress(OSError):  # the disk may be full, even without the attempt's files
                store.set_failure(step.kind, key, cause)
                attempt.log(cause if bad_input else traceback.format_exc(), last=True)
        return Failure(cause, bad_input)
