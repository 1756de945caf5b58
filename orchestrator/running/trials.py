"""Runs steps as Ray Tune trials, on workers that are used again."""

import json
import logging
import os
import socket
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from ..graph.job import Failure, Machine
from ..graph.step import Place
from ..spec.settings import ResourceSettings
from ..store.store import Store
from .capacity import Capacity
from .cluster import variables_set
from .deaths import cause_of
from .gpus import problem_here
from .nodes import Expected, unfit
from .scheduler import Scheduler
from .tasks import Ended, Task, perform

_VARIABLES = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C ends the run at once
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "RAY_AIR_NEW_OUTPUT": "0",  # the newer reporter prints a banner even when told to be silent
}


@dataclass(frozen=True)
class Worker:
    """What every trial is sent."""

    store: Store
    machine: Machine
    expected: Expected

    def unfit(self) -> str | None:
        if self.machine.device == "cuda" and (problem := problem_here()):
            return f"{socket.gethostname()}: Ray reports a GPU, but {problem}"
        return unfit(self.expected, self.store)

    def perform(self, task: Task) -> Ended:
        ended = perform(task, self.store, self.machine)
        if self.machine.device == "cuda" and any(isinstance(outcome, Failure) for outcome in ended.values()):
            from ...models.device import cuda_is_poisoned

            if cuda_is_poisoned():  # every later trial on this worker would fail too
                os._exit(1)
        return ended


def _run_trial(config: dict[str, Task], worker: Worker) -> Any:
    if problem := worker.unfit():
        return {"unfit": problem}
    return {"ended": json.dumps(worker.perform(config["task"]), default=asdict)}  # Tune would flatten a mapping


def _resources(capacity: Capacity, wanted: ResourceSettings, config: dict[str, Task]) -> tune.PlacementGroupFactory:
    memory = max(step.estimate.memory for step in config["task"].steps) or float("inf")
    return tune.PlacementGroupFactory([capacity.request(wanted, memory)[0]])


class _Feed(Searcher):
    """Hands Tune the scheduler's tasks, until none is running or ready. The store is all the state there is."""

    def __init__(self, scheduler: Scheduler, places: list[Place]) -> None:
        super().__init__()
        self._scheduler, self._places = scheduler, places
        self._running: dict[str, Task] = {}
        self.unfit_node: str | None = None
        """Such a node would fail trial after trial, so none is started once one is known."""

    def suggest(self, trial_id: str) -> Any:
        if not self.unfit_node and (task := self._scheduler.take(*self._places)):
            self._running[trial_id] = task
            return {"task": task}
        return None if self._running else Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        if error:
            return  # `_Watch` is told why
        task, result = self._running.pop(trial_id), result or {}
        if "unfit" in result:
            self.unfit_node = result["unfit"]
            return
        ended = json.loads(result["ended"])
        self._scheduler.finish(
            task, {step: end if isinstance(end, str) else Failure(**end) for step, end in ended.items()}
        )

    def lose(self, trial_id: str, cause: str) -> None:
        if task := self._running.pop(trial_id, None):
            self._scheduler.lose(task, cause)

    def save(self, checkpoint_path: str) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles it for `restore`, which is never used."""
        return {}


class _Watch(tune.Callback):
    def __init__(self, feed: _Feed, meanwhile: Callable[[], None]) -> None:
        self._feed, self._meanwhile = feed, meanwhile

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._feed.lose(trial.trial_id, cause_of(trial.get_error()))

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._meanwhile()

    def __getstate__(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Trials:
    worker: Worker
    wanted: ResourceSettings
    capacity: Capacity
    scratch: Path

    @property
    def places(self) -> list[Place]:
        return [Place.TRIAL] if self.wanted.pretraining_workers > 1 else [Place.TRIAL, Place.GROUP]

    def run(self, scheduler: Scheduler, meanwhile: Callable[[], None]) -> None:
        """Until no trial is running or ready. `meanwhile` is called several times a second."""
        # Pending trials are what makes an autoscaler add nodes, and with a searcher Tune would keep only one. But they
        # start in the order of their release, so a queue longer than the cluster can be keeps long trials waiting.
        pending = {"TUNE_MAX_PENDING_TRIALS_PG": str(max(2, self.capacity.request(self.wanted, memory=0)[1]))}
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # the scheduler reports errors, without tracebacks
        feed, trainable = _Feed(scheduler, self.places), tune.with_parameters(_run_trial, worker=self.worker)
        with variables_set(_VARIABLES | pending):
            tune.Tuner(
                tune.with_resources(trainable, partial(_resources, self.capacity, self.wanted)),
                tune_config=tune.TuneConfig(search_alg=feed, num_samples=-1, reuse_actors=True),
                run_config=tune.RunConfig(
                    storage_path=str(self.scratch / "tune"), verbose=0, callbacks=[_Watch(feed, meanwhile)]
                ),
            ).fit()
        if feed.unfit_node:
            raise OSError(feed.unfit_node.removesuffix("."))
