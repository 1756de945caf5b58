"""Runs one step, on whichever worker it was given to, and publishes its result or its failure."""

import importlib
import inspect
import os
import platform
import time
import traceback
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from ..datasets.errors import InputError
from ..datasets.ragged import join_ragged
from ..datasets.text import shards
from .plan import Step
from .state import State
from .steps import KINDS
from .steps.job import Info, Job, Machine


@dataclass(frozen=True)
class Failure:
    cause: str
    bad_input: bool


def shard_steps(state: State, step: Step) -> list[Step]:
    """The parts of a sharded step. Each is stored, so an interruption loses no finished shard."""
    if not KINDS[step.kind].sharded or step.shard:
        return []
    return [replace(step, shard=path.name) for path in shards(state[step.inputs["text"]].folder)]


def _join(state: State, parts: list[Step], job: Job) -> Info:
    entries = [entry for entry in map(state.find, parts) if entry]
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
    function = getattr(importlib.import_module(f".steps.{KINDS[step.kind].module}", __package__), step.kind)
    parameters = inspect.signature(function).parameters
    typed = {
        name: TypeAdapter(parameters[name].annotation).validate_python(value)
        for name, value in (step.settings | step.options).items()
    }
    return function(job, **typed)


@cache
def _environment() -> dict[str, Any]:
    packages = ("mtsweep", "torch", "numpy", "sentencepiece", "sacrebleu", "langdetect")
    return {"python": platform.python_version(), "machine": platform.machine()} | {
        name: version(name) for name in packages
    }


def execute(state: State, step: Step, machine: Machine) -> Failure | None:
    """An exception would recur on another try, so it is returned, not raised. The step's inputs must be done."""
    inputs = {name: state[parent].folder for name, parent in step.inputs.items()}
    contents = state.contents(step) or {}
    store, key = state.store, step.key(contents)
    if store.entry(step.kind, key):
        return None
    attempt, cpu_start = store.begin(step.kind, key), time.process_time()
    with store.log(step.kind, key).open("a", encoding="utf-8", buffering=1) as file:

        def log(message: str) -> None:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}\n")

        log("started")
        try:
            job = Job(step, inputs, attempt.folder, machine, log, attempt.progress)
            parts = shard_steps(state, step)
            info = _join(state, parts, job) if parts else _call(job)
            attempt.publish(
                {
                    "info": info,
                    "version": step.version,
                    "settings": step.settings,
                    "consumed": contents or [file.digest for file in step.files],
                    "cpu_seconds": time.process_time() - cpu_start,
                    "environment": _environment() | vars(machine) | {"process": os.getpid()},
                }
            )
            log("finished")
            return None
        except Exception as error:
            bad_input = isinstance(error, InputError)
            cause = str(error) if bad_input else f"{type(error).__name__}: {error}"
            log(cause if bad_input else traceback.format_exc())
            store.set_failure(step.kind, key, cause)
            return Failure(cause, bad_input)
        finally:
            store.end(attempt.marker)
