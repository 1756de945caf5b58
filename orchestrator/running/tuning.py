"""How mtsweep runs Ray Tune, for a grid's trials and a search's alike."""

import logging
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import TrialScheduler
from ray.tune.search import ConcurrencyLimiter, Searcher

from ...models.execution import Execution
from ..plan import Plan, Step
from ..spec import ResourceSettings
from ..state import State
from ..steps.job import Machine
from ..store import Store
from .capacity import Capacity
from .cluster import variables_set
from .deaths import RETRIES, cause_of
from .execution import Failure, execute
from .gpus import problem_here
from .nodes import Expected, unfit

Config = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Worker:
    """What a trial is sent."""

    plan: Plan
    store: Store
    machine: Machine
    expected: Expected

    def unfit(self) -> str | None:
        if self.machine.device == "cuda" and (problem := problem_here()):
            return f"{socket.gethostname()}: Ray reports a GPU, but {problem}"
        return unfit(self.expected, self.store)

    def execute(self, state: State, step: Step) -> Failure | None:
        failure = execute(state, step, self.machine)
        if failure and self.machine.device == "cuda":
            from ...models.device import cuda_is_poisoned

            if cuda_is_poisoned():  # every later trial on this worker would fail too
                os._exit(1)
        return failure


class StoreSearcher(Searcher):
    """The store is all the state there is, so Tune's `restore` is never used."""

    def save(self, checkpoint_path: str) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Watch(tune.Callback):
    def __init__(self, state: State, step_of: Callable[[Config], Step], tick: Callable[[], None]) -> None:
        self._state, self._step_of, self._tick = state, step_of, tick

    def on_trial_recover(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        log.warning("%s: trying again, since %s", self._step_of(trial.config).label, cause_of(trial.get_error()))

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        """Tune has no tries left, and the worker may not have recorded the failure itself."""
        step = self._step_of(trial.config)
        if (key := self._state.key(step)) and not self._state.store.failure(step.kind, key):
            self._state.set_failure(step, cause_of(trial.get_error()))

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        self._tick()

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for `restore`."""
        return {}


@dataclass(frozen=True)
class Tuning:
    state: State
    wanted: ResourceSettings
    capacity: Capacity
    scratch: Path
    tick: Callable[[], None]

    @cached_property
    def worker(self) -> Worker:
        device = "cuda" if self.capacity.request(self.wanted)[0]["GPU"] else "cpu"
        execution = Execution(self.wanted.fast_gpu, self.wanted.micro_batch_tokens)
        machine = Machine(self.wanted.cpus, device, self.wanted.checkpoint_seconds, execution)
        return Worker(self.state.plan, self.state.store, machine, Expected.of(self.state.store))

    def fit(
        self,
        trainable: Callable[[Config], Any],
        searcher: Searcher,
        step_of: Callable[[Config], Step],
        at_once: int,
        scheduler: TrialScheduler | None = None,
    ) -> None:
        """A trial's config names the `step` that it serves, and `step_of` gives the one that it is at.

        No more than `at_once` trials are of use at a time.
        """
        room = self.capacity.request(self.wanted, memory=0)[1]
        steps, request = self.state.plan.steps, partial(self.capacity.request, self.wanted)
        asks = {
            step_id: tune.PlacementGroupFactory([request(step.memory)[0]])
            for step_id, step in steps.items()
            if step.memory
        }
        # Pending trials are what makes an autoscaler add nodes, and with a searcher Tune would keep only one. But they
        # start in the order of their release, so a queue longer than the cluster can be keeps long trials waiting.
        variables = {
            "TUNE_MAX_PENDING_TRIALS_PG": str(max(2, min(room, at_once))),
            "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C ends the run at once
            "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
            "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
            "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
            "RAY_AIR_NEW_OUTPUT": "0",  # the newer reporter prints a banner even when told to be silent
        }
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # `_Watch` reports errors, without tracebacks
        if scheduler:  # a candidate that is proposed later knows more
            searcher = ConcurrencyLimiter(searcher, min(room, at_once))
        with variables_set(variables):
            tune.Tuner(
                tune.with_resources(trainable, lambda config: asks[config["step"]]),
                tune_config=tune.TuneConfig(
                    search_alg=searcher, scheduler=scheduler, num_samples=-1, reuse_actors=True
                ),
                run_config=tune.RunConfig(
                    storage_path=str(self.scratch / "tune"),
                    verbose=0,
                    callbacks=[_Watch(self.state, step_of, self.tick)],
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                ),
            ).fit()
