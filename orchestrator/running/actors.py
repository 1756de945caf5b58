"""A pool of Ray actors, for the steps that need no more than a core."""

import time
from typing import Any

import ray
from ray.exceptions import RayError

from ...datasets.errors import InputError
from ..graph.job import Machine
from ..graph.step import Place
from ..store.store import Store
from .deaths import cause_of
from .nodes import Expected, check_own_node, on_node, unfit
from .scheduler import RETRIES, Scheduler
from .tasks import Ended, Task, perform

_ACTORS_HERE = 4
_IDLE_SECONDS = 15


@ray.remote(num_cpus=1)
class Preprocessor:
    """The pool replaces a dead one. Ray would spend all its retries before it knew that the node had died."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def unfit(self, expected: Expected) -> str | None:
        return unfit(expected, self._store)

    def run(self, task: Task) -> Ended:
        return perform(task, self._store, Machine())


class Pool:
    """Actors start as work appears, up to one for each CPU. With `here`, they stay on the driver's node.

    An actor gets a task only once it has started, so that no task waits behind the trials for a CPU.
    """

    def __init__(self, store: Store, places: list[Place], here: bool = False) -> None:
        self._store, self._places, self._here = store, places, here
        self._last_result, self._stillborn = time.monotonic(), 0
        self._idle: list[Any] = []
        self._awaited: dict[Any, tuple[Any, Task | None]] = {}  # by result: the actor, and its task once it has started

    @property
    def awaited(self) -> list[Any]:
        return list(self._awaited)

    def close(self) -> None:
        self._end_idle()
        while self._awaited:
            ray.kill(self._awaited.popitem()[1][0])

    def make_room(self, scheduler: Scheduler) -> None:
        """Gives back the CPUs that no step is waiting for."""
        if not scheduler.queued(*self._places):
            self._end_idle()
            for result in [result for result, (_, task) in self._awaited.items() if not task]:
                ray.kill(self._awaited.pop(result)[0])

    def hand_out(self, scheduler: Scheduler) -> None:
        while self._idle and (task := scheduler.take(*self._places)):
            actor = self._idle.pop()
            self._awaited[actor.run.remote(task)] = (actor, task)
        starting = sum(not task for _, task in self._awaited.values())
        if (lacking := scheduler.queued(*self._places) - starting) > 0:
            most = _ACTORS_HERE if self._here else max(1, int(ray.cluster_resources().get("CPU", 0)))
            for _ in range(min(lacking, most - len(self._awaited))):
                self._start_actor()
        if time.monotonic() > self._last_result + _IDLE_SECONDS:
            self._last_result = time.monotonic()
            self._end_idle()
            check_own_node()

    def collect(self, scheduler: Scheduler, results: list[Any]) -> None:
        for result in (result for result in results if result in self._awaited):
            actor, task = self._awaited.pop(result)
            self._last_result = time.monotonic()
            try:
                answer: Any = ray.get(result)
            except RayError as error:
                ray.kill(actor)
                self._end_idle()  # which may have died with it
                self._died(scheduler, task, cause_of(error))
                continue
            self._idle.append(actor)
            if task:
                scheduler.finish(task, answer)
            elif answer:
                raise InputError(answer)
            else:
                self._stillborn = 0

    def _died(self, scheduler: Scheduler, task: Task | None, cause: str) -> None:
        if task:
            return scheduler.lose(task, cause)
        check_own_node()
        self._stillborn += 1
        if self._stillborn > (RETRIES + 1) * max(1, ray.cluster_resources().get("CPU", 0)):
            raise OSError(f"no actor starts: {cause}")

    def _start_actor(self) -> None:
        options = on_node(ray.get_runtime_context().get_node_id()) if self._here else {}
        actor: Any = Preprocessor.options(**options).remote(self._store)
        self._awaited[actor.unfit.remote(Expected.of(self._store))] = (actor, None)

    def _end_idle(self) -> None:
        while self._idle:
            ray.kill(self._idle.pop())
