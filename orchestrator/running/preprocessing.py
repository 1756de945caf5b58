"""Runs the steps that come before any training on a pool of Ray actors, shard by shard where a step is sharded."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import ray
from ray.exceptions import RayError

from ...datasets.errors import InputError
from ..plan import Plan, Step
from ..state import State
from ..steps.job import Machine
from ..store import Store
from .deaths import RETRIES, cause_of
from .execution import Failure, execute, shard_steps
from .nodes import Expected, check_own_node, on_node, unfit
from .progress import REPORT_SECONDS

_ACTORS_HERE = 4
_IDLE_SECONDS = 15

log = logging.getLogger(__name__)


@ray.remote(num_cpus=1)
class Preprocessor:
    """The pool replaces a dead one. Ray would spend all its retries before it knew that the node had died."""

    def __init__(self, plan: Plan, store: Store, expected: Expected) -> None:
        self._state, self._expected = State(plan, store), expected

    def run(self, step: Step) -> Failure | None:
        if problem := unfit(self._expected, self._state.store):
            return Failure(problem, bad_input=True)
        return execute(self._state, step, Machine())


class Pool:
    """Actors start as work appears, up to one for each CPU. With `here`, they stay on the driver's node."""

    def __init__(self, state: State, tick: Callable[[], None], here: bool = False) -> None:
        self._state, self._tick, self._here = state, tick, here
        self._last_result = time.monotonic()
        self._queue: deque[tuple[Step, Step]] = deque()  # what to run, and the step of the plan that it is part of
        self._deaths = Counter[str]()
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, Step, Step]] = {}

    def close(self) -> None:
        self._end_idle()
        for actor, _, _ in self._busy.values():
            ray.kill(actor)

    def run(self, steps: list[str]) -> None:
        """Raises at the first bad input. Any other failure stops only the steps that rest on it."""
        state, queue = self._state, self._queue
        waiting = [state.plan.steps[step_id] for step_id in steps]
        shards_left: dict[str, int] = {}
        next_report = time.monotonic() + REPORT_SECONDS
        while True:
            for step in [step for step in waiting if state.key(step)]:
                waiting.remove(step)
                if not state.find(step):
                    parts = [part for part in shard_steps(state, step) if not state.find(part)]
                    shards_left[step.id] = len(parts)
                    queue.extend((part, step) for part in parts or [step])
            while queue and (actor := self._free_actor()):
                part, step = queue.popleft()
                self._busy[actor.run.remote(part)] = (actor, part, step)
            if not self._busy:
                if not queue and not any(state.key(step) for step in waiting):
                    return
                continue
            if time.monotonic() > self._last_result + _IDLE_SECONDS:  # a dead node's actors may be waiting for a CPU
                self._end_idle()
                check_own_node()
            for part, step in self._finished():
                if part.shard:
                    shards_left[step.id] -= 1
                    if time.monotonic() > next_report:
                        next_report = time.monotonic() + REPORT_SECONDS
                        log.info("%s %s: %d shards left", step.kind, step.label, shards_left[step.id])
                    if not shards_left[step.id]:
                        queue.appendleft((step, step))
            self._tick()

    def _end_idle(self) -> None:
        while self._idle:
            ray.kill(self._idle.pop())

    def _free_actor(self) -> Any:
        if self._idle:
            return self._idle.pop()
        if len(self._busy) >= (_ACTORS_HERE if self._here else max(1, ray.cluster_resources().get("CPU", 0))):
            return None
        options = on_node(ray.get_runtime_context().get_node_id()) if self._here else {}
        return Preprocessor.options(**options).remote(
            self._state.plan, self._state.store, Expected.of(self._state.store)
        )

    def _finished(self) -> list[tuple[Step, Step]]:
        """Waits a moment, and returns what has succeeded."""
        succeeded = []
        for result in ray.wait(list(self._busy), timeout=1)[0]:
            actor, part, step = self._busy.pop(result)
            self._idle.append(actor)
            self._last_result = time.monotonic()
            try:
                failure = ray.get(result)
            except RayError as error:
                failure = Failure(cause_of(error), bad_input=False)
                self._end_idle()  # which may have died with it
                self._deaths[part.id] += 1
                if self._deaths[part.id] <= RETRIES:
                    log.warning("%s %s: trying again, since %s", step.kind, step.label, failure.cause)
                    self._queue.appendleft((part, step))
                    continue
            if not failure and not self._state.wait_for(part):
                failure = Failure("its result does not show on the driver's node", bad_input=False)
            if not failure:
                succeeded.append((part, step))
            elif failure.bad_input:
                raise InputError(failure.cause)
            else:
                self._state.set_failure(step, failure.cause)
        return succeeded
