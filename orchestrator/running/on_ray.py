"""The executor that does a scheduler's tasks on Ray. Ray starts only once there is a task."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...models.execution import Execution
from ..graph.job import Machine
from ..graph.step import Place
from ..spec.settings import ResourceSettings
from ..steps.japanese import Parse
from ..store.store import Store
from .capacity import capacity
from .cluster import ray_session
from .scheduler import Executor, Scheduler

if TYPE_CHECKING:
    from .actors import Pool

log = logging.getLogger(__name__)


class _Session:
    """Actors are served throughout. A Tune run lasts for as long as some trial is running or ready."""

    def __init__(self, wanted: ResourceSettings, joined: bool, scratch: Path, pools: Sequence[Pool]) -> None:
        self._wanted, self._joined, self._scratch, self._pools = wanted, joined, scratch, pools

    def _serve_actors(self, scheduler: Scheduler, seconds: float) -> None:
        import ray

        for pool in self._pools:
            pool.hand_out(scheduler)
        if awaited := [result for pool in self._pools for result in pool.awaited]:
            ray.wait(awaited, timeout=seconds)
            ready = ray.wait(awaited, num_returns=len(awaited), timeout=0)[0]
            for pool in self._pools:
                pool.collect(scheduler, ready)
        scheduler.tick()

    def _train(self, scheduler: Scheduler) -> None:
        from .nodes import Expected
        from .trials import Trials, Worker

        def meanwhile() -> None:
            self._serve_actors(scheduler, 0)
            for pool in self._pools:
                pool.make_room(scheduler)

        wanted, room = self._wanted, capacity(self._joined)
        device = "cuda" if room.request(wanted)[0]["GPU"] else "cpu"
        execution = Execution(wanted.fast_gpu, wanted.micro_batch_tokens)
        machine = Machine(wanted.cpus, device, wanted.checkpoint_seconds, execution)
        trials = Trials(Worker(scheduler.store, machine, Expected.of(scheduler.store)), wanted, room, self._scratch)
        meanwhile()
        if Place.GROUP not in trials.places and (task := scheduler.take(Place.GROUP)):
            from .parallel import run_in_parallel

            run_in_parallel(trials, scheduler, task, meanwhile)
        else:
            trials.run(scheduler, meanwhile)

    def execute(self, scheduler: Scheduler) -> None:
        while scheduler.busy:
            if scheduler.queued(Place.TRIAL, Place.GROUP):
                self._train(scheduler)
            else:
                self._serve_actors(scheduler, 1)


@contextmanager
def on_ray(
    store: Store, wanted: ResourceSettings | None, parses: Sequence[Parse], cpus: int | None, address: str | None
) -> Iterator[Executor]:
    """Without an `address`, Ray is a private one on `cpus` cores. `wanted` is None where there is to be no trial.

    The nodes of a cluster are first checked for the store, the code, and the parsers of these `parses`.
    """
    with ExitStack() as stack:
        sessions: list[_Session] = []

        def start() -> _Session:
            log.info("Starting Ray.")
            scratch = stack.enter_context(ray_session(address, cpus))
            from .actors import Pool
            from .nodes import check_nodes

            if wanted:
                capacity(bool(address)).check(wanted)
            if address:
                check_nodes(store, parses)
                pools = [Pool(store, [Place.READER], here=True), Pool(store, [Place.ACTOR])]
            else:
                pools = [Pool(store, [Place.READER, Place.ACTOR])]
            pools = [stack.enter_context(closing(pool)) for pool in pools]
            return _Session(wanted or ResourceSettings(), bool(address), scratch, pools)

        def execute(scheduler: Scheduler) -> None:
            if not sessions:
                sessions.append(start())
            sessions[0].execute(scheduler)

        yield execute
